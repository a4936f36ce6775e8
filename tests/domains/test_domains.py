import numpy as np
import pytest

import ddplan
from tests import shared
from tests.oracle import assert_encloses


def test_tiger_has_its_known_value():
    assert_encloses(ddplan.solve(ddplan.load("tiger")), 19.37136837)


def test_a_rover_on_its_only_rock_checks_it_samples_it_if_good_and_leaves():
    result = ddplan.solve(ddplan.load("rocksample:size=1,rocks=1"), precision=1e-6)
    assert_encloses(result, 0.95 * (10 + 0.5 * 0.95 * 10))


@shared.needs_models
def test_rocksample_is_the_published_problem():
    published = ddplan.load(shared.MODELS / "perseus/RockSample_7_8.SPUDD")
    built = ddplan.load("rocksample:size=7,rocks=8")
    ours, theirs = (ddplan.solve(model, horizon=5, precision=1e-6) for model in (built, published))
    assert ours.lower == pytest.approx(theirs.lower, abs=1e-5)
    shared.assert_overlaps_reference(ddplan.solve(built, trials=20), "pomdpx/RockSample_7_8.pomdpx")


def test_seeing_less_of_the_network_is_worth_less():
    mdp = ddplan.solve(ddplan.load("sysadmin:machines=3"), horizon=6)
    pomdp = ddplan.solve(ddplan.load("sysadmin:machines=3,pomdp=true"), horizon=6)
    assert 0 < pomdp.lower <= pomdp.upper < mdp.lower < 3 * 6


def test_forty_relays_have_the_value_of_the_chain_of_their_first_open_one():
    model = ddplan.load("relay")
    values = [40 / 0.05]
    for reach in reversed(range(40)):
        values.insert(0, (reach + 0.95 * 0.9 * values[0]) / (1 - 0.95 * 0.1))
    result = ddplan.solve(model)
    assert result.stop_reason == "converged"
    assert_encloses(result, values @ 0.5 ** np.minimum(np.arange(1, 42), 40))
    assert len(result.policy.value_diagram().support) == 40


def test_the_relay_pomdp_searches_from_a_belief_over_every_state():
    result = ddplan.solve(ddplan.load("relay:pomdp=true"), trials=20)
    assert float(result.policy.start().diagram) == 2.0**-40
    assert 200 < result.lower < result.upper < 324.6  # The MDP's value.


@shared.needs_models
@pytest.mark.parametrize(("name", "shape"), [("cycle7", "cycle"), ("3legs7", "3legs")])
def test_the_network_is_the_published_problem(name, shape):
    models = (
        ddplan.load(f"network:shape={shape}"),
        ddplan.load(shared.MODELS / f"perseus/{name}.txt"),
    )
    ours, theirs = (ddplan.solve(model, horizon=9, precision=1e-6) for model in models)
    assert ours.lower == pytest.approx(theirs.lower, abs=1e-5)


def test_tag_in_two_cells_has_the_value_worked_out_by_hand():
    # The first tag is a guess worth 0. Then the opponent is seen, or known to be in the other
    # cell, where it is cornered and stays.
    result = ddplan.solve(ddplan.load("tag:width=1,tower=0"), horizon=2, precision=1e-6)
    # Moving to the other cell first finds it there, unless it has left that cell or not reached it.
    is_found = 0.5 * 1 + 0.5 * 0.2
    assert_encloses(result, -1 + 0.95 * (10 * is_found - (1 - is_found)))


def test_tag_has_the_published_map_and_about_the_published_value():
    model = ddplan.load("tag")
    assert model.variable("robot", model.states).size == 29
    assert -7 < ddplan.solve(model, trials=1500).lower < -5


def test_the_coffee_robot_takes_its_umbrella_only_if_it_may_rain():
    policy = ddplan.solve(ddplan.load("coffee:rain=0")).policy
    start = dict.fromkeys(["user_has_coffee", "robot_has_coffee", "wet", "umbrella"], False)
    assert policy.action(start | {"place": "office", "raining": True}) == "take-umbrella"
    assert policy.action(start | {"place": "office", "raining": False}) == "move"
