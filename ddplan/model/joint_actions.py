"""The joint actions that a set of action variables and their constraints allow."""

import functools
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ddplan.add import Diagram, Variable
from ddplan.model.errors import ModelError
from ddplan.model.tables import describe

MAX_ACTIONS = 20_000


class JointActions:
    """`allowed` is a 0/1 diagram of the action variables and, in an MDP, the state."""

    def __init__(self, variables: Sequence[Variable], allowed: Diagram) -> None:
        self.variables = variables
        self._positions = {variable: position for position, variable in enumerate(variables)}
        anywhere = allowed.max([x for x in allowed.support if x not in self._positions])
        somehow = allowed.max(variables)
        if somehow.min() == 0:
            raise ModelError(f"the constraints allow no action{describe((-somehow).argmax())}")
        if (count := anywhere.dot(1, variables)) > MAX_ACTIONS:
            raise ModelError(
                f"there are {count:,.0f} joint actions, and the limit is {MAX_ACTIONS:,}; "
                "add a constraint with `require`, such as at most two of them in a step"
            )
        self.values = self._enumerate(anywhere)
        self.names = [self._name(values) for values in self.values]
        if len(set(self.names)) < len(self.names):
            raise ModelError("two actions have the same name")
        self._having: dict[tuple[Variable, Hashable], set[int]] = {}
        for index, values in enumerate(self.values):
            for pair in zip(variables, values, strict=True):
                self._having.setdefault(pair, set()).add(index)
        self._parents: dict[Diagram, list[Variable]] = {}
        self._specialised: dict[tuple[Any, ...], Diagram] = {}

    def choices(self, index: int) -> dict[str, Hashable]:
        return {x.name: v for x, v in zip(self.variables, self.values[index], strict=True)}

    def matching(self, when: Mapping[Variable, Sequence[Hashable]] | Diagram | None) -> list[int]:
        if when is None:
            return list(range(len(self.values)))
        if isinstance(when, Diagram):
            columns = dict(zip(self.variables, zip(*self.values, strict=True), strict=True))
            return [int(index) for index in np.flatnonzero(when.evaluate_many(columns))]
        each = [
            set().union(*(self._having.get((variable, value), ()) for value in values))
            for variable, values in when.items()
        ]
        return sorted(set.intersection(*each))

    def specialise(self, f: Diagram, index: int) -> Diagram:
        """`f` under one joint action. Actions that agree on what `f` reads share the result."""
        if f not in self._parents:
            self._parents[f] = [x for x in f.support if x in self._positions]
        if not self._parents[f]:
            return f
        fixed = {x: self.values[index][self._positions[x]] for x in self._parents[f]}
        key = (f, *fixed.values())
        if key not in self._specialised:
            self._specialised[key] = f.restrict(fixed)
        return self._specialised[key]

    def _enumerate(self, allowed: Diagram) -> list[tuple[Hashable, ...]]:
        zero, one = allowed.manager.constant(0), allowed.manager.constant(1)

        @functools.cache
        def options(rest: Diagram, x: Variable) -> list[tuple[Hashable, Diagram]]:
            cases = ((v, one if rest is one else rest.restrict({x: v})) for v in x.values)
            return [(value, case) for value, case in cases if case is not zero]

        partial: list[tuple[tuple[Hashable, ...], Diagram]] = [((), allowed)]
        for x in self.variables:
            partial = [((*done, v), case) for done, rest in partial for v, case in options(rest, x)]
        return [values for values, _ in partial]

    def _name(self, values: tuple[Hashable, ...]) -> str:
        if len(values) == 1:
            return str(values[0])
        return ", ".join(f"{x.name}={v}" for x, v in zip(self.variables, values, strict=True))
