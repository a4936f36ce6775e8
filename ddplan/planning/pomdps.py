"""Solving a POMDP: reduce it, choose a representation, and search."""

import dataclasses
from typing import Any

from ddplan.model import Model
from ddplan.model.arrays.beliefs.lowering import cheapest_belief_lowering
from ddplan.model.arrays.lowering import too_large
from ddplan.model.arrays.operator import Crew
from ddplan.model.belief_graph.space import BeliefSpace
from ddplan.model.diagrams import DiagramBeliefSpace
from ddplan.model.reduction import reduce
from ddplan.planning.request import Request
from ddplan.policy import PomdpPolicy, StopReason
from ddplan.policy.progress import Progress
from ddplan.symbolic_hsvi import Hsvi

_NEGLIGIBLE_WEIGHT = 2.0**-60


class PomdpSolve:
    """If `run` is cut short, `progress` and `policy` are still true to each other."""

    def __init__(self, model: Model, request: Request, progress: Progress) -> None:
        self.manager = model.manager
        """The one to halt."""
        self.representation = "array" if request.representation == "array" else "diagram"
        self._model = _without_distant_horizon(model, progress)
        self._request = request
        self._progress = progress
        self._solver: Hsvi[Any] | None = None

    def run(self) -> StopReason:
        space = self._space()
        self.representation = space.name
        self._solver = Hsvi(space, self._progress)
        return self._solver.run()

    def policy(self) -> PomdpPolicy:
        if self._solver is None:
            return PomdpPolicy(self._model, {}, {})
        return self._solver.policy(self._model)

    def _space(self) -> BeliefSpace[Any]:
        model, request = self._model, self._request
        if request.representation == "diagram":
            # A belief's diagram is zero outside the reachable set without being told of it.
            return DiagramBeliefSpace(reduce(model, request.skipped | {"reachability"}).model)
        reduced = reduce(model, request.skipped)
        if arrays := cheapest_belief_lowering(reduced):
            return arrays.build(Crew(request.threads))
        if request.representation == "array":
            raise too_large(reduced.model, reduced.reachable)
        return DiagramBeliefSpace(reduced.model)


def _without_distant_horizon(model: Model, progress: Progress) -> Model:
    """A horizon that the discount hides is dropped, so that all steps share their bounds."""
    assert model.discount is not None
    if not model.horizon or (weight := model.discount**model.horizon) > _NEGLIGIBLE_WEIGHT:
        return model
    progress.truncation = weight * sum(map(abs, (*model.value_range(None), *model.value_range(0))))
    return dataclasses.replace(model, horizon=None)
