"""Vectors as a policy holds them until their diagrams are wanted."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram, Manager, Scope, Variable
from ddplan.add.arrays import from_list, to_list
from ddplan.add.kernels.jit import Floats, Integers


class Numbering:
    """The `count` assignments of `variables` where `reachable` is 1, the last changing fastest.
    Unlike a `StateList`, it stays good when the variables are reordered."""

    def __init__(
        self, manager: Manager, variables: Sequence[Variable], reachable: Diagram | None, count: int
    ) -> None:
        self.variables, self.reachable, self.count = variables, reachable, count
        self._manager = manager
        self._regions: dict[int, tuple[Integers, Diagram]] = {}

    def diagram(self, members: Integers | None, values: Floats, rest: float) -> Diagram:
        """It takes time in proportion to the values, however many states there are."""
        levels = [x.encoding.level for x in self.variables]
        if levels != sorted(levels):
            return self._manager.copy_of(self._in_own_order.diagram(members, values, rest))
        scope = Scope(self._manager, self.variables)
        return from_list(values, scope, self._region(members), rest)

    def _region(self, members: Integers | None) -> Diagram | None:
        if members is None:
            return self.reachable
        if id(members) not in self._regions:
            ones = np.ones(len(members))
            region = self._manager.from_entries(self.variables, self._codes[members], ones)
            self._regions[id(members)] = members, region
        return self._regions[id(members)][1]

    @functools.cached_property
    def _codes(self) -> NDArray[Any]:
        kind = np.min_scalar_type(max((x.size for x in self.variables), default=0))
        codes = np.empty((self.count, len(self.variables)), kind)
        for column, x in enumerate(self.variables):
            codes[:, column] = self.codes(x)
        return codes

    def codes(self, x: Variable) -> Integers:
        """The position of the variable's value in each state. The order must still be the same."""
        position = self._manager.from_numpy(np.arange(x.size), [x])
        scope = Scope(self._manager, self.variables)
        return to_list(position, scope, self.count, self.reachable).astype(np.int64)

    @functools.cached_property
    def _in_own_order(self) -> "Numbering":
        manager = Manager(self._manager.layout.backend)
        variables = [manager.variable(x.name, x.values) for x in self.variables]
        reachable = None if self.reachable is None else manager.copy_of(self.reachable)
        return Numbering(manager, variables, reachable, self.count)


class Listed(NamedTuple):
    """A function of the state."""

    numbering: Numbering
    members: Integers | None
    """The states that it has `values` for, ascending; None for all that are numbered."""
    values: Floats
    rest: float
    """Its value in the others."""


def as_diagram(f: Diagram | Listed) -> Diagram:
    return f.numbering.diagram(f.members, f.values, f.rest) if isinstance(f, Listed) else f
