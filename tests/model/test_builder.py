import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ddplan
from ddplan import KEEP, UNIFORM, ModelBuilder, ModelError
from ddplan.add import total, where
from tests.add.worlds import on_both_backends
from tests.oracle import Dense, assert_encloses, random_problem

ROWS = np.array([[[0.2, 0.8], [1, 0]], [[0.5, 0.5], [0.5, 0.5]], [[0, 1], [1, 0]]])


def weather():
    builder = ModelBuilder(discount=0.9)
    sky = builder.state("sky", ["rain", "cloud", "sun"])
    road = builder.state("road", ["wet", "dry"])
    builder.actions("wait", "sweep")
    return builder, sky, road


@pytest.mark.parametrize(
    "table",
    [
        ROWS,
        ROWS.tolist(),
        {
            "rain": {"wet": {"wet": 0.2, "dry": 0.8}, "dry": "wet"},
            "cloud": UNIFORM,
            "sun": {"wet": "dry", "dry": {"wet": 1}},
        },
        {("rain", "wet"): [0.2, 0.8], ("sun", "wet"): "dry", "cloud": UNIFORM, ...: "wet"},
        lambda sky, road: ROWS[["rain", "cloud", "sun"].index(sky), int(road == "dry")],
    ],
)
def test_every_form_of_a_table_means_the_same(table):
    builder, sky, road = weather()
    builder.transition(road, table, given=[sky, road])
    built = builder.build().actions[0].tables[road.next]
    np.testing.assert_allclose(built.to_numpy([sky, road, road.next]), ROWS)


def test_a_variable_with_thirty_parents_is_one_expression():
    builder = ModelBuilder(discount=1, horizon=2)
    votes = [builder.state(f"vote{i}", start=0.3) for i in range(30)]
    passed = builder.state("passed", start=False)
    builder.actions("count")
    builder.transition(passed, total(vote.indicator() for vote in votes) / 30)
    builder.reward(passed.indicator())
    assert_encloses(ddplan.solve(builder.build()), 0.3)


def test_a_table_for_some_actions_replaces_the_general_one_in_either_order():
    builder, _, road = weather()
    builder.transition(road, KEEP, when="sweep")
    builder.transition(road, "wet")
    wait, sweep = builder.build().actions
    assert list(wait.tables) == [road.next] and not sweep.tables


def maintenance(components, at_most):
    builder = ModelBuilder(discount=0.9)
    fixes = [builder.action_variable(f"fix{i}") for i in range(components)]
    for i, fix in enumerate(fixes):
        works = builder.state(f"works{i}", start=False)
        builder.transition(works, where(fix.eq(True), 1, 0.8 * works.indicator()))
        builder.reward({True: 1, False: 0}, given=works)
        builder.cost(0.5, when={fix: True})
    builder.require(total(fix.indicator() for fix in fixes) <= at_most)
    return builder.build()


def test_joint_actions_obey_their_constraint_and_share_their_tables():
    model = maintenance(12, at_most=2)
    assert len(model.actions) == 1 + 12 + 66
    assert all(sum(action.choices.values()) <= 2 for action in model.actions)
    assert len({table for action in model.actions for table in action.tables.values()}) == 2 * 12


def test_unconstrained_components_are_worth_the_sum_of_their_values():
    one, three = (ddplan.solve(maintenance(n, n), precision=1e-7) for n in (1, 3))
    assert three.lower == pytest.approx(3 * one.lower)
    decision = three.policy.decide({"works0": True, "works1": False, "works2": True})
    assert decision.choices == {"fix0": False, "fix1": True, "fix2": False}


def test_too_many_joint_actions_are_refused_with_advice():
    with pytest.raises(ModelError, match=r"1,099,511,627,776 joint actions.*add a constraint"):
        maintenance(40, at_most=40)


@given(st.integers(0, 10**6), st.booleans())
def test_a_cost_model_reports_costs(seed, pomdp):
    problem = random_problem(seed, pomdp, 1.0, 2)
    rewards, costs = (ddplan.solve(problem.build(objective=o)) for o in ("reward", "cost"))
    assert (costs.objective, costs.lower, costs.upper) == ("cost", -rewards.upper, -rewards.lower)
    assert costs.trace[-1][1:] == (costs.lower, costs.upper)


@on_both_backends
@pytest.mark.parametrize("seed", range(10))
def test_a_model_solves_on_either_backend_and_in_any_order(backend, seed):
    problem = random_problem(seed, False, 0.9, None)
    model, dense = problem.build(backend=backend), Dense(problem)
    policy = ddplan.solve(model).policy
    model.manager.reorder(model.manager.variables[::-1])
    assert_encloses(ddplan.solve(model), dense.start @ dense.mdp_values)
    assert dense.mdp_policy_value(policy) >= dense.start @ dense.mdp_values - 1e-3


def test_a_row_close_to_one_is_rescaled():
    builder, sky, _ = weather()
    builder.transition(sky, [0.3333, 0.3333, 0.3333])
    assert float(builder.build().actions[0].tables[sky.next]) == pytest.approx(1 / 3, rel=1e-12)


def cycle(builder, sky, road):
    builder.transition(road, {"rain": "wet", ...: "dry"}, given=sky.next)
    builder.transition(sky, {"wet": "rain", "dry": "sun"}, given=road.next, when="sweep")


def twice(builder, sky, road):
    for when in itertools.repeat(["sweep"], 2):
        builder.transition(road, "dry", when=when)


def state_constraint_in_a_pomdp(builder, sky, road):
    builder.observe(builder.observation("glint"), 0.5)
    builder.require(sky.eq("sun") | builder.manager["action"].eq("wait"))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (
            lambda b, sky, road: b.transition(road, {"sun": [0.5, 0.4], ...: KEEP}, given=sky),
            "in action 'wait', the table of 'road' sums to 0.9, not 1 where sky = sun",
        ),
        (lambda b, sky, road: b.transition(road, [1.5, -0.5]), "-0.5 where road' = dry"),
        (lambda b, sky, road: b.transition(road, [np.nan, 1]), "probability nan where road' = wet"),
        (lambda b, sky, road: b.transition(road, "dyr"), "did you mean 'dry'"),
        (lambda b, sky, road: b.transition("raod", "dry"), "did you mean 'road'"),
        (lambda b, sky, road: b.transition(road, "dry", when="swep"), "did you mean 'sweep'"),
        (lambda b, sky, road: b.transition(road, {"sun": "dry"}, sky), "no entry where sky = rain"),
        (lambda b, sky, road: b.transition(road, np.ones((2, 2)), sky), r"shape \(3, 2\), not"),
        (lambda b, sky, road: b.reward({"snu": 1, ...: 0}, sky), "did you mean 'sun'"),
        (lambda b, sky, road: b.reward([0, np.inf], road), "size inf where road = dry"),
        (lambda b, sky, road: b.reward(lambda road: None, road), "NoneType where road = wet"),
        (lambda b, sky, road: b.start(road, [0.5, 0.6]), "start of 'road'.* sums to 1.1"),
        (lambda b, sky, road: b.terminal_reward([0, 1], road.next), "only state variables"),
        (lambda b, sky, road: b.observation("glint"), "no table for the observation 'glint'"),
        (lambda b, sky, road: b.state("sky"), "declared twice"),
        (lambda b, sky, road: b.state("wind", "calm"), "not the string 'calm'"),
        (lambda b, sky, road: b.require(sky.eq("sun")), "allow no action where sky = rain"),
        (cycle, "action 'sweep'.* cycle: (sky' -> road' -> sky'|road' -> sky' -> road')"),
        (twice, "action 'sweep' has two tables for 'road'"),
        (state_constraint_in_a_pomdp, "only action variables in a POMDP"),
    ],
)
def test_a_mistake_is_reported_in_the_users_names(mistake, message):
    builder, sky, road = weather()
    with pytest.raises(ModelError, match=message):
        mistake(builder, sky, road)
        builder.build()


def test_a_missing_discount_is_an_error_of_solving_not_of_building():
    builder = ModelBuilder()
    builder.actions("wait")
    model = builder.build()
    with pytest.raises(ModelError, match="no discount"):
        ddplan.solve(model)
