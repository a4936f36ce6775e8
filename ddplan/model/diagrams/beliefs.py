"""The belief space on diagrams: what the search asks of a representation."""

import functools
import math
from collections.abc import Sequence

from ddplan import add
from ddplan.add import Diagram
from ddplan.model.belief_space import Branches
from ddplan.model.diagrams import kernels
from ddplan.model.diagrams.belief_table import BeliefTable
from ddplan.model.diagrams.bounds import DiagramPoints, DiagramVectors
from ddplan.model.diagrams.dynamics import DiagramDynamics
from ddplan.model.diagrams.entries import nodes_of
from ddplan.model.diagrams.filtering import Filter
from ddplan.model.model import Model


class DiagramBeliefSpace(DiagramDynamics):
    """Implements `belief_space.BeliefSpace`."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        bayes = Filter(self.steps)
        self._beliefs = BeliefTable(model, bayes)
        self._labels: dict[tuple[int, int, int], Sequence[Diagram]] = {}
        self._every_label = functools.cache(bayes.every_label)

    def start(self) -> Branches:
        return Branches(*self._beliefs.successors(None)[:2])

    def successors(self, belief: int, action: int, width: int) -> Branches:
        chances, beliefs, labels, lumps = self._beliefs.successors((belief, action, width))
        self._labels[belief, action, len(labels)] = labels
        return Branches(chances, beliefs, lumps)

    def expected_reward(self, belief: int, action: int) -> float:
        return self._beliefs.expectations(belief, nodes_of([self.reward(action)]))[0]

    def vector(self, f: Diagram) -> Diagram:
        return f

    def vector_backup(
        self, belief: int, action: int, followed: Sequence[Diagram], floors: tuple[float, float]
    ) -> Diagram:
        labels = self._labels[belief, action, len(followed)]
        future = self._choose(labels, followed, floors[1])
        values = self.reward(action) + self.steps[action].regress(future) * self.discount
        return self._choose([self._beliefs.keep(belief)], [values], floors[0])

    def informed_backup(self, bounds: Sequence[Diagram]) -> tuple[Diagram, ...]:
        return tuple(self._informed(bounds, action) for action in range(len(bounds)))

    def informed_work(self, backup_work: float) -> float:
        """It backs up each action's vector for each observation, where the MDP backs up one."""
        sights = math.prod(x.size for x in self.model.sights(at_start=False))
        return min(sights, 10**100) * len(self.model.actions) * backup_work

    def export(self, f: Diagram, rest: float) -> Diagram:
        return f

    def vector_set(self) -> DiagramVectors:
        return DiagramVectors(self._beliefs)

    def point_set(self) -> DiagramPoints:
        return DiagramPoints(self._beliefs)

    def _informed(self, bounds: Sequence[Diagram], action: int) -> Diagram:
        step = self.steps[action]
        best_by_observation = [
            add.maximum(*(step.regress(label * bound) for bound in bounds))
            for label in self._every_label(action)
        ]
        return self.reward(action) + add.total(best_by_observation) * self.discount

    def _choose(
        self, labels: Sequence[Diagram], options: Sequence[Diagram], rest: float
    ) -> Diagram:
        return self.manager.compute(kernels.choose, nodes_of(labels), nodes_of(options), rest)
