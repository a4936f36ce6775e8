"""The sets of beliefs, alpha vectors and upper-bound points, laid out for the kernels."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from ddplan import add
from ddplan.add import Diagram, Scope
from ddplan.add.kernels import transfer
from ddplan.add.kernels.jit import Floats, Integers
from ddplan.model.diagrams import kernels
from ddplan.model.growing import GrowingArray
from ddplan.model.model import Model
from ddplan.model.representation import Estimates


def nodes_of(diagrams: Sequence[Diagram]) -> Integers:
    return np.array([diagram.node for diagram in diagrams], np.int64)


class BeliefTable:
    """Numbers the beliefs. Diagrams are canonical, so a belief met again gets the same number."""

    def __init__(self, model: Model) -> None:
        self.store = model.manager.store
        self.scope = Scope(model.manager, model.states)
        self.diagrams: list[Diagram] = []
        self.entries = GrowingArray(kernels.ENTRY)
        self._numbers: dict[Diagram, int] = {}
        columns, _ = model.manager.layout.columns([x.encoding for x in model.states])
        self._ranks = np.cumsum(columns >= 0, dtype=np.int64)

    def number(self, belief: Diagram) -> int:
        if belief not in self._numbers:
            scratch = np.empty(
                (self.store.run(transfer.list_nodes, nodes_of([belief])), 2), np.int64
            )
            number = self.entries.append((belief.node, 0, 0, 0, 0, 0))
            kernels.sign(self.store.tables, self._ranks, scratch, self.entries.items, number)
            self.diagrams.append(belief)
            self._numbers[belief] = number
        return self._numbers[belief]

    def signature(self, belief: int) -> tuple[int, int]:
        entry = self.entries.items[belief]
        return entry["clear"], entry["set"]


class _SerialSet:
    def __init__(self, beliefs: BeliefTable) -> None:
        self._beliefs = beliefs
        self._entries = GrowingArray(kernels.ENTRY)

    def retain(self, serials: Collection[int]) -> None:
        self._entries.keep(np.isin(self._entries.items["serial"], list(serials)))


class DiagramVectors(_SerialSet):
    """Implements `representation.VectorSet`."""

    def __init__(self, beliefs: BeliefTable) -> None:
        super().__init__(beliefs)
        self._held: dict[int, Diagram] = {}

    def add(self, serial: int, vector: Diagram, belief: int | None) -> None:
        signature = (0, 0) if belief is None else self._beliefs.signature(belief)
        self._held[serial] = vector
        self._entries.append((vector.node, *signature, serial, 0, 0))

    def retain(self, serials: Collection[int]) -> None:
        super().retain(serials)
        self._held = {serial: self._held[serial] for serial in serials if serial in self._held}

    def refresh(self, estimates: Estimates, rows: Integers, weights: Floats) -> float:
        beliefs = self._beliefs
        sets = beliefs.scope.node, beliefs.entries.items, self._entries.items
        return beliefs.store.run(kernels.refresh_lower, *sets, estimates, rows, weights)


class DiagramPoints(_SerialSet):
    """Implements `representation.PointSet`."""

    def set_action_bounds(self, bounds: Sequence[Diagram]) -> None:
        self._corners = add.maximum(*bounds)
        self._bounds, self._bound_nodes = list(bounds), nodes_of(bounds)
        self._entries.items["gain"] = math.nan

    def action_bounds(self, belief: int) -> list[float]:
        beliefs, results = self._beliefs, np.empty(len(self._bounds))
        node = beliefs.diagrams[belief].node
        beliefs.store.run(kernels.dots, node, self._bound_nodes, beliefs.scope.node, results)
        return list(results.tolist())

    def add(self, serial: int, belief: int, value: float) -> None:
        node = self._beliefs.diagrams[belief].node
        self._entries.append((node, *self._beliefs.signature(belief), serial, value, math.nan))

    def discard(self, serial: int) -> None:
        points = self._entries.items
        point = points[points["serial"].searchsorted(serial)]
        point["value"], point["gain"] = math.inf, -math.inf

    def refresh(self, estimates: Estimates, rows: Integers, weights: Floats) -> float:
        beliefs = self._beliefs
        sets = beliefs.scope.node, beliefs.entries.items, self._entries.items
        corners = self._bound_nodes, self._corners.node
        return beliefs.store.run(kernels.refresh_upper, *sets, *corners, estimates, rows, weights)
