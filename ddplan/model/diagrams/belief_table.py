"""The beliefs that have been met, by number."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ddplan.add import Diagram, Scope
from ddplan.add.kernels import transfer
from ddplan.add.kernels.jit import Floats, Integers
from ddplan.add.kernels.tables import NONE
from ddplan.model.diagrams import kernels
from ddplan.model.growing import GrowingArray
from ddplan.model.model import Model
from ddplan.model.representation import Estimates

Origin = tuple[int, int]
"""The belief and the action that a belief follows from."""
_SPARE_NODES = 1 << 18


def nodes_of(diagrams: Sequence[Diagram]) -> Integers:
    return np.array([diagram.node for diagram in diagrams], np.int64)


class BeliefTable:
    """Diagrams are canonical, so a belief that is met again gets the same number.

    Most beliefs are successors that a backup looks at once. Holding them all would fill memory
    and slow every lookup in the store, so the least recently used are dropped, and `recompute`
    makes them again if they are wanted. A belief that has been asked for by `keep` stays.
    """

    def __init__(self, model: Model, recompute: Callable[[Origin], dict[int, Diagram]]) -> None:
        self.store = model.manager.store
        self.scope = Scope(model.manager, model.states)
        self._recompute = recompute
        self._entries = GrowingArray(kernels.ENTRY)
        self._diagrams: dict[int, Diagram] = {}
        self._numbers: dict[Diagram, int] = {}
        self._origins: dict[int, tuple[Origin, int]] = {}  # With the size, of those not kept.
        self._droppable: dict[int, int] = {}  # Sizes, of those that are held and not kept.
        self._droppable_nodes = self._kept_nodes = 0
        columns, _ = model.manager.layout.columns([x.encoding for x in model.states])
        self._ranks = np.cumsum(columns >= 0, dtype=np.int64)

    def number(self, belief: Diagram, origin: Origin | None) -> int:
        if belief not in self._numbers:
            size = self.store.run(transfer.list_nodes, nodes_of([belief]))
            number = self._entries.append((NONE, 0, 0, 0, 0, 0))
            scratch = np.empty((size, 2), np.int64)
            kernels.sign(self.store.tables, self._ranks, scratch, self._entries.items, number)
            if origin:
                self._origins[number] = origin, size
            self._hold(number, belief)
        return self._numbers[belief]

    def keep(self, belief: int) -> Diagram:
        if belief in self._origins:
            self._restore(belief)
            del self._origins[belief]
            size = self._droppable.pop(belief)
            self._droppable_nodes -= size
            self._kept_nodes += size
        return self._diagrams[belief]

    def expectations(self, belief: int, nodes: Integers) -> list[float]:
        results = np.empty(len(nodes))
        self.store.run(kernels.dots, self.keep(belief).node, nodes, self.scope.node, results)
        return list(results.tolist())

    def signature(self, belief: int) -> tuple[int, int]:
        entry = self._entries.items[belief]
        return entry["clear"], entry["set"]

    def refresh(
        self,
        kernel: Callable[..., float],
        operands: tuple[Any, ...],
        estimates: Estimates,
        rows: Integers,
        weights: Floats,
    ) -> float:
        """Run a kernel that walks the beliefs of these rows."""
        arguments = self.scope.node, self._entries.items, *operands, estimates, rows, weights
        try:
            total = self.store.run(kernel, *arguments)
        except kernels.DroppedBeliefError:
            for belief in estimates["belief"][rows].tolist():
                self._restore(belief)
            total = self.store.run(kernel, *arguments)
        if self._droppable_nodes > _SPARE_NODES + 2 * self._kept_nodes:
            self._drop_half()
        return total

    def _hold(self, number: int, belief: Diagram) -> None:
        entry = self._entries.items[number]
        entry["node"], entry["serial"] = belief.node, self.store.tables.work
        self._diagrams[number] = belief
        self._numbers.setdefault(belief, number)
        if number in self._origins:
            self._droppable[number] = size = self._origins[number][1]
            self._droppable_nodes += size

    def _restore(self, belief: int) -> None:
        if belief not in self._diagrams:
            for number, diagram in self._recompute(self._origins[belief][0]).items():
                if number not in self._diagrams:
                    self._hold(number, diagram)

    def _drop_half(self) -> None:
        numbers = np.array(list(self._droppable), np.int64)
        oldest = numbers[self._entries.items["serial"][numbers].argsort()[: len(numbers) // 2]]
        self._entries.items["node"][oldest] = NONE
        for number in oldest.tolist():
            self._droppable_nodes -= self._droppable.pop(number)
            belief = self._diagrams.pop(number)
            if self._numbers.get(belief) == number:
                del self._numbers[belief]
