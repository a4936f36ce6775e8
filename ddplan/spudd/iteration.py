"""Repeating a backup."""

import math
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from ddplan.model import Model
from ddplan.model.representation import F, Function
from ddplan.policy.iterates import Iterates

_LEAP_INTERVAL = 8
_STALL_PATIENCE = 200
_Measured = TypeVar("_Measured", bound=Function, contravariant=True)


class Measure(Protocol[_Measured]):
    """As much of `representation.Dynamics` as it takes to tell how an iteration is going."""

    model: Model
    discount: float

    @property
    def work(self) -> int: ...

    def difference_range(self, f: _Measured, g: _Measured) -> tuple[float, float]: ...


class ValueIteration(Generic[F]):
    """`iterates` is replaced whole after each step, so it is valid whenever a step is cut short."""

    def __init__(
        self,
        dynamics: Measure[F],
        backup: Callable[[tuple[F, ...]], tuple[F, ...]],
        first: tuple[F, ...],
    ) -> None:
        self.iterates = Iterates(dynamics.discount, dynamics.model.horizon, [first])
        self.work = 0
        self._dynamics = dynamics
        self._backup = backup
        self._earlier: tuple[F, ...] | None = None  # What the last but one was backed up from.
        self._span_at_leap = self._least_span = math.inf
        self._least_span_count = 0

    @property
    def is_stalled(self) -> bool:
        """In exact arithmetic each step would narrow the bounds."""
        waited = self.iterates.count - self._least_span_count
        return self.iterates.horizon is None and waited > _STALL_PATIENCE

    def step(self, start: tuple[F, ...] | None = None) -> None:
        """Without a horizon, it may be given other values to `start` from than the last."""
        done, began = self.iterates, self._dynamics.work
        leapt = None if start else self._leap()
        old = start or leapt or done.history[-1]
        new = self._backup(old)
        lows, highs = zip(*map(self._dynamics.difference_range, new, old), strict=True)
        if done.horizon is None:
            self._earlier = done.history[0] if done.count and not (start or leapt) else None
            history = [old, new]
        else:
            history = done.history  # Shared with earlier `Iterates`, which never read past theirs.
            history.append(new)
        low, high, count = min(lows), max(highs), done.count + 1
        self.iterates = Iterates(done.discount, done.horizon, history, count, low, high)
        if leapt or high - low < self._least_span:
            self._least_span, self._least_span_count = high - low, count
        self.work += self._dynamics.work - began

    def _leap(self) -> tuple[F, ...] | None:
        """Where states never mix, each value's change just shrinks by γ a step, and the bounds
        close no faster. Once that is so, jump to the sum of the series. Any start is sound."""
        done = self.iterates
        span = done.high - done.low
        if self._earlier is None or done.count % _LEAP_INTERVAL or span > self._span_at_leap / 2:
            return None
        old, new = done.history
        changes = [f - g for f, g in zip(new, old, strict=True)]
        for change, f, g in zip(changes, old, self._earlier, strict=True):
            low, high = self._dynamics.difference_range(change, (f - g) * done.discount)
            if (high - low) / (1 - done.discount) > span / 2:  # The span that the leap would leave.
                return None
        self._span_at_leap = span
        reach = done.discount / (1 - done.discount)
        return tuple(f + change * reach for f, change in zip(new, changes, strict=True))
