"""The sets of alpha vectors and upper-bound points, laid out for the kernels."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from ddplan import add
from ddplan.add import Diagram
from ddplan.add.kernels.jit import Floats, Integers
from ddplan.model.belief_space import Estimates
from ddplan.model.diagrams import kernels
from ddplan.model.diagrams.belief_table import BeliefTable
from ddplan.model.diagrams.entries import nodes_of
from ddplan.model.growing import GrowingArray


class _SerialSet:
    def __init__(self, beliefs: BeliefTable) -> None:
        self._beliefs = beliefs
        self._entries = GrowingArray(kernels.ENTRY)

    def retain(self, serials: Collection[int]) -> None:
        self._entries.keep(np.isin(self._entries.items["serial"], list(serials)))


class DiagramVectors(_SerialSet):
    """Implements `belief_space.VectorSet`."""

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
        operands = (self._entries.items,)
        return self._beliefs.refresh(kernels.refresh_lower, operands, estimates, rows, weights)


class DiagramPoints(_SerialSet):
    """Implements `belief_space.PointSet`."""

    def set_action_bounds(self, bounds: Sequence[Diagram]) -> None:
        self._corners = add.maximum(*bounds)
        self._held = list(bounds)  # Keeps their nodes from collection.
        self._bound_nodes = nodes_of(bounds)
        self._entries.items["gain"] = math.nan

    def action_bounds(self, belief: int) -> list[float]:
        return self._beliefs.expectations(belief, self._bound_nodes)

    def add(self, serial: int, belief: int, value: float) -> None:
        node = self._beliefs.keep(belief).node
        self._entries.append((node, *self._beliefs.signature(belief), serial, value, math.nan))

    def discard(self, serial: int, belief: int) -> None:
        points = self._entries.items
        point = points[points["serial"].searchsorted(serial)]
        point["value"], point["gain"] = math.inf, -math.inf

    def refresh(self, estimates: Estimates, rows: Integers, weights: Floats) -> float:
        operands = self._entries.items, self._bound_nodes, self._corners.node
        return self._beliefs.refresh(kernels.refresh_upper, operands, estimates, rows, weights)
