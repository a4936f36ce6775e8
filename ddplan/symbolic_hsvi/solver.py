"""The POMDP solver: initial bounds, then trials until the gap closes."""

import math
from typing import Generic

from ddplan.model import Model
from ddplan.model.belief_graph.space import BeliefSpace
from ddplan.model.representation import F
from ddplan.policy import PomdpPolicy, StopReason
from ddplan.policy.progress import Progress
from ddplan.symbolic_hsvi.export import policy_of
from ddplan.symbolic_hsvi.initial import InitialBounds
from ddplan.symbolic_hsvi.search import Search

_FIRST_TOLERANCE = 0.02
"""The search begins when the initial bounds are within this share of the gap of their limits."""
_LATER_TOLERANCE = 0.002
_REFINING_SHARE = 0.15
"""Each time that the work done doubles, the initial bounds may take this much more."""


class Hsvi(Generic[F]):
    """If `run` is cut short, `progress` and `policy` are still true to each other."""

    def __init__(self, space: BeliefSpace[F], progress: Progress) -> None:
        self._space = space
        self._progress = progress
        self._began = space.work
        self._initial: InitialBounds[F] | None = None
        self._search: Search | None = None

    def run(self) -> StopReason:
        space, progress = self._space, self._progress
        initial = self._initial = InitialBounds(space)
        if space.model.horizon == 0:
            value = space.start_value(space.last_values())
            progress.report(value, value, 0.0)
            return progress.final_reason
        while initial.refine(_FIRST_TOLERANCE * progress.gap, is_hurried=True):
            progress.report(initial.lower, initial.upper, space.resolution * initial.size)
            if progress.is_precise or progress.is_at_rounding:
                return progress.final_reason
        try:
            self._search = Search(space, initial)
            return self._run_trials(initial, self._search)
        except FloatingPointError:  # A belief too thinly spread to hold.
            return StopReason.STALLED

    def _run_trials(self, initial: InitialBounds[F], search: Search) -> StopReason:
        space, progress = self._space, self._progress
        next_refinement = 0
        most = math.inf if progress.target.trials is None else math.ceil(progress.target.trials)
        while True:
            if (spent := space.work - self._began) >= next_refinement:
                if self._refine(initial, _REFINING_SHARE * spent) or not next_refinement:
                    search.adopt_initial_bounds()
                next_refinement = 2 * (space.work - self._began) + 1
            lower, upper = search.bounds
            progress.report(lower, upper, space.resolution * max(abs(lower), abs(upper)))
            if progress.is_precise or progress.is_at_rounding:
                return progress.final_reason
            if progress.iterations >= most:
                return StopReason.ITERATION_LIMIT
            precision = max(0.99 * (progress.allowed_gap - 2 * progress.margin), 0.0)
            if not (count := search.run_trials(precision, most - progress.iterations)):
                return progress.final_reason
            progress.iterations += count

    def policy(self, model: Model) -> PomdpPolicy:
        """For the model that the space's own was reduced from."""
        if self._initial is None:
            return PomdpPolicy(model, {}, {})
        plans = self._search.policy_plans(self._initial.best_blind) if self._search else None
        return policy_of(model, self._space, plans, self._initial)

    def _refine(self, initial: InitialBounds[F], work: float) -> bool:
        tolerance = _LATER_TOLERANCE * self._progress.gap
        until, refined = self._space.work + work, False
        while (left := until - self._space.work) > 0 and (
            initial.refine(tolerance) or initial.inform(tolerance, left)
        ):
            refined = True
        return refined
