"""Vectors as a policy holds them until their diagrams are wanted."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram, Manager, Scope, Variable
from ddplan.add.arrays import from_list, to_list
from ddplan.add.kernels.jit import Floats, Integers

_NUMBERS_IN_A_RUN = 1 << 17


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

    @functools.cached_property
    def numbers(self) -> Diagram:
        """Each state's own; −1 for the states that have none."""
        return self.diagram(None, np.arange(float(self.count)), -1)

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


def runs(functions: Sequence[Diagram | Listed]) -> Iterator[range]:
    """The positions of each diagram alone, and of neighbours that differ only in their values."""
    first = 0
    kinds = (
        (id(f.members), f.rest) if isinstance(f, Listed) else at for at, f in enumerate(functions)
    )
    for _, run in itertools.groupby(kinds):
        f, end = functions[first], first + len([*run])
        length = max(_NUMBERS_IN_A_RUN // len(f.values), 1) if isinstance(f, Listed) else 1
        yield from (range(at, min(at + length, end)) for at in range(first, end, length))
        first = end


def tabulate(
    functions: Sequence[Diagram | Listed], values_of: Callable[[Diagram], Floats], count: int
) -> Floats:
    """A row for each, at the `count` states of `values_of`. No listed one becomes a diagram."""
    table = np.empty((len(functions), count))
    numbers = functools.cache(lambda numbering: values_of(numbering.numbers).astype(np.int64))
    for run in runs(functions):
        f, rows = functions[run.start], table[run.start : run.stop]
        if not isinstance(f, Listed):
            rows[:] = values_of(f)
            continue
        positions = np.full(f.numbering.count + 1, -1)  # The last is for no number.
        positions[slice(-1) if f.members is None else f.members] = np.arange(len(f.values))
        positions = positions[numbers(f.numbering)]
        rows[:] = np.array([functions[at].values for at in run])[:, positions]  # type: ignore[union-attr]
        rows[:, positions < 0] = f.rest
    return table
