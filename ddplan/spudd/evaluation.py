"""Evaluating the greedy policy between backups (modified policy iteration)."""

from typing import Any

from ddplan.model.representation import Dynamics, F
from ddplan.policy.iterates import Iterates
from ddplan.spudd.iteration import ValueIteration

_DEAREST_SHARE = 0.7
"""Of a backup's cost. A frozen one that costs more is not worth what it leaves out."""
_EFFORT = 4
"""In backups."""
_LEAST_SWEEPS = 10
"""Enough for a leap."""
_AIM = 0.02
"""The share of the last backup's span to get under. By then the policy is the greater error."""


def evaluate_policy(dynamics: Dynamics[F], done: Iterates[F], choices: Any) -> tuple[F] | None:
    """Values nearer than the last iterate to those of following `choices` for ever."""
    last = done.nearest(None)
    frozen = dynamics.freeze(last[0], choices)
    if frozen is None or frozen.share > _DEAREST_SHARE:
        return None
    sweeps = ValueIteration(dynamics, lambda old: (frozen.apply(old[0]),), last)
    for _ in range(max(_LEAST_SWEEPS, int(_EFFORT / max(frozen.share, 1e-3)))):
        sweeps.step()
        if sweeps.iterates.error <= _AIM * done.error:
            break
    return (sweeps.iterates.nearest(None)[0] + sum(sweeps.iterates.offsets(None)) / 2,)
