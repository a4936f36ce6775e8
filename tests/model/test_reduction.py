import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ddplan
from ddplan.add.backends import BACKENDS
from ddplan.model.reduction import ordering, reachability, reduce
from tests import shared
from tests.oracle import Dense
from tests.spudd.problems import corridor, reducible_mdp


def test_info_says_what_each_step_found():
    facts = ddplan.summarise(corridor())
    assert (facts["irrelevant_variables"], facts["transient_variables"]) == (["hat"], ["gust"])
    assert [facts[key] for key in ("states", "reduced_states", "reachable_states")] == [20, 5, 3]
    assert (facts["reachability"], facts["array_operator"]) == ("exact", "sparse")
    assert ddplan.summarise(ddplan.load("sysadmin:machines=14"))["array_operator"] == "factored"
    assert ddplan.summarise(ddplan.load("relay:size=40"))["array_operator"] is None


@pytest.mark.parametrize("backend", BACKENDS)
@given(st.integers(0, 10**6))
def test_the_reachable_set_is_the_one_that_enumeration_finds(backend, seed):
    problem = reducible_mdp(seed, 0.9, None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ddplan.add.layout.DEFAULT_BACKEND", backend)
        patch.setattr(reachability, "_CLUSTER_NODES", seed % 8)
        found = reachability.reachable_states(problem.build())
    assert found.manager.layout.backend == backend
    np.testing.assert_array_equal(found.to_numpy(problem.states).ravel(), Dense(problem).reachable)


def test_a_search_that_outruns_its_budget_leaves_every_state_in(monkeypatch):
    monkeypatch.setattr(reachability, "_BUDGET", 2000)
    model = corridor(300)
    assert ddplan.summarise(model)["reachability"] == "given up"
    assert ddplan.solve(model).policy.action({"place": 0, "hat": True, "gust": True}) == "walk"


@pytest.mark.parametrize("representation", ["diagram", "array"])
def test_a_policy_says_that_a_state_is_unreachable_unless_all_were_solved(representation):
    model, behind = corridor(), {"place": 0, "hat": True, "gust": False}
    policy = ddplan.solve(model, representation=representation).policy
    assert policy.reachable() == model.manager["place"].isin([2, 3, 4])
    agent = ddplan.Agent(policy)
    for ask in (policy.action, policy.decide, agent.observe):
        with pytest.raises(ddplan.UnreachableStateError, match=r"place = 0.*all_states=True"):
            ask(behind)
    assert not agent.has_started
    everywhere = ddplan.solve(model, representation=representation, all_states=True).policy
    assert everywhere.action(behind) == "walk"


def test_a_world_that_leaves_the_reachable_set_stops_the_simulation_and_says_why():
    problem = ddplan.ModelBuilder(discount=0.9)
    problem.state("place", range(5), start=1)
    problem.actions("walk", "wait")
    problem.reward(1)
    with pytest.raises(ddplan.UnreachableStateError, match="place = 1"):
        ddplan.simulate(ddplan.solve(corridor()).policy, problem.build())


@pytest.mark.parametrize("representation", ["diagram", "array"])
def test_a_model_with_no_relevant_variable_is_solved(representation):
    problem = ddplan.ModelBuilder(discount=0.5)
    problem.state("x")
    problem.actions("poor", "rich")
    problem.reward(3, when="rich")
    result = ddplan.solve(problem.build(), representation=representation)
    assert result.lower == pytest.approx(6) and result.policy.action({"x": True}) == "rich"
    assert reduce(result.policy.model).model.states == ()


def test_variables_that_read_each_other_end_up_together_and_the_users_order_stays():
    problem = ddplan.ModelBuilder(discount=0.9)
    locks, keys = ([problem.state(f"{kind}{i}") for i in range(20)] for kind in ("lock", "key"))
    problem.actions("turn")
    for lock, key in zip(locks, keys, strict=True):
        problem.transition(lock, {True: 0.9, False: 0.1}, given=key)
        problem.reward({(True, True): 1, ...: 0}, given=[lock, key])
    model = problem.build()
    before = model.manager.variables
    copy = ordering.copy_in_good_order(model, ddplan.add.Manager())
    levels = {x.name: x.encoding.level for x in copy.states}
    assert all(abs(levels[f"lock{i}"] - levels[f"key{i}"]) == 2 for i in range(20))
    assert ddplan.solve(model).lower == pytest.approx(20 * (0.25 + 9 * 0.45), abs=1e-3)
    assert model.manager.variables == before


def test_an_unknown_reduction_is_named():
    with pytest.raises(ddplan.ModelError, match="no reduction 'reachable'; did you mean"):
        ddplan.solve(corridor(), skip_reductions=["reachable"])


@shared.needs_models
def test_navigation_has_31_reachable_states_of_a_billion():
    facts = ddplan.summarise(ddplan.load(shared.MODELS / "ippc/navigation_inst_mdp__5.spudd"))
    assert (facts["states"], facts["reachable_states"]) == (2**30, 31)
