"""Operands that are prepared once and used in many operations."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from ddplan.add.kernels import reduction, substitution
from ddplan.add.variable import Variable

if TYPE_CHECKING:
    from ddplan.add.diagram import Diagram
    from ddplan.add.manager import Manager


class _Prepared:
    """A structure in the store that holds levels, and so is made anew when the order changes."""

    def __init__(self, manager: Manager) -> None:
        self.manager = manager
        self._version = -1
        self._node = 0

    @property
    def node(self) -> int:
        if self._version != self.manager.layout.version:
            self._node = self.manager.store.pinned[self] = self._make()
            self._version = self.manager.layout.version
        return self._node

    def _make(self) -> int:
        raise NotImplementedError


class Scope(_Prepared):
    """A set of variables to sum, or take an extreme, over."""

    def __init__(self, manager: Manager, variables: Iterable[Variable | str]) -> None:
        super().__init__(manager)
        self.variables = tuple(dict.fromkeys(manager[variable] for variable in variables))

    def _make(self) -> int:
        levels, last_code, is_last = [], [], []
        for encoding in sorted((v.encoding for v in self.variables), key=lambda e: e.level):
            width = len(encoding.bits)
            for bit in range(width):
                levels.append(encoding.level + bit)
                last_code.append((len(encoding.values) - 1) >> (width - 1 - bit) & 1)
                is_last.append(int(bit == width - 1))
        columns = (np.array(column, np.int64) for column in (levels, last_code, is_last))
        return self.manager.store.run(reduction.make_scope, *columns)


class Substitution(_Prepared):
    """Replaces several variables at once. Call it on a diagram.

    `fix` gives a variable a value, and `rename` puts another variable of its size in its place.
    `draw` maps a variable to `(table, outcome)`, and averages over it: `table` is a distribution
    of the variable `outcome`, given any others. Draws are independent, and a table reads the
    variables as they are in the result. So `draw={x: (table, x.next)}` turns f(x) into the
    expectation of f after one step, with no primed copy of f and no joint table.
    """

    def __init__(
        self,
        manager: Manager,
        fix: Mapping[Variable, Hashable] | None = None,
        rename: Mapping[Variable, Variable] | None = None,
        draw: Mapping[Variable, tuple[Diagram, Variable]] | None = None,
    ) -> None:
        super().__init__(manager)
        self._codes = {manager[x]: x.index(value) for x, value in (fix or {}).items()}
        self._renamed = {manager[x]: manager[y] for x, y in (rename or {}).items()}
        self._drawn = {
            manager[x]: (manager.lift(table), manager[outcome])
            for x, (table, outcome) in (draw or {}).items()
        }
        replaced = [*self._codes, *self._renamed, *self._drawn]
        if len(set(replaced)) < len(replaced):
            raise ValueError("a substitution can replace a variable only once")
        for x, y in [*self._renamed.items(), *((x, y) for x, (_, y) in self._drawn.items())]:
            if x.size != y.size:
                raise ValueError(f"{x.name!r} has {x.size} values but {y.name!r} has {y.size}")

    def __call__(self, f: Diagram) -> Diagram:
        f = self.manager.lift(f)
        return self.manager.compute(substitution.substitute, f.node, self.node)

    def _make(self) -> int:
        sources = {x: (substitution.FIX, code, 0) for x, code in self._codes.items()}
        sources |= {x: (substitution.RENAME, y.encoding.level, 0) for x, y in self._renamed.items()}
        scopes = [Scope(self.manager, [outcome]) for _, outcome in self._drawn.values()]
        for (x, (table, _)), scope in zip(self._drawn.items(), scopes, strict=True):
            sources[x] = (substitution.DRAW, table.node, scope.node)
        rules = sorted((x.encoding.level, len(x.encoding.bits), *s) for x, s in sources.items())
        return self.manager.store.run(substitution.make_plan, np.array(rules, substitution.RULE))
