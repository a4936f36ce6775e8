"""The belief space on diagrams: what the search asks of a representation."""

import functools
from collections.abc import Sequence

from ddplan import add
from ddplan.add import Diagram
from ddplan.model.diagrams import kernels
from ddplan.model.diagrams.belief_table import BeliefTable
from ddplan.model.diagrams.bounds import DiagramPoints, DiagramVectors
from ddplan.model.diagrams.dynamics import DiagramDynamics
from ddplan.model.diagrams.entries import nodes_of
from ddplan.model.diagrams.filtering import Filter
from ddplan.model.model import Model
from ddplan.model.representation import Branches


class DiagramBeliefSpace(DiagramDynamics):
    """Implements `representation.BeliefSpace`."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        bayes = Filter(self.steps)
        self._beliefs = BeliefTable(model, bayes)
        self._every_label = functools.cache(bayes.every_label)

    def start(self) -> Branches:
        return self._beliefs.successors(None)

    def successors(self, belief: int, action: int) -> Branches:
        return self._beliefs.successors((belief, action))

    def expected_reward(self, belief: int, action: int) -> float:
        return self._beliefs.expectations(belief, nodes_of([self.reward(action)]))[0]

    def vector_backup(
        self, belief: int, action: int, followed: Sequence[Diagram], floors: tuple[float, float]
    ) -> Diagram:
        future = self._choose(self.successors(belief, action).labels, followed, floors[1])
        values = self.reward(action) + self.steps[action].regress(future) * self.discount
        return self._choose([self._beliefs.keep(belief)], [values], floors[0])

    def informed_backup(self, bounds: Sequence[Diagram], action: int) -> Diagram:
        step = self.steps[action]
        best_by_observation = [
            add.maximum(*(step.regress(label * bound) for bound in bounds))
            for label in self._every_label(action)
        ]
        return self.reward(action) + add.total(best_by_observation) * self.discount

    def vector_set(self) -> DiagramVectors:
        return DiagramVectors(self._beliefs)

    def point_set(self) -> DiagramPoints:
        return DiagramPoints(self._beliefs)

    def _choose(
        self, labels: Sequence[Diagram], options: Sequence[Diagram], rest: float
    ) -> Diagram:
        return self.manager.compute(kernels.choose, nodes_of(labels), nodes_of(options), rest)
