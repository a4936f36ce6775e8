"""Belief updates and alpha-vector backups on diagrams."""

import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ddplan import add
from ddplan.add import Diagram, Scope, Variable
from ddplan.add.kernels.jit import Integers
from ddplan.model.diagrams import kernels
from ddplan.model.diagrams.belief_table import BeliefTable, Origin, nodes_of
from ddplan.model.diagrams.bounds import DiagramPoints, DiagramVectors
from ddplan.model.diagrams.dynamics import DiagramDynamics
from ddplan.model.model import Model
from ddplan.model.representation import Assignment, Branches

_Posteriors = dict[Diagram, tuple[float, Diagram]]
"""Beliefs, each with its probability and its label."""


class _Reading(NamedTuple):
    """How to split a belief on the values of one thing that the agent sees."""

    indicators: list[Diagram]
    likelihoods: list[Diagram]
    likelihood_nodes: Integers
    whole: Scope
    dropped: Scope


class DiagramBeliefSpace(DiagramDynamics):
    """Implements `representation.BeliefSpace`.

    A branch's label is a 0/1 diagram of the observations and the observed state variables.
    """

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        recompute = weakref.WeakMethod(self._recompute)  # A cycle would delay freeing the store.
        self._beliefs = BeliefTable(model, lambda origin: recompute()(origin))  # type: ignore[misc]
        self._one = self.constant(1)
        self._readings: dict[int | None, list[_Reading]] = {}
        self._indicators: dict[Variable, list[Diagram]] = {}
        self._successors: dict[tuple[int, int], Branches] = {}
        self._labels: dict[int, list[Diagram]] = {}

    def start(self) -> Branches:
        joint = add.product([self._one, *self.model.start.values()])
        _check_whole(joint.dot(self._one, self._beliefs.scope))
        return self._numbered(self._split(joint, None), None)

    def successors(self, belief: int, action: int) -> Branches:
        origin = belief, action
        if origin not in self._successors:
            self._successors[origin] = self._numbered(self._posteriors(origin), origin)
        return self._successors[origin]

    def branch_of(self, branches: Branches, seen: Assignment) -> int | None:
        pairs = zip(branches.beliefs, branches.labels, strict=True)
        return next((belief for belief, label in pairs if label.evaluate(seen)), None)

    def expected_reward(self, belief: int, action: int) -> float:
        return self.expected_value(belief, self.reward(action))

    def expected_value(self, belief: int, f: Diagram) -> float:
        return self._beliefs.expectations(belief, nodes_of([f]))[0]

    def belief_diagram(self, belief: int) -> Diagram:
        return self._beliefs.keep(belief)

    def vector_backup(
        self, belief: int, action: int, followed: Sequence[Diagram], floors: tuple[float, float]
    ) -> Diagram:
        future = self._choose(self.successors(belief, action).labels, followed, floors[1])
        values = self.reward(action) + self.step(action).regress(future) * self.discount
        return self._choose([self._beliefs.keep(belief)], [values], floors[0])

    def informed_backup(self, bounds: Sequence[Diagram], action: int) -> Diagram:
        step = self.step(action)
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

    def _numbered(self, found: _Posteriors, origin: Origin | None) -> Branches:
        _check_whole(sum(chance for chance, _ in found.values()))
        chances, labels = zip(*found.values(), strict=True)
        return Branches(np.array(chances), [self._beliefs.number(b, origin) for b in found], labels)

    def _recompute(self, origin: Origin) -> dict[int, Diagram]:
        _, numbers, labels = self._successors[origin]
        found = {label: belief for belief, (_, label) in self._posteriors(origin).items()}
        # Rounding may merge the branches differently this time, so labels need only overlap.
        return {
            number: found[label if label in found else max(found, key=lambda f: (f * label).max())]
            for number, label in zip(numbers, labels, strict=True)
        }

    def _posteriors(self, origin: Origin) -> _Posteriors:
        belief, action = origin
        return self._split(self.step(action).progress(self._beliefs.keep(belief)), action)

    def _split(self, predicted: Diagram, action: int | None) -> _Posteriors:
        """Split on one variable at a time, so that impossible observations end early, and those
        that leave the same belief go on as one."""
        found = {predicted: (1.0, self._one)}
        for reading in self._readings_after(action):
            earlier, found = found, {}
            for belief, (chance, label) in earlier.items():
                for value, likelihood, posterior in self._condition(belief, reading):
                    branch = chance * likelihood, label * reading.indicators[value]
                    if twin := found.get(posterior):
                        branch = twin[0] + branch[0], twin[1] + branch[1]
                    found[posterior] = branch
        return found

    def _condition(self, belief: Diagram, reading: _Reading) -> list[tuple[int, float, Diagram]]:
        count = len(reading.likelihoods)
        chances, posteriors = np.empty(count), np.empty(count, np.int64)
        operands = belief.node, reading.likelihood_nodes, reading.whole.node, reading.dropped.node
        self.manager.store.run(kernels.condition, *operands, chances, posteriors)
        return [
            (value, chances.item(value), self.manager.hold(posteriors.item(value)))
            for value in posteriors.nonzero()[0].tolist()
        ]

    def _readings_after(self, action: int | None) -> list[_Reading]:
        if action not in self._readings:
            sensors = {} if action is None else self.step(action).sensors
            joint = [] if action is None or sensors else list(self.model.observations)
            readings = []
            for variable in [*joint, *self.model.observed, *sensors]:
                whole = self._beliefs.scope
                if joint:
                    whole = Scope(self.manager, [*joint, *self.model.states])
                dropped = Scope(self.manager, [joint.pop(0)] if joint else [])
                likelihoods = indicators = self._indicators_of(variable)
                if variable in sensors:
                    likelihoods = [sensors[variable].multiply_sum(i, variable) for i in indicators]
                nodes = nodes_of(likelihoods)
                readings.append(_Reading(indicators, likelihoods, nodes, whole, dropped))
            self._readings[action] = readings
        return self._readings[action]

    def _indicators_of(self, variable: Variable) -> list[Diagram]:
        if variable not in self._indicators:
            self._indicators[variable] = [variable.indicator(value) for value in variable.values]
        return self._indicators[variable]

    def _every_label(self, action: int) -> list[Diagram]:
        """A label for each observation that the agent could tell from the others."""
        if action not in self._labels:
            labels = [self._one]
            for reading in self._readings_after(action):
                # A sensor that ignores the state tells nothing, so its values need no splitting.
                if any(likelihood.support for likelihood in reading.likelihoods):
                    labels = [label * one for label in labels for one in reading.indicators]
            self._labels[action] = labels
        return self._labels[action]


def _check_whole(mass: float) -> None:
    """Probabilities under 1e-308 become 0, and bounds that left them out would not be true."""
    if not abs(mass - 1) < 1e-9:
        raise FloatingPointError(kernels.TOO_THIN)
