"""The one search, on each way of holding a POMDP and with each reduction on and off."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import ddplan
from ddplan.model.reduction import REDUCTIONS
from tests.oracle import Dense, assert_encloses, random_problem
from tests.stopping import solve_until_call
from tests.symbolic_hsvi import structured
from tests.symbolic_hsvi.forms import forms, held_as

seeds = st.integers(0, 10**6)
horizons = st.sampled_from([(1.0, 1), (1.0, 3), (0.9, 3), (0.0, 2)])
skips = st.sets(st.sampled_from(REDUCTIONS))
families = st.sampled_from(
    [lambda seed, *timing: random_problem(seed, True, *timing)] * 3 + structured.FAMILIES
)


@forms
@settings(max_examples=70)
@given(families, seeds, horizons | st.just((0.25, None)), skips, st.booleans())
def test_it_converges_on_the_oracles_value_with_a_policy_that_earns_it(
    form, family, seed, timing, skip, strained
):
    problem = family(seed, *timing)
    precision = 1e-7 if problem.horizon else 1e-3
    with held_as(form, strained) as options:
        result = ddplan.solve(problem.build(), precision=precision, skip_reductions=skip, **options)
    dense = Dense(problem)
    assert result.representation == options["representation"]
    assert result.stop_reason == "converged" and result.gap <= precision
    assert_encloses(result, *dense.pomdp_interval())
    assert dense.pomdp_policy_value(result.policy, problem.horizon or 2) >= result.lower - 1e-9


@forms
@settings(max_examples=60)
@given(families, seeds, horizons | st.just((0.9, None)), skips, st.integers(0, 50))
def test_cut_short_it_has_true_bounds_and_a_policy_that_earns_them(
    form, family, seed, timing, skip, instant
):
    problem = family(seed, *timing)
    with held_as(form, strained=True) as options:
        result = solve_until_call(
            problem.build(), instant**2, precision=1e-9, skip_reductions=skip, **options
        )
    dense = Dense(problem)
    assert_encloses(result, *dense.pomdp_interval())
    assert dense.pomdp_policy_value(result.policy, problem.horizon or 2) >= result.lower - 1e-9


@forms
@settings(max_examples=25)
@given(families, seeds, skips)
def test_at_any_belief_the_value_never_exceeds_the_look_ahead_of_its_own_action(
    form, family, seed, skip
):
    """By induction, that is what makes the policy earn its lower bound for ever. It holds outside
    the reachable states too, where a vector must be no more than any policy earns."""
    problem = family(seed, 0.9, None)
    with held_as(form, strained=True) as options:
        policy = ddplan.solve(problem.build(), trials=8, skip_reductions=skip, **options).policy
    dense = Dense(problem)
    vectors = [(v.action, v.values.to_numpy(problem.states).ravel()) for v in policy.vectors()]
    values = np.array([row for _, row in vectors])
    random = np.random.default_rng(seed)
    for belief in random.dirichlet(dense.start + 0.05, 30):
        action, own = vectors[(values @ belief).argmax()]
        future = (dense.joint[action].T @ belief @ values.T).max(1).sum()
        assert own @ belief <= dense.reward[action] @ belief + 0.9 * future + 1e-9
