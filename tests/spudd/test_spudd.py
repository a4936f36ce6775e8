import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ddplan
from tests import shared
from tests.oracle import Dense, assert_encloses, random_problem
from tests.stopping import solve_until_call

seeds = st.integers(0, 10**6)
timings = st.sampled_from([(0.9, None), (0.99, None), (0.0, None), (1.0, 6), (0.8, 3), (1.0, 60)])
COMPETITION = "navigation crossing_traffic skill_teaching elevators game_of_life sysadmin"


@given(seeds, timings)
def test_bounds_values_and_policy_agree_with_enumeration(seed, timing):
    problem = random_problem(seed, False, *timing)
    dense, result = Dense(problem), ddplan.solve(problem.build(), precision=1e-6)
    assert result.stop_reason == "converged" and result.gap <= 1e-6
    assert_encloses(result, dense.start @ dense.mdp_values)
    values = result.policy.value_diagram().to_numpy(problem.states).ravel()
    np.testing.assert_allclose(values, dense.mdp_values, atol=1e-6)
    chosen = result.policy.action_diagram().to_numpy(problem.states).ravel().astype(int)
    for state, action, value in zip(dense.states, chosen, values, strict=True):
        assert result.policy.decide(state).values[f"a{action}"] == pytest.approx(value)
    if problem.horizon != 60:
        assert dense.mdp_policy_value(result.policy) >= result.lower - 1e-9


@given(seeds, timings.filter(lambda timing: timing[1] != 60), st.integers(0, 150))
def test_a_solve_cut_short_has_true_bounds_and_a_policy_that_earns_them(seed, timing, calls):
    problem = random_problem(seed, False, *timing)
    dense, result = Dense(problem), solve_until_call(problem.build(), calls)
    assert_encloses(result, dense.start @ dense.mdp_values)
    assert dense.mdp_policy_value(result.policy) >= result.lower - 1e-9


@given(seeds)
def test_the_value_diagram_has_the_bellman_error_asked_for(seed):
    problem = random_problem(seed, False, 0.9, None)
    dense, result = Dense(problem), ddplan.solve(problem.build(), bellman_error=0.05)
    values = result.policy.value_diagram().to_numpy(problem.states).ravel()
    assert abs(dense.action_values(values).max(0) - values).max() <= 0.05
    assert_encloses(result, dense.start @ dense.mdp_values)


def test_regions_are_dd_functions_that_partition_the_states():
    model = ddplan.load("sysadmin:machines=4")
    policy = ddplan.solve(model).policy
    regions = [model.manager.indicator(policy.region(action.name)) for action in model.actions]
    assert float(ddplan.add.total(regions)) == 1
    assert regions[0].evaluate(dict.fromkeys(model.states, True)) == 1


@shared.needs_models
@pytest.mark.parametrize(
    "name",
    [
        *(name for name in shared.files("spudd") if "2po" not in str(name)),
        *(f"ippc/{domain}_inst_mdp__1.spudd" for domain in COMPETITION.split()),
    ],
)
def test_public_models_converge_on_their_reference_values(name):
    result = ddplan.solve(ddplan.load(shared.MODELS / name), precision=1e-3)
    assert result.stop_reason == "converged" and result.gap <= 1e-3
    shared.assert_overlaps_reference(result, name)
