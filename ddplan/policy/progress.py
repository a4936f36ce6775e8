"""The bounds that a running solver has proved so far, and when they are good enough."""

import time
from dataclasses import dataclass

from ddplan.model import Model
from ddplan.model.model import discounted_length
from ddplan.policy.result import Status

_TRACE_SPACING = 1.02


@dataclass(frozen=True)
class Target:
    """A solver stops as soon as any that is given is met."""

    precision: float | None = None
    relative_precision: float | None = None
    bellman_error: float | None = None
    trials: int | None = None

    @property
    def limits_gap(self) -> bool:
        return self.precision is not None or self.relative_precision is not None

    def allowed_gap(self, lower: float, upper: float) -> float:
        least_size = max(lower, -upper, 0.0)
        return max(self.precision or 0.0, (self.relative_precision or 0.0) * least_size)


class Progress:
    """Holds bounds on the reward, which begin as those that need no solving and only tighten."""

    def __init__(self, model: Model, target: Target, seconds_spent: float = 0.0) -> None:
        self._began = time.perf_counter() - seconds_spent
        self._model = model
        self.target = target
        self.iterations = 0
        self.margin = 0.0
        """What the latest report allowed for rounding, on each side."""
        self.truncation = 0.0
        """A further allowance, for a solver that was given a slightly different problem."""
        self.lower, self.upper = model.value_range(model.horizon)
        self.trace: list[tuple[float, float, float]] = []
        self.record()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    @property
    def gap(self) -> float:
        return self.upper - self.lower

    @property
    def allowed_gap(self) -> float:
        return self.target.allowed_gap(self.lower, self.upper)

    @property
    def is_precise(self) -> bool:
        return self.target.limits_gap and self.gap <= self.allowed_gap

    @property
    def is_at_rounding(self) -> bool:
        """Whether the gap is mostly rounding, and rounding alone would miss the target."""
        return self.gap <= 3 * self.margin and self.allowed_gap <= 2 * self.margin

    def status(self) -> Status:
        """In the user's terms: costs, for a cost model."""
        lower, upper = sorted(self._model.sign * bound + 0.0 for bound in (self.lower, self.upper))
        return Status(self.seconds, lower, upper, self.iterations)

    def report(self, lower: float, upper: float, step_error: float) -> bool:
        """Offer bounds whose every backup may be off by `step_error`. Says if `lower` is the best."""
        assert self._model.discount is not None
        steps = discounted_length(self._model.discount, self._model.horizon)
        self.margin = 2 * step_error * steps + self.truncation
        lower, upper = lower - self.margin, upper + self.margin
        is_best = lower >= self.lower
        if lower > self.lower or upper < self.upper:
            self.lower, self.upper = max(lower, self.lower), min(upper, self.upper)
            self.record()
        return is_best

    def record(self) -> None:
        seconds, lower, upper, _ = self.status()
        if len(self.trace) > 1 and seconds < _TRACE_SPACING * self.trace[-2][0]:
            self.trace.pop()
        self.trace.append((seconds, lower, upper))
