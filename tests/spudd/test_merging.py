import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ddplan
from ddplan.model.diagrams import parts
from ddplan.spudd import Spudd, merging
from tests.oracle import Dense, assert_encloses
from tests.spudd.problems import reducible_mdp


def solve_by_merging(patch, model, work):
    """As when the exact solver runs out of memory, and merging gets this much work."""

    def exhausted(spudd):
        raise MemoryError

    advance = merging.Merging.advance
    patch.setattr(Spudd, "step", exhausted)
    patch.setattr(merging.Merging, "advance", lambda self, _: advance(self, work))
    return ddplan.solve(model, representation="diagram")


@given(
    st.integers(0, 10**6),
    st.sampled_from([(0.8, None), (1.0, 5), (0.9, 30)]),
    st.sampled_from([1, 1 << 12]),
    st.integers(4, 20),
)
def test_coarse_merging_has_true_bounds_and_a_policy_that_earns_them(seed, timing, world, effort):
    problem = reducible_mdp(seed, *timing)
    coarseness = np.random.default_rng(seed).choice([0, 0.3, 2])
    merged = ddplan.add.Diagram.merged
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "_SMALL_WORLD", world)
        patch.setattr(
            ddplan.add.Diagram, "merged", lambda f, fine, up: merged(f, fine + coarseness, up)
        )
        result = solve_by_merging(patch, problem.build(), 2**effort)
    dense = Dense(problem)
    assert result.stop_reason == "memory_limit"
    assert_encloses(result, dense.start @ dense.mdp_values)
    if problem.horizon != 30:
        assert dense.mdp_policy_value(result.policy) >= result.lower - 1e-9


def test_a_ring_too_large_to_solve_gets_a_policy_that_beats_any_repeated_action(
    monkeypatch, tmp_path
):
    model = ddplan.load("sysadmin:machines=36,discount=0.8")
    result = solve_by_merging(monkeypatch, model, 3e6)
    trivial = np.diff(model.value_range(None)).item()
    assert result.gap < trivial / 3 and not result.policy.has_rule
    ddplan.save_policy(result.policy, tmp_path / "policy")
    policy = ddplan.load_policy(tmp_path / "policy", model)
    state = {x.name: x.name != "up7" for x in model.states}
    assert policy.action(state) == "reboot7"
    earned = ddplan.simulate(policy, episodes=300)
    assert earned.mean > result.lower
    for action in ("wait", "reboot0"):
        repeated = ddplan.simulate(lambda _, action=action: action, model, episodes=100)
        assert earned.mean - repeated.mean > 3 * (earned.stderr + repeated.stderr)
