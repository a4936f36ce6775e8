"""The POMDP solver: initial bounds, then trials until the gap closes."""

import itertools
from typing import Generic

from ddplan.model import Model
from ddplan.model.belief_space import BeliefSpace
from ddplan.model.representation import F
from ddplan.policy import PomdpPolicy, StopReason
from ddplan.policy.progress import Progress
from ddplan.symbolic_hsvi.export import policy_of
from ddplan.symbolic_hsvi.graph import BeliefGraph
from ddplan.symbolic_hsvi.initial import InitialBounds
from ddplan.symbolic_hsvi.lower import Plan, closure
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
        self._graph: BeliefGraph[F] | None = None
        self._search: Search[F] | None = None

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
        self._graph = BeliefGraph(space, initial)
        try:
            self._search = Search(self._graph)
            return self._run_trials(initial, self._graph, self._search)
        except FloatingPointError:  # A belief too thinly spread to hold.
            return StopReason.STALLED

    def _run_trials(
        self, initial: InitialBounds[F], graph: BeliefGraph[F], search: Search[F]
    ) -> StopReason:
        space, progress = self._space, self._progress
        next_refinement = 0
        while True:
            if (spent := space.work - self._began) >= next_refinement:
                self._refine(initial, graph, _REFINING_SHARE * spent)
                next_refinement = 2 * (space.work - self._began)
            lower, upper = search.bounds()
            progress.report(lower, upper, space.resolution * max(abs(lower), abs(upper)))
            if progress.is_precise or progress.is_at_rounding:
                return progress.final_reason
            if progress.iterations == progress.target.trials:
                return StopReason.ITERATION_LIMIT
            if not search.trial(max(0.99 * (progress.allowed_gap - 2 * progress.margin), 0.0)):
                return progress.final_reason
            progress.iterations += 1

    def policy(self, model: Model) -> PomdpPolicy:
        """For the model that the space's own was reduced from."""
        initial = self._initial
        first = self._search.first_plans() if self._search else []
        plans: list[Plan] = []
        blind = initial.best_blind if initial else {}
        # Until the search does better, one blind policy is enough, and it needs no belief to run.
        if (
            initial
            and self._graph
            and any(p.belief is not None or p.action not in blind for p in first)
        ):
            used = (stage.lower.in_use(stage.table.items) for stage in self._graph.stages.values())
            plans = list(closure(itertools.chain(first, *used)))
            blind = blind | {p.action: initial.blind(p.action) for p in plans if p.belief is None}
        return policy_of(model, self._space, plans, blind)

    def _refine(self, initial: InitialBounds[F], graph: BeliefGraph[F], work: float) -> None:
        tolerance = _LATER_TOLERANCE * self._progress.gap
        until, refined = self._space.work + work, False
        while (left := until - self._space.work) > 0 and (
            initial.refine(tolerance) or initial.inform(tolerance, left)
        ):
            refined = True
        if refined:
            graph.adopt_initial_bounds()
