"""The sets of alpha vectors and upper-bound points, laid out for the kernels."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

import numpy as np

from ddplan.add.kernels.jit import Floats, Integers
from ddplan.add.store import extended
from ddplan.model.arrays.beliefs.kernels import bounds as kernels
from ddplan.model.arrays.beliefs.kernels.lanes import (
    DOUBLE_LANES,
    SINGLE_LANES,
    address_of,
    aligned_zeros,
)
from ddplan.model.arrays.beliefs.table import BeliefTable
from ddplan.model.arrays.beliefs.vectors import ArrayVector, Blocks, BlockVector
from ddplan.model.arrays.operator import reserve
from ddplan.model.belief_space import Estimates

T = TypeVar("T")


class _Shelf:
    """Holds the arrays that one `SHELF` has the addresses of."""

    def __init__(self, record: np.void, size: int, scale: float) -> None:
        self.record = record
        record["size"], record["scale"] = size, scale
        self.items, self._gains = np.zeros(0, kernels.ITEM), np.zeros(0, np.float32)
        self._panels = np.zeros((0, size, SINGLE_LANES), np.float32)

    def make_room(self) -> None:
        """For one more item."""
        if self.record["count"] < len(self.items):
            return
        old = self._panels
        count = 2 * len(old) or 1
        reserve(old.nbytes + 4 * SINGLE_LANES * old.shape[1])
        self._panels = aligned_zeros((count, *old.shape[1:]), np.float32)
        self._panels[: len(old)] = old
        self.items = extended(self.items, count * SINGLE_LANES)
        self._gains = extended(self._gains, count * SINGLE_LANES)
        for name, array in [
            ("panels", self._panels),
            ("items", self.items),
            ("gains", self._gains),
        ]:
            self.record[name] = address_of(array)

    def set_bounds(self, bounds: Sequence[Floats]) -> None:
        count, size = len(bounds) + 1, len(bounds[0])
        panels = -(-count // DOUBLE_LANES)
        reserve(8 * DOUBLE_LANES * panels * size)
        self._bounds = aligned_zeros((panels, size, DOUBLE_LANES), np.float64)
        for index, values in enumerate([np.maximum.reduce(bounds), *bounds]):
            self._bounds[index // DOUBLE_LANES, :, index % DOUBLE_LANES] = values
        self.at_belief = np.zeros(panels * DOUBLE_LANES)
        self.record["bounds"], self.record["bound_count"] = address_of(self._bounds), count
        self.record["at_belief"] = address_of(self.at_belief)


class _SerialSet:
    """A block gets its shelf when a belief in it is first asked about."""

    def __init__(self, beliefs: BeliefTable, blocks: Blocks, scale: float) -> None:
        self._beliefs, self._blocks, self._scale = beliefs, blocks, scale
        self._shelves = kernels.Shelves()
        self._shelves.by_block = np.zeros(blocks.count, kernels.SHELF)
        self._made: dict[int, _Shelf] = {}
        self._last_serial = 0

    def retain(self, serials: Collection[int]) -> None:
        is_kept = np.zeros(self._last_serial + 1, np.int64)
        is_kept[list(serials)] = True
        kernels.retain(self._shelves, np.fromiter(self._made, np.int64), is_kept)

    def _run(self, kernel: Callable[..., T], *arguments: Any) -> T:
        while True:
            try:
                return self._beliefs.run(kernel, self._shelves, *arguments)
            except kernels.UnreadyError:
                self._ready(self._beliefs.table.missing)

    def _ready(self, block: int) -> _Shelf:
        if block not in self._made:
            size = len(self._blocks.members(block))
            self._made[block] = _Shelf(self._shelves.by_block[block], size, self._scale)
        shelf = self._made[block]
        if not shelf.record["is_ready"]:
            shelf.record["is_ready"] = True
            self._prepare(block, shelf)
        return shelf

    def _prepare(self, block: int, shelf: _Shelf) -> None:
        raise NotImplementedError


class ArrayVectors(_SerialSet):
    """Implements `belief_space.VectorSet`. A vector's mask is its block."""

    def __init__(self, beliefs: BeliefTable, blocks: Blocks, scale: float) -> None:
        super().__init__(beliefs, blocks, scale)
        self._held: dict[int, ArrayVector] = {}
        self._whole: dict[int, ArrayVector] = {}

    def add(self, serial: int, vector: ArrayVector, belief: int | None) -> None:
        self._last_serial, self._held[serial] = serial, vector
        if isinstance(vector, BlockVector):
            self._shelve(vector.block, self._ready(vector.block), serial)
            return
        self._whole[serial] = vector
        for block, shelf in self._made.items():
            self._shelve(block, shelf, serial)

    def retain(self, serials: Collection[int]) -> None:
        super().retain(serials)
        self._held = {serial: self._held[serial] for serial in serials}
        self._whole = {serial: f for serial, f in self._whole.items() if serial in self._held}

    def refresh(self, estimates: Estimates, rows: Integers, weights: Floats) -> float:
        return self._run(kernels.refresh_lower, estimates, rows, weights)

    def _prepare(self, block: int, shelf: _Shelf) -> None:
        for serial in self._whole:
            self._shelve(block, shelf, serial)

    def _shelve(self, block: int, shelf: _Shelf, serial: int) -> None:
        shelf.make_room()
        self._run(kernels.add_vector, block, serial, self._held[serial].address(block))


class ArrayPoints(_SerialSet):
    """Implements `belief_space.PointSet`."""

    def set_action_bounds(self, bounds: Sequence[Floats]) -> None:
        self._bounds = bounds
        for shelf in self._made.values():
            shelf.record["is_ready"] = False

    def action_bounds(self, belief: int) -> list[float]:
        end = len(self._bounds) + 1
        self._run(kernels.evaluate_bounds, belief, end)
        return list(self._made[self._beliefs.block(belief)].at_belief[1:end].tolist())

    def add(self, serial: int, belief: int, value: float) -> None:
        self._beliefs.keep(belief)
        self._ready(self._beliefs.block(belief)).make_room()
        self._last_serial = serial
        self._run(kernels.add_point, serial, belief, value)

    def discard(self, serial: int, belief: int) -> None:
        kernels.discard_point(self._shelves, self._beliefs.block(belief), serial)

    def refresh(self, estimates: Estimates, rows: Integers, weights: Floats) -> float:
        return self._run(kernels.refresh_upper, estimates, rows, weights)

    def _prepare(self, block: int, shelf: _Shelf) -> None:
        members = self._blocks.members(block)
        shelf.set_bounds([bound[members] for bound in self._bounds])
        self._run(kernels.weigh_points, block, 0)
