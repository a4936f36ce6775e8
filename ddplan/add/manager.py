"""The manager: variables, their order, and the diagrams on them."""

from __future__ import annotations

import contextlib
import numbers
import threading
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ddplan.add import arrays, conditions, entries
from ddplan.add.conditions import Condition
from ddplan.add.diagram import Diagram, Operand
from ddplan.add.kernels import nodes
from ddplan.add.kernels.tables import LEAF, HaltedError
from ddplan.add.layout import Layout
from ddplan.add.store import Store
from ddplan.add.variable import Variable, suggestion

_managers: weakref.WeakValueDictionary[int, Manager] = weakref.WeakValueDictionary()


class Manager:
    """Wraps one `dd` manager, `bdd`, which owns the variables and every Boolean function.

    `backend` is "cudd" or "autoref"; by default the first, where it is installed. A manager lives
    as long as any of its variables or diagrams does. Threads that share one must hold its `lock`.
    """

    def __init__(self, backend: str | None = None) -> None:
        self.layout = Layout(backend)
        self.bdd = self.layout.bdd
        self.store = Store()
        self.lock = threading.RLock()
        # Weak, like the handles: with no cycle, memory is freed as soon as the last user goes.
        self._variables: weakref.WeakValueDictionary[str, Variable] = weakref.WeakValueDictionary()
        _managers[id(self.bdd)] = self

    def variable(
        self, name: str, values: Iterable[Hashable] = (False, True), primed: bool = False
    ) -> Variable:
        """Declare a variable below all others; if `primed`, with its twin `.next` under it."""
        encoding = self.layout.declare(name, values)
        if primed:
            self.layout.declare(name + "'", encoding.values)
        self.store.bits = len(self.layout.owners)
        return self[name]

    def __getitem__(self, name: Variable | str) -> Variable:
        if isinstance(name, Variable):
            if name.manager is not self:
                raise ValueError(f"variable {name.name!r} belongs to another manager")
            return name
        variable = self._variables.get(name)
        if variable is None:
            if name not in self.layout.encodings:
                hint = suggestion(name, self.layout.encodings)
                raise ValueError(f"there is no variable {name!r}{hint}")
            variable = self._variables[name] = Variable(self, self.layout.encodings[name])
        return variable

    @property
    def variables(self) -> list[Variable]:
        """In their order, top first."""
        return [self[name] for name in self.layout.encodings]

    def constant(self, value: float) -> Diagram:
        return self.compute(nodes.leaf, float(value))

    def indicator(self, condition: Condition) -> Diagram:
        """1 where the `dd` function is true, else 0."""
        if isinstance(condition, bool | np.bool_):
            raise TypeError("expected a condition, got a bool: write `x.eq(...)` for `x == ...`")
        if not isinstance(condition, type(self.bdd.true)):
            raise TypeError(f"expected a condition, got {type(condition).__name__}")
        if condition.bdd is not self.bdd:
            raise ValueError("the condition belongs to another manager")
        rows, root = conditions.to_rows(self.layout, condition)
        return self.hold(int(self.store.load(rows)[root]))

    def lift(self, operand: Operand) -> Diagram:
        """A number, or a condition as 0 and 1, as a diagram."""
        if isinstance(operand, Diagram):
            if operand.manager is not self:
                raise ValueError("the diagram belongs to another manager")
            return operand
        if isinstance(operand, float | int | numbers.Real | np.bool_):
            return self.constant(float(operand))
        if isinstance(operand, type(self.bdd.true)):
            return self.indicator(operand)
        raise TypeError(f"expected a number, diagram or condition, got {type(operand).__name__}")

    def from_numpy(self, values: ArrayLike, variables: Sequence[Variable | str]) -> Diagram:
        """The diagram of an array with one axis for each variable."""
        return arrays.from_numpy(self, values, [self[variable] for variable in variables])

    def from_entries(
        self,
        variables: Sequence[Variable | str],
        codes: ArrayLike,
        values: ArrayLike,
        cases: Mapping[int, Operand] | None = None,
        default: Operand = 0,
    ) -> Diagram:
        """The diagram of a sparse table, in which a later entry overrides an earlier one.

        Entry i is `values[i]`, or the diagram `cases[i]`, wherever the variables' values have the
        positions in `codes[i]`. The code `ANY` stands for every value, and is never expanded.
        """
        encodings = [self[variable].encoding for variable in variables]
        return entries.from_entries(self, encodings, codes, values, cases or {}, default)

    def copy_of(self, f: Diagram) -> Diagram:
        """A diagram of another manager, whose variables have the same names and sizes here."""
        return self.copies_of([f])[0]

    def copies_of(self, diagrams: Sequence[Diagram]) -> list[Diagram]:
        """Like `copy_of`, for several diagrams of one manager."""
        if not diagrams or (source := diagrams[0].manager) is self:
            return list(diagrams)
        rows, roots = source.store.export([f.node for f in diagrams])
        decisions = rows["level"] != LEAF
        levels = np.zeros(len(source.layout.owners), np.int64)
        for level in np.flatnonzero(np.bincount(rows["level"][decisions])).tolist():
            theirs = source.layout.owners[level]
            ours = self[theirs.name].encoding
            if len(ours.values) != len(theirs.values):
                raise ValueError(f"the two managers lay {ours.name!r} out differently")
            levels[level] = ours.level + level - theirs.level
        rows["level"][decisions] = levels[rows["level"][decisions]]
        return [self.hold(node) for node in self.store.load(rows)[roots].tolist()]

    def reorder(self, order: Sequence[Variable | str] | None = None) -> None:
        """Move these variables to the top, in this order; or, given none, let `dd` sift.

        Diagrams and conditions keep their meaning. Nothing is ever reordered unasked.
        """
        diagrams = list(self.store.handles.values())
        rows, roots = self.store.export([diagram.node for diagram in diagrams])
        if order is None:
            encodings = conditions.sifted_order(self.layout, rows, roots)
        else:
            first = [self[variable].encoding for variable in order]
            encodings = list(dict.fromkeys([*first, *self.layout.encodings.values()]))
        if encodings == list(self.layout.encodings.values()):
            return
        decisions = rows["level"] != LEAF
        rows["level"][decisions] = self.layout.levels_under(encodings)[rows["level"][decisions]]
        made = self.store.load(rows)
        self.layout.arrange(encodings)
        self.store.handles.clear()
        for diagram, root in zip(diagrams, roots, strict=True):
            diagram.node = int(made[root])
            self.store.handles[diagram.node] = diagram

    def collect(self) -> int:
        """Free unused nodes now, and return how many remain. It also happens by itself."""
        self.store.collect()
        return int(self.store.tables.used)

    @property
    def work(self) -> int:
        """A clock that is the same on every run, in results that the kernels have computed."""
        return int(self.store.tables.work)

    @contextlib.contextmanager
    def budget(self, work: float) -> Iterator[None]:
        """Within the block, an operation raises `OverBudgetError` once this much `work` is done."""
        tables = self.store.tables
        outer = tables.budget
        tables.budget = int(min(outer, tables.work + work))
        try:
            yield
        finally:
            tables.budget = outer

    def checkpoint(self, work: float = 0) -> None:
        """For computing that is done outside the store: count its `work`, and heed `halt`."""
        self.store.tables.work += int(work)
        if self.store.tables.halted:
            raise HaltedError

    def halt(self) -> None:
        """From any thread, make operations raise `HaltedError` until `resume` is called."""
        self.store.tables.halted = True

    def resume(self) -> None:
        self.store.tables.halted = False

    def compute(self, kernel: Callable[..., int], *arguments: Any) -> Diagram:
        """Run a kernel that returns a diagram's node."""
        return self.hold(self.store.run(kernel, *arguments))

    def hold(self, node: int) -> Diagram:
        """The one handle on `node`, which keeps it from collection."""
        diagram: Diagram | None = self.store.handles.get(node)
        if diagram is None:
            diagram = self.store.handles[node] = Diagram(self, node)
        return diagram

    @staticmethod
    def owning(condition: Condition) -> Manager | None:
        """The manager that a `dd` function came from, if it still exists."""
        return _managers.get(id(getattr(condition, "bdd", None)))
