"""The beliefs that have been met, by number."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ddplan.add import Diagram
from ddplan.add.kernels.jit import Floats, Integers
from ddplan.add.kernels.structs import view
from ddplan.add.kernels.tables import NONE
from ddplan.model.diagrams import kernels
from ddplan.model.diagrams.entries import Signer
from ddplan.model.diagrams.filtering import Filter, Posteriors
from ddplan.model.growing import GrowingArray
from ddplan.model.model import Model

Origin = tuple[int, int, int]
"""The belief and the action that a belief follows from, and the width of the expansion."""
_SPARE_NODES = 1 << 18


class Successors(NamedTuple):
    probabilities: Floats
    beliefs: list[int]
    labels: tuple[Diagram, ...]
    """The observations that lead to each."""
    lumps: int


class BeliefTable:
    """Diagrams are canonical, so a belief that is met again gets the same number.

    Most beliefs are successors that a backup looks at once. Holding them all would fill memory
    and slow every lookup in the store, so the least recently used are dropped, and computed
    again if they are wanted. A belief that has been asked for by `keep` stays.
    """

    def __init__(self, model: Model, bayes: Filter) -> None:
        self.store = model.manager.store
        self.scope = bayes.scope
        self._filter = bayes
        self._signer = Signer(model)
        self._successors: dict[Origin | None, Successors] = {}
        self._entries = GrowingArray(kernels.ENTRY)
        self._diagrams: dict[int, Diagram] = {}
        self._numbers: dict[Diagram, int] = {}
        self._origins: dict[int, tuple[Origin, int]] = {}  # With the size, of those not kept.
        self._droppable: dict[int, int] = {}  # Sizes, of those that are held and not kept.
        self._droppable_nodes = self._kept_nodes = 0

    def successors(self, origin: Origin | None) -> Successors:
        """The beliefs that follow from a belief and an action; or, given None, the first ones."""
        if origin not in self._successors:
            found, lumps = self._posteriors(origin)
            chances, labels = zip(*found.values(), *lumps.values(), strict=True)
            numbers = [*(self._number(belief, origin) for belief in found), *map(self._lump, lumps)]
            self._successors[origin] = Successors(np.array(chances), numbers, labels, len(lumps))
        return self._successors[origin]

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
        self, kernel: Callable[..., None], operands: tuple[Any, ...], address: int, count: int
    ) -> None:
        """Run a kernel that walks the beliefs of the estimates whose array is at an address."""
        arguments = self.scope.node, self._entries.items, *operands, address, count
        try:
            self.store.run(kernel, *arguments)
        except kernels.DroppedBeliefError:
            for belief in view(address, np.int64, count).tolist():
                self._restore(kernels.NumberedBelief(belief).number)
            self.store.run(kernel, *arguments)
        if self._droppable_nodes > _SPARE_NODES + 2 * self._kept_nodes:
            self._drop_half()

    def _posteriors(self, origin: Origin | None) -> tuple[Posteriors, Posteriors]:
        if origin is None:
            return self._filter.posteriors(None, None), {}
        return self._filter.likeliest(self.keep(origin[0]), *origin[1:])

    def _number(self, belief: Diagram, origin: Origin | None) -> int:
        if belief not in self._numbers:
            number = self._entries.append((NONE, 0, 0, 0, 0, 0, 0))
            size = self._signer.sign(belief, self._entries.items, number)
            if origin:
                self._origins[number] = origin, size
            self._hold(number, belief)
        return self._numbers[belief]

    def _lump(self, mean: Diagram) -> int:
        """It is not the belief that has the same diagram, and it stays."""
        number = self._entries.append((mean.node, 0, 0, 0, 0, 0, 0))
        self._signer.sign(mean, self._entries.items, number)
        self._diagrams[number] = mean
        return number

    def _hold(self, number: int, belief: Diagram) -> None:
        entry = self._entries.items[number]
        entry["node"], entry["serial"] = belief.node, self.store.tables.work
        self._diagrams[number] = belief
        self._numbers.setdefault(belief, number)
        if number in self._origins:
            self._droppable[number] = size = self._origins[number][1]
            self._droppable_nodes += size

    def _restore(self, belief: int) -> None:
        """Compute a dropped belief again, and those beside it."""
        if belief in self._diagrams:
            return
        origin, _ = self._origins[belief]
        found = {label: diagram for diagram, (_, label) in self._posteriors(origin)[0].items()}
        _, numbers, labels, _ = self._successors[origin]
        for number, label in zip(numbers, labels, strict=True):
            if number in self._diagrams:
                continue
            if label in found:
                self._hold(number, found[label])
            else:  # Rounding has merged or ranked the branches differently this time.
                every = self._filter.posteriors(self.keep(origin[0]), origin[1]).items()
                overlaps = {other: (own * label).max() for other, (_, own) in every}
                self._hold(number, max(overlaps, key=overlaps.__getitem__))

    def _drop_half(self) -> None:
        numbers = np.array(list(self._droppable), np.int64)
        oldest = numbers[self._entries.items["serial"][numbers].argsort()[: len(numbers) // 2]]
        self._entries.items["node"][oldest] = NONE
        for number in oldest.tolist():
            self._droppable_nodes -= self._droppable.pop(number)
            belief = self._diagrams.pop(number)
            if self._numbers.get(belief) == number:
                del self._numbers[belief]
