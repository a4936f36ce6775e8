"""The MDP solver."""

import math
from typing import Any, Generic, NamedTuple

from ddplan.model.representation import Dynamics, F
from ddplan.policy import StopReason
from ddplan.policy.iterates import Iterates
from ddplan.policy.progress import Progress
from ddplan.spudd.evaluation import head_start
from ddplan.spudd.iteration import ValueIteration


class Answer(NamedTuple):
    """A policy, as in `Solution`, and what it is sure to earn."""

    lower: float = -math.inf
    iterates: Iterates[Any] | None = None
    choices: list[Any] | None = None


class Spudd(Generic[F]):
    """`answer` is true whenever a step is cut short, and the same step can then be taken again."""

    def __init__(self, dynamics: Dynamics[F], progress: Progress) -> None:
        self.answer = Answer()
        self._dynamics = dynamics
        self._progress = progress
        self._iteration = ValueIteration(dynamics, self._backup, (dynamics.last_values(),))
        self._choices: list[Any] = []  # Of each backup; without a horizon, of the last.
        self._latest_choices: Any = None
        self._next_report = 0.0
        self._pause, self._resume_at = 0, 1

    @property
    def iterates(self) -> Iterates[F]:
        return self._iteration.iterates

    def run(self) -> StopReason:
        while not (reason := self.step()):
            pass
        return reason

    def step(self) -> StopReason | None:
        """One backup. Gives a reason once there is no use in another."""
        iteration, progress = self._iteration, self._progress
        if not self._is_done(iteration.iterates):
            before, start = iteration.iterates, self._head_start()
            iteration.step(start)
            if start and self._latest_choices is None:
                # Policy iteration converges, but a backup frozen without the policy is a guess and
                # can mislead. Ever longer pauses then let the real ones converge.
                self._pause = 2 * self._pause + 1 if self.iterates.error >= before.error else 0
                self._resume_at = self.iterates.count + self._pause
            if self.iterates.horizon is None:
                self._choices = []
            self._choices.append(self._latest_choices)
        iterates = iteration.iterates
        progress.iterations = iterates.count
        is_done = self._is_done(iterates)
        if is_done or iteration.is_stalled or iterates.count >= self._next_report:
            self._report(iterates)
            self._next_report = 1.01 * iterates.count
        # The start's value may be pinned down before that of every state is.
        is_tight = self.answer.iterates is iterates and iterates.error <= max(
            progress.allowed_gap, progress.margin
        )
        if is_tight or is_done or iteration.is_stalled:
            progress.withdraw(self.answer.lower)
        if (is_tight and progress.is_precise) or self._meets_bellman_error(iterates):
            return StopReason.CONVERGED
        if is_done or (is_tight and progress.is_at_rounding):
            return progress.final_reason
        if iteration.is_stalled:
            return StopReason.CONVERGED if progress.is_precise else StopReason.STALLED
        return None

    def _backup(self, old: tuple[F, ...]) -> tuple[F, ...]:
        values, self._latest_choices = self._dynamics.improve(old[0])
        return (values,)

    def _head_start(self) -> tuple[F, ...] | None:
        """Modified policy iteration: without a horizon, a backup may start from any values."""
        iterates = self.iterates
        if iterates.horizon is not None or iterates.count < self._resume_at:
            return None
        return head_start(self._dynamics, iterates, self._choices[-1])

    def _is_done(self, iterates: Iterates[F]) -> bool:
        return iterates.count == iterates.horizon or self._meets_bellman_error(iterates)

    def _meets_bellman_error(self, iterates: Iterates[F]) -> bool:
        allowed = self._progress.target.bellman_error
        return allowed is not None and max(iterates.high, -iterates.low) <= allowed

    def _report(self, iterates: Iterates[F]) -> None:
        """The policy is that of the tightest iterate, which after a leap need not be the last."""
        if self.answer.iterates is not None and iterates.error > self.answer.iterates.error:
            return
        lower, upper, step_error = bounds_at_start(self._dynamics, iterates)
        self._progress.report(lower, upper, step_error)
        choices = None if self._latest_choices is None else self._choices
        self.answer = Answer(lower - self._progress.margin, iterates, choices)


def bounds_at_start(dynamics: Dynamics[F], iterates: Iterates[F]) -> tuple[float, float, float]:
    """With how far rounding may put one backup off."""
    [values] = iterates.nearest(iterates.horizon)
    below, above = iterates.offsets(iterates.horizon)
    value = dynamics.start_value(values)
    least, greatest = dynamics.difference_range(values, dynamics.constant(0))
    size = abs(value)
    if least < 0 < greatest:  # The expectation may hide large values that cancel.
        size = dynamics.start_value(dynamics.maximum([values, values * -1]))
    return value + below, value + above, dynamics.resolution * size
