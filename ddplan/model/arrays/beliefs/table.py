"""The beliefs that have been met, by number."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Manager
from ddplan.add.store import extended
from ddplan.model.arrays.beliefs.kernels import beliefs as kernels
from ddplan.model.arrays.beliefs.kernels.lanes import SINGLE_LANES, address_of, aligned_zeros
from ddplan.model.arrays.operator import reserve
from ddplan.model.belief_space import Branches

T = TypeVar("T")
Spread = Callable[["BeliefTable", int, int, int], NDArray[Any]]
"""See `JointStep.spread`."""

_RING_WORDS = 1 << 23
_EXPANSIONS_IN_RING = 4
_WORK_OF_A_CALL = 200
_STATES_BETWEEN_REPORTS, _SMALL_BLOCK = 1 << 14, 1 << 10
"""Reporting work costs as much as a small kernel does, so small ones report a few at a time."""


class BeliefTable:
    """A belief that is met again, while it is held, gets the same number.

    Most beliefs are successors that a backup looks at once. Holding them all would fill memory, so
    the oldest are dropped, and computed again if they are wanted. One given to `keep` stays.
    """

    def __init__(
        self, manager: Manager, largest_block: int, first: NDArray[Any], spread: Spread
    ) -> None:
        """`first` has the `ROW`s of the first beliefs."""
        self._manager, self._first, self._spread = manager, first, spread
        self._every_position = np.arange(largest_block, dtype=np.int32)
        self._kept: dict[int, NDArray[np.float64]] = {}
        self._largest_block = largest_block
        self.table = table = kernels.Table()
        table.every_position = address_of(self._every_position)
        table.weights = np.zeros(largest_block, np.float32)
        table.scores = aligned_zeros((SINGLE_LANES,), np.float32)
        table.beliefs, table.places = np.zeros(0, kernels.BELIEF), np.zeros(0, np.int32)
        self._room = self._row_room = self._calls = 0
        self._calls_between_reports = _STATES_BETWEEN_REPORTS // (largest_block + _SMALL_BLOCK)

    def run(self, kernel: Callable[..., T], *arguments: Any) -> T:
        """Call a kernel that reads beliefs, and count its work."""
        table = self.table
        while True:
            self._calls += 1
            if self._calls >= self._calls_between_reports:
                self._report()
            try:
                return kernel(table, *arguments)
            except kernels.DroppedError:
                self._restore(table.missing)

    @property
    def unreported_work(self) -> int:
        return _WORK_OF_A_CALL * self._calls + self.table.cycles // kernels.CYCLES_PER_WORK

    def block(self, belief: int) -> int:
        return int(self._blocks[belief])

    def start(self) -> Branches:
        return self.successors(kernels.NO_PARENT, 0, len(self._first))

    def successors(self, parent: int, action: int, width: int) -> Branches:
        rows = self._expand(parent, action, width)
        count = self.run(kernels.file_rows, len(rows), parent, action, width)
        numbers = self.table.numbers[:count]
        lumps = np.count_nonzero(self._are_lumps[numbers]) if len(rows) > width else 0
        return Branches(self.table.chances[:count].copy(), numbers.tolist(), int(lumps))

    def keep(self, belief: int) -> None:
        if belief in self._kept:
            return
        if self.table.beliefs[belief]["written_at"] < self.table.oldest:
            self._restore(belief)
        record = self.table.beliefs[belief]
        count, is_dense = int(record["count"]), record["positions"] == self.table.every_position
        start = record["written_at"] % len(self._ring)
        reserve(12 * count)
        end = start + (count if is_dense else count + (count + 1) // 2)
        words = self._kept[belief] = self._ring[start:end].copy()
        record["chances"], record["written_at"] = address_of(words), kernels.KEPT
        if not is_dense:
            record["positions"] = record["chances"] + 8 * count

    def chances(self, belief: int, size: int) -> NDArray[np.float64]:
        """A kept belief, for each state of its block. It is not to be changed."""
        words, count = self._kept[belief], int(self.table.beliefs[belief]["count"])
        if count == size:
            return words
        chances = np.zeros(size)
        chances[words[count:].view(np.int32)[:count]] = words[:count]
        return chances

    def _report(self) -> None:
        work = self.unreported_work
        self._calls = self.table.cycles = 0
        self._manager.checkpoint(work)

    def _restore(self, belief: int) -> None:
        record = self.table.beliefs[belief]
        self._expand(int(record["parent"]), int(record["action"]), int(record["width"]))
        self.run(kernels.restore, belief)

    def _expand(self, parent: int, action: int, width: int) -> NDArray[Any]:
        """Put an expansion in the table, with room to file it."""
        rows = self._first
        if parent != kernels.NO_PARENT:
            self.keep(parent)
            rows = self._spread(self, parent, action, width)
        table, count = self.table, len(rows)
        if count > self._row_room:
            self._row_room = 2 * count
            table.rows = np.zeros(self._row_room, kernels.ROW)
            table.numbers = np.zeros(self._row_room, np.int64)
            table.chances = np.zeros(self._row_room)
        table.rows[:count] = rows
        if 2 * _EXPANSIONS_IN_RING * count * self._largest_block > table.ring_words:
            self._fit_ring(2 * _EXPANSIONS_IN_RING * int(rows["size"].sum()))
        if table.count + count >= self._room:
            self._grow(1 << (table.count + count + 256).bit_length())
        return rows

    def _fit_ring(self, words: int) -> None:
        table = self.table
        if words > table.ring_words:
            words = max(words, 2 * table.ring_words, _RING_WORDS)
            reserve(8 * (words - table.ring_words))
            self._ring = np.zeros(words)
            table.ring, table.ring_words, table.oldest = address_of(self._ring), words, table.head

    def _grow(self, room: int) -> None:
        table = self.table
        reserve(room * kernels.BELIEF.itemsize)
        table.beliefs, table.places = extended(table.beliefs, room), np.zeros(room, np.int32)
        table.slots, table.slot_count = np.zeros(2 * room, np.int32), 2 * room
        self._blocks, self._are_lumps = table.beliefs["block"], table.beliefs["is_lump"]
        self._room = room
        kernels.index_beliefs(table)
