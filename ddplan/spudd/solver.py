"""The MDP solver."""

from typing import Generic

from ddplan.model.representation import Dynamics, F
from ddplan.policy import MdpPolicy, StopReason
from ddplan.policy.iterates import Iterates
from ddplan.policy.progress import Progress
from ddplan.spudd.iteration import ValueIteration


class Spudd(Generic[F]):
    """If `run` is cut short, `progress` and `policy` are still true to each other."""

    def __init__(self, dynamics: Dynamics[F], progress: Progress) -> None:
        self._dynamics = dynamics
        self._progress = progress
        self._best: Iterates[F] | None = None

    def run(self) -> StopReason:
        dynamics, progress = self._dynamics, self._progress
        iteration = ValueIteration(
            dynamics, lambda old: (dynamics.backup(old[0]),), (dynamics.last_values(),)
        )
        next_report = 0.0
        while True:
            if dynamics.model.horizon != 0:
                iteration.step()
            iterates = iteration.iterates
            progress.iterations = iterates.count
            is_done = iterates.count == iterates.horizon or self._meets_bellman_error(iterates)
            if is_done or iteration.is_stalled or iterates.count >= next_report:
                self._report(iterates)
                next_report = 1.01 * iterates.count
            # The start's value may be pinned down before that of every state is.
            is_tight = self._best is iterates and iterates.error <= max(
                progress.allowed_gap, progress.margin
            )
            if (is_tight and progress.is_precise) or self._meets_bellman_error(iterates):
                return StopReason.CONVERGED
            if is_done or (is_tight and progress.is_at_rounding):
                return progress.final_reason
            if iteration.is_stalled:
                return StopReason.CONVERGED if progress.is_precise else StopReason.STALLED

    def policy(self) -> MdpPolicy:
        dynamics = self._dynamics
        iterates = self._best.converted(dynamics.to_diagram) if self._best else None
        return MdpPolicy(dynamics.model, iterates)

    def _meets_bellman_error(self, iterates: Iterates[F]) -> bool:
        allowed = self._progress.target.bellman_error
        return allowed is not None and max(iterates.high, -iterates.low) <= allowed

    def _report(self, iterates: Iterates[F]) -> None:
        """The policy is that of the tightest iterate, which after a leap need not be the last."""
        if self._best is not None and iterates.error > self._best.error:
            return
        dynamics = self._dynamics
        [values] = iterates.nearest(iterates.horizon)
        below, above = iterates.offsets(iterates.horizon)
        value = dynamics.start_value(values)
        least, greatest = dynamics.difference_range(values, dynamics.constant(0))
        size = abs(value)
        if least < 0 < greatest:  # The expectation may hide large values that cancel.
            size = dynamics.start_value(dynamics.maximum([values, values * -1]))
        self._progress.report(value + below, value + above, dynamics.resolution * size)
        self._progress.withdraw(value + below)
        self._best = iterates
