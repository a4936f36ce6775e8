"""Repeating a frozen backup between real ones (modified policy iteration)."""

from typing import Any

from ddplan.add.kernels.jit import Floats
from ddplan.model.arrays.dynamics import ArrayDynamics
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
"""The share of the last backup's span to get under. By then freezing is the greater error."""


class _OnArrays:
    """Implements `iteration.Measure`."""

    work = 0
    difference_range = staticmethod(ArrayDynamics.difference_range)

    def __init__(self, dynamics: Dynamics[Any]) -> None:
        self.model, self.discount = dynamics.model, dynamics.discount


def head_start(dynamics: Dynamics[F], done: Iterates[F], choices: Any) -> tuple[F] | None:
    """Values that should be nearer to the optimal ones than the last iterate is."""
    frozen = dynamics.freeze(done.history[0][0], done.history[1][0], choices)
    if frozen is None or frozen.share > _DEAREST_SHARE:
        return None
    sweeps = ValueIteration[Floats](
        _OnArrays(dynamics), lambda old: (frozen.apply(old[0]),), (frozen.values,)
    )
    for _ in range(max(_LEAST_SWEEPS, int(_EFFORT / max(frozen.share, 1e-3)))):
        sweeps.step()
        if sweeps.iterates.error <= _AIM * done.error:
            break
    return (frozen.thaw(sweeps.iterates.nearest(None)[0] + sum(sweeps.iterates.offsets(None)) / 2),)
