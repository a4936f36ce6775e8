import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ddplan
from ddplan.model.diagrams import belief_table
from ddplan.symbolic_hsvi import graph, solver
from tests import shared
from tests.oracle import Dense, assert_encloses, random_problem
from tests.stopping import solve_until_call

seeds = st.integers(0, 10**6)
horizons = st.sampled_from([(1.0, 1), (1.0, 3), (0.9, 4), (0.0, 2)])


@pytest.fixture
def eager(monkeypatch):
    """Prunes, drops beliefs and takes up the informed bound as a long solve would."""
    monkeypatch.setattr(graph, "_PRUNING_SLACK", 0)
    monkeypatch.setattr(belief_table, "_SPARE_NODES", -(10**9))
    monkeypatch.setattr(solver, "_REFINING_SHARE", 30)


@given(seeds, horizons)
def test_a_horizon_converges_on_the_value_of_the_whole_tree(seed, timing):
    problem = random_problem(seed, True, *timing)
    dense, result = Dense(problem), ddplan.solve(problem.build(), precision=1e-7)
    assert result.stop_reason == "converged" and result.gap <= 1e-7
    assert_encloses(result, *dense.pomdp_interval())
    assert dense.pomdp_policy_value(result.policy, problem.horizon) >= result.lower - 1e-9


@given(seeds, st.sampled_from([0.0, 0.1, 0.3]))
def test_an_infinite_horizon_converges_within_the_oracles_interval(seed, discount):
    problem = random_problem(seed, True, discount, None)
    dense, result = Dense(problem), ddplan.solve(problem.build(), precision=1e-4)
    assert result.stop_reason == "converged" and result.gap <= 1e-4
    assert_encloses(result, *dense.pomdp_interval())
    assert dense.pomdp_policy_value(result.policy, 3) >= result.lower - 1e-9


@pytest.mark.usefixtures("eager")
@settings(max_examples=120)
@given(seeds, horizons | st.sampled_from([(0.3, None), (0.9, None)]), st.integers(0, 70))
def test_a_solve_cut_short_has_true_bounds_and_a_policy_that_earns_them(seed, timing, instant):
    problem = random_problem(seed, True, *timing)
    dense, result = Dense(problem), solve_until_call(problem.build(), instant**2, precision=1e-9)
    assert_encloses(result, *dense.pomdp_interval())
    assert dense.pomdp_policy_value(result.policy, problem.horizon or 3) >= result.lower - 1e-9


@pytest.mark.usefixtures("eager")
@settings(max_examples=20)
@given(seeds)
def test_after_pruning_the_value_never_exceeds_the_look_ahead_of_its_own_action(seed):
    """By induction, that is what makes the policy earn its lower bound for ever."""
    problem = random_problem(seed, True, 0.9, None)
    dense, policy = Dense(problem), ddplan.solve(problem.build(), trials=12).policy
    vectors = [(v.action, v.values.to_numpy(problem.states).ravel()) for v in policy.vectors()]
    table = np.array([values for _, values in vectors])
    for belief in np.random.default_rng(seed).dirichlet(dense.start + 0.1, 30):
        action, values = vectors[(table @ belief).argmax()]
        future = (dense.joint[action].T @ belief @ table.T).max(1).sum()
        assert values @ belief <= dense.reward[action] @ belief + 0.9 * future + 1e-9


def test_the_informed_bound_matches_its_closed_form_on_tiger(monkeypatch):
    monkeypatch.setattr(solver, "_REFINING_SHARE", 1e4)
    monkeypatch.setattr(solver, "_LATER_TOLERANCE", 1e-9)
    # Listening once and then opening is worth (10γ − 1) / (1 − γ²) if the bound is believed.
    assert ddplan.solve(ddplan.load("tiger"), trials=0).upper == pytest.approx(8.5 / 0.0975)


def test_a_given_number_of_trials_gives_the_same_bounds_every_time():
    first, second = (ddplan.solve(ddplan.load("rocksample"), trials=20) for _ in range(2))
    assert (first.stop_reason, first.iterations) == ("iteration_limit", 20)
    assert (first.lower, first.upper) == (second.lower, second.upper)


@shared.needs_models
def test_the_tiger_file_converges_on_its_reference_value():
    name = "perseus/tiger.95.SPUDD"
    result = ddplan.solve(ddplan.load(shared.MODELS / name), precision=1e-3)
    assert result.stop_reason == "converged"
    shared.assert_overlaps_reference(result, name)
