"""Variables with named values."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ddplan.add import conditions
from ddplan.add.conditions import Condition
from ddplan.add.kernels import pointwise
from ddplan.add.layout import Encoding

if TYPE_CHECKING:
    from ddplan.add.diagram import Diagram, Operand
    from ddplan.add.manager import Manager

_FEW_VALUES = 16
"""Up to here, a case for every value is cheaper than a sparse table."""


def suggestion(word: object, known: Iterable[object]) -> str:
    """The end of a message about an unknown name: the nearest known one, or the first few."""
    names = {str(name): name for name in known}
    if close := difflib.get_close_matches(str(word), names, n=1):
        return f"; did you mean {names[close[0]]!r}?"
    shown = ", ".join(repr(name) for name in list(names.values())[:8])
    return f"; expected one of {shown}{', ...' if len(names) > 8 else ''}" if names else ""


class Variable:
    """Made by `Manager.variable`."""

    __slots__ = ("__weakref__", "encoding", "manager", "name", "values")

    def __init__(self, manager: Manager, encoding: Encoding) -> None:
        self.manager = manager
        self.encoding = encoding
        self.name = encoding.name
        self.values = encoding.values

    def __repr__(self) -> str:
        return f"<Variable {self.name}>"

    @property
    def size(self) -> int:
        return len(self.values)

    @property
    def next(self) -> Variable:
        """The primed twin of a variable declared with `primed=True`."""
        return self.manager[self.name + "'"]

    def index(self, value: Hashable) -> int:
        try:
            return self.encoding.codes[value]
        except KeyError:
            hint = suggestion(value, self.values)
            raise ValueError(f"{self.name!r} has no value {value!r}{hint}") from None

    def eq(self, value: Hashable) -> Condition:
        """The `dd` function that is true where the variable has this value."""
        return conditions.has_code(self.manager.bdd, self.encoding, self.index(value))

    def isin(self, values: Iterable[Hashable]) -> Condition:
        return self.select(dict.fromkeys(values, 1), default=0).nonzero()

    def indicator(self, value: Hashable = True) -> Diagram:
        """1 where the variable has this value, else 0."""
        return self.select({value: 1}, default=0)

    def select(
        self,
        cases: Mapping[Any, Operand] | Sequence[Operand] | Callable[[Any], Operand],
        default: Operand | None = None,
    ) -> Diagram:
        """A number or a diagram for each value: by name, in order, or from a function."""
        if isinstance(cases, Mapping):
            if default is not None and self.size > _FEW_VALUES:
                codes, listed = list(map(self.index, cases)), dict(enumerate(cases.values()))
                return self.manager.from_entries([self], codes, [0] * len(codes), listed, default)
            ordered = [default] * self.size
            for value, case in cases.items():
                ordered[self.index(value)] = case
        else:
            ordered = [cases(v) for v in self.values] if callable(cases) else list(cases)
        if len(ordered) != self.size:
            raise ValueError(f"{self.name!r} has {self.size} values, not {len(ordered)}")
        held = []
        for value, given in zip(self.values, ordered, strict=True):
            if given is None:
                raise ValueError(f"nothing is given for {self.name} = {value}")
            held.append(self.manager.lift(given))
        nodes = np.array([case.node for case in held], np.int64)
        bits = len(self.encoding.bits)
        return self.manager.compute(pointwise.select, self.encoding.level, bits, nodes, 0)
