"""The bounds that a running solver has proved so far, and when they are good enough."""

import time
from dataclasses import dataclass

from ddplan.model import Model
from ddplan.model.model import discounted_length
from ddplan.policy.result import Status, StopReason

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
    """Holds bounds on the reward, which begin as those that need no solving."""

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
        self._trivial_lower = self.lower
        self._points: list[tuple[float, float, float]] = []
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

    @property
    def final_reason(self) -> StopReason:
        """For a solver that floating point lets go no further."""
        falls_short = self.target.limits_gap and not self.is_precise
        return StopReason.STALLED if falls_short else StopReason.CONVERGED

    def status(self) -> Status:
        return Status(self.seconds, *self._in_users_terms(self.lower, self.upper), self.iterations)

    def trace(self) -> list[tuple[float, float, float]]:
        return [(seconds, *self._in_users_terms(*bounds)) for seconds, *bounds in self._points]

    def report(self, lower: float, upper: float, step_error: float) -> None:
        """Offer bounds whose backups may each be off by `step_error`."""
        assert self._model.discount is not None
        steps = discounted_length(self._model.discount, self._model.horizon)
        self.margin = 2 * step_error * steps + self.truncation
        lower, upper = max(lower - self.margin, self.lower), min(upper + self.margin, self.upper)
        if (lower, upper) != (self.lower, self.upper):
            self.lower, self.upper = lower, upper
            self.record()

    def withdraw(self, lower: float) -> None:
        """Take back any lower bound above this one, because its policy has been given up."""
        lower = max(lower, self._trivial_lower)
        if lower < self.lower:
            self.lower = lower
            self._points = [(seconds, min(old, lower), up) for seconds, old, up in self._points]

    def record(self) -> None:
        seconds = self.seconds
        if len(self._points) > 1 and seconds < _TRACE_SPACING * self._points[-2][0]:
            self._points.pop()
        self._points.append((seconds, self.lower, self.upper))

    def _in_users_terms(self, lower: float, upper: float) -> tuple[float, float]:
        return (lower, upper) if self._model.objective == "reward" else (0 - upper, 0 - lower)
