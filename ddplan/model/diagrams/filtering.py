"""Bayes' rule on diagrams."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from ddplan import add
from ddplan.add import Diagram, Scope, Variable
from ddplan.add.kernels.jit import Integers
from ddplan.model.diagrams import kernels
from ddplan.model.diagrams.entries import nodes_of
from ddplan.model.diagrams.step import Steps

Posteriors = dict[Diagram, tuple[float, Diagram]]
"""Beliefs, each with its probability and its label: a 0/1 diagram of what was seen."""
_MOST_LUMPED = 1 << 20
"""Observations, whose probabilities are listed to find the likeliest."""


class _Reading(NamedTuple):
    """How to split a belief on the values of one thing that the agent sees."""

    variable: Variable
    indicators: list[Diagram]
    likelihoods: list[Diagram]
    likelihood_nodes: Integers
    whole: Scope
    dropped: Scope


class Filter:
    """Where a method takes a belief and an action, None for both means the start."""

    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._model = steps.model
        self._manager = steps.model.manager
        self._one = self._manager.constant(1)
        self.scope = Scope(self._manager, self._model.states)
        self._readings: dict[int | None, list[_Reading]] = {}
        self._version = self._manager.layout.version
        self._indicators: dict[Variable, list[Diagram]] = {}

    def posteriors(self, belief: Diagram | None, action: int | None) -> Posteriors:
        """Split on one variable at a time, so that impossible observations end early, and those
        that leave the same belief go on as one."""
        found = self._split(self._predicted(belief, action), action)
        _check_whole(sum(chance for chance, _ in found.values()))
        return found

    def likeliest(self, belief: Diagram, action: int, width: int) -> tuple[Posteriors, Posteriors]:
        """The `posteriors` of at least the `width` likeliest observations; and the mean of the
        rest, if there are any."""
        step, observations = self._steps[action], self._model.observations
        count = self._model.observation_count
        if step.sensors or self._model.observed or not width < count <= _MOST_LUMPED:
            return self.posteriors(belief, action), {}
        codes, chances = step.foresee(belief, self.scope).to_entries(observations)
        if len(chances) <= width:
            return self.posteriors(belief, action), {}
        chosen = np.argsort(-chances, kind="stable")[:width]
        label = self._manager.from_entries(observations, codes[chosen], np.ones(width))
        narrowed = step.progress(belief * label)
        rest = (step.predict(belief) - narrowed.sum(observations)).maximum(0)
        found, mass = self._split(narrowed, action), rest.dot(self._one, self.scope)
        _check_whole(mass + sum(chance for chance, _ in found.values()))
        return found, {rest / mass: (mass, 1 - label)} if mass > 1e-300 else {}

    def _split(self, predicted: Diagram, action: int | None) -> Posteriors:
        found = {predicted: (1.0, self._one)}
        for reading in self._readings_after(action):
            earlier, found = found, {}
            for partial, (chance, label) in earlier.items():
                for value, likelihood, posterior in self._condition(partial, reading, slice(None)):
                    branch = chance * likelihood, label * reading.indicators[value]
                    if twin := found.get(posterior):
                        branch = twin[0] + branch[0], twin[1] + branch[1]
                    found[posterior] = branch
        return found

    def posterior(
        self, belief: Diagram | None, action: int | None, seen: Mapping[Variable, Hashable]
    ) -> tuple[Diagram, bool]:
        """The belief after seeing these values, and whether they were possible."""
        posterior, is_possible = self._predicted(belief, action, seen), True
        for reading in self._readings_after(action):
            code = reading.variable.index(seen[reading.variable])
            if found := self._condition(posterior, reading, slice(code, code + 1)):
                posterior = found[0][2]
                continue
            is_possible = False  # See `BeliefTracker.recover`.
            if reading.variable in self._model.observed:
                posterior = posterior.sum(reading.variable) * reading.indicators[code]
            else:
                posterior = posterior.sum(reading.dropped)
        return posterior, is_possible

    def every_label(self, action: int) -> list[Diagram]:
        """A label for each observation that the agent could tell from the others."""
        labels = [self._one]
        for reading in self._readings_after(action):
            # A sensor that ignores the state tells nothing, so its values need no splitting.
            if any(likelihood.support for likelihood in reading.likelihoods):
                labels = [label * one for label in labels for one in reading.indicators]
        return labels

    def _predicted(
        self, belief: Diagram | None, action: int | None, seen: Mapping[Variable, Hashable] = {}
    ) -> Diagram:
        """Of observations that are part of the step, only those `seen`, if they are possible."""
        if belief is not None and action is not None:
            step = self._steps[action]
            if seen and self._model.observations and not step.sensors:
                evidence = (o.indicator(seen[o]) for o in self._model.observations)
                if (narrowed := step.progress(add.product([belief, *evidence]))).max() > 0:
                    return narrowed
            return step.progress(belief)
        start = add.product([self._one, *self._model.start.values()])
        _check_whole(start.dot(self._one, self.scope))
        return start

    def _condition(
        self, belief: Diagram, reading: _Reading, values: slice
    ) -> list[tuple[int, float, Diagram]]:
        likelihoods = reading.likelihood_nodes[values]
        chances, posteriors = np.empty(len(likelihoods)), np.empty(len(likelihoods), np.int64)
        operands = belief.node, likelihoods, reading.whole.node, reading.dropped.node
        self._manager.store.run(kernels.condition, *operands, chances, posteriors)
        return [
            (value, chances.item(value), self._manager.hold(posteriors.item(value)))
            for value in posteriors.nonzero()[0].tolist()
        ]

    def _readings_after(self, action: int | None) -> list[_Reading]:
        if self._manager.layout.version != self._version:  # The nodes have been renumbered.
            self._readings, self._version = {}, self._manager.layout.version
        if action not in self._readings:
            sensors = {} if action is None else self._steps[action].sensors
            joint = [] if action is None or sensors else list(self._model.observations)
            readings = []
            for x in [*joint, *self._model.observed, *sensors]:
                whole = Scope(self._manager, [*joint, *self._model.states]) if joint else self.scope
                dropped = Scope(self._manager, [joint.pop(0)] if joint else [])
                if x not in self._indicators:
                    self._indicators[x] = [x.indicator(value) for value in x.values]
                likelihoods = indicators = self._indicators[x]
                if x in sensors:
                    own = Scope(self._manager, [x])
                    likelihoods = [sensors[x].multiply_sum(one, own) for one in indicators]
                nodes = nodes_of(likelihoods)
                readings.append(_Reading(x, indicators, likelihoods, nodes, whole, dropped))
            self._readings[action] = readings
        return self._readings[action]


def _check_whole(mass: float) -> None:
    """Probabilities under 1e-308 become 0, and bounds that left them out would not be true."""
    if not abs(mass - 1) < 1e-9:
        raise FloatingPointError(kernels.TOO_THIN)
