"""The POMDP solver: initial bounds, then trials until the gap closes."""

from typing import Generic

from ddplan.model.representation import BeliefSpace, F
from ddplan.policy import PomdpPolicy, StopReason
from ddplan.policy.progress import Progress
from ddplan.symbolic_hsvi.graph import BeliefGraph
from ddplan.symbolic_hsvi.initial import InitialBounds
from ddplan.symbolic_hsvi.lower import closure
from ddplan.symbolic_hsvi.search import Search

_FIRST_TOLERANCE = 0.02
"""The search begins when the initial bounds are within this share of the gap of their limits."""
_LATER_TOLERANCE = 0.002
_REFINING_SHARE = 0.15
"""Each time that the work done doubles, the initial bounds may take this much more."""
_TRIAL_TOLERANCE = 0.5
"""A trial aims at this share of the gap."""


class Hsvi(Generic[F]):
    """If `run` is cut short, `progress` and `policy` are still true to each other."""

    def __init__(self, space: BeliefSpace[F], progress: Progress) -> None:
        self._space = space
        self._progress = progress
        self._initial: InitialBounds[F] | None = None
        self._graph: BeliefGraph[F] | None = None

    def run(self) -> StopReason:
        space, progress = self._space, self._progress
        began = space.work
        initial = self._initial = InitialBounds(space)
        if space.model.horizon == 0:
            value = space.start_value(space.last_values())
            self._report(value, value)
            return self._reason_to_stop() or self._exhausted()
        while initial.refine(_FIRST_TOLERANCE * progress.gap):
            self._report(initial.lower, initial.upper)
            if reason := self._reason_to_stop():
                return reason
        self._graph = BeliefGraph(space, initial)
        search = Search(self._graph)
        next_refinement = 0
        while True:
            if (spent := space.work - began) >= next_refinement:
                self._refine(initial, self._graph, _REFINING_SHARE * spent)
                next_refinement = 2 * (space.work - began)
            lower, upper = search.bounds()
            self._report(lower, upper)
            if reason := self._reason_to_stop():
                return reason
            needed = progress.allowed_gap - 2 * progress.margin
            tolerance = max(_TRIAL_TOLERANCE * (upper - lower), 0.99 * needed)
            follows_policy = progress.iterations % 2 == 1
            if not search.trial(tolerance, follows_policy) and not follows_policy:
                self._report(*search.bounds())
                if search.bounds() == (lower, upper):
                    return self._reason_to_stop() or self._exhausted()
            progress.iterations += 1

    def policy(self) -> PomdpPolicy[F]:
        stages = self._graph.stages.values() if self._graph else ()
        plans = (plan for stage in stages for plan in stage.lower.plans.values())
        return PomdpPolicy(
            self._space, closure(plans), self._initial.blind if self._initial else {}
        )

    def _refine(self, initial: InitialBounds[F], graph: BeliefGraph[F], work: float) -> None:
        tolerance = _LATER_TOLERANCE * self._progress.gap
        until, refined = self._space.work + work, False
        while (left := until - self._space.work) > 0 and (
            initial.refine(tolerance) or initial.inform(tolerance, left)
        ):
            refined = True
        if refined:
            graph.adopt_initial_bounds()

    def _report(self, lower: float, upper: float) -> None:
        progress = self._progress
        size = max(abs(max(lower, progress.lower)), abs(min(upper, progress.upper)))
        progress.report(lower, upper, self._space.resolution * size)

    def _reason_to_stop(self) -> StopReason | None:
        progress = self._progress
        if progress.is_precise:
            return StopReason.CONVERGED
        if progress.is_at_rounding:
            return self._exhausted()
        if self._graph and progress.iterations == progress.target.trials:
            return StopReason.ITERATION_LIMIT
        return None

    def _exhausted(self) -> StopReason:
        """Floating point can close the gap no further."""
        return StopReason.STALLED if self._progress.target.limits_gap else StopReason.CONVERGED
