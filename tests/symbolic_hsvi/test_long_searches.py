"""Searches long enough to fill many panels, and to prune and replace many vectors."""

import numpy as np
import pytest

import ddplan
from tests.oracle import Dense
from tests.symbolic_hsvi import structured
from tests.symbolic_hsvi.forms import held_as


def solved(problem, form="sparse", strained=False, **options):
    with held_as(form, strained) as held:
        return ddplan.solve(problem.build(), **held, **options)


@pytest.mark.parametrize("strained", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_policy_still_holds_the_lower_bound_and_all_that_it_rests_on(seed, strained):
    problem = structured.maze(seed, 0.95, None)
    result, dense = solved(problem, strained=strained, trials=150), Dense(problem)
    vectors = result.policy.vectors()
    values = np.array([vector.values.to_numpy(problem.states).ravel() for vector in vectors])
    assert len(vectors) > 64
    assert (values @ dense.start).max() == pytest.approx(result.lower, abs=1e-8)
    random = np.random.default_rng(seed)
    for belief in random.dirichlet(np.full(len(dense.start), 0.2), 300):
        best = (values @ belief).argmax()
        action = vectors[best].action
        future = (dense.joint[action].T @ belief @ values.T).max(1).sum()
        assert values[best] @ belief <= dense.reward[action] @ belief + 0.95 * future + 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_it_encloses_the_exact_value_of_a_short_horizon_at_every_report(seed):
    problem = structured.maze(seed, 1.0, 4)
    result = solved(problem, precision=1e-8)
    low, high = Dense(problem).pomdp_interval()
    assert result.stop_reason == "converged"
    assert all(lower <= high + 1e-9 and low - 1e-9 <= upper for _, lower, upper in result.trace)


@pytest.mark.parametrize("form", ["sparse", "factored"])
def test_a_second_thread_changes_nothing(form):
    problem = structured.maze(0, 0.95, None)
    one, two = (solved(problem, form, strained=True, trials=60, threads=n) for n in (1, 2))
    assert (one.lower, one.upper) == (two.lower, two.upper)
    assert len(one.policy.searched[None]) == len(two.policy.searched[None])


def test_a_policy_of_many_arrays_is_saved_in_few_and_acts_the_same(tmp_path):
    problem, path = structured.maze(1, 0.95, None), tmp_path / "policy"
    policy = solved(problem, trials=150).policy
    ddplan.save_policy(policy, path)
    with np.load(path) as archive:
        assert len(archive) < 20 < 200 < len(policy.searched[None])
    loaded = ddplan.load_policy(path, problem.build())
    as_arrays = ddplan.simulate(loaded, episodes=50).returns
    policy.vectors()  # They are now diagrams.
    assert ddplan.simulate(policy, episodes=50).returns == pytest.approx(as_arrays)
