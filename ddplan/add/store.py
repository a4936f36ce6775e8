"""The node store: it runs kernels, and collects and grows as they need."""

import weakref
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ddplan.add import resources
from ddplan.add.kernels import nodes, tables, transfer
from ddplan.add.kernels.tables import CacheFullError, HaltedError, OverBudgetError, StoreFullError

T = TypeVar("T")

_FIRST_CAPACITY = 1 << 12
_MAX_CAPACITY = 1 << 30
_FIRST_CACHE_SIZE = 1 << 14
_GARBAGE_ALLOWANCE = 1 << 17
"""Garbage is collected once there is this much of it, plus the size of the live nodes."""
_WORK_OF_A_CALL = 100
_PATIENCE = 2
"""The caches grow when one operation has computed this many results for each of their entries."""
_SECONDS_TO_REBUILD = 1.5e-7
"""For each node."""
_BRIEF = 0.2
_NODE_BYTES = tables.NODE.itemsize + 2 * 4 + 4  # With its two slots and its place in `visited`.
_CACHE_BYTES = tables.NODE_RESULT.itemsize + tables.NUMBER_RESULT.itemsize


class Store:
    """A node survives collection if it is reached from a key of `handles` or a value of `pinned`.

    So whoever passes a node to `run` holds a handle on it, and puts a handle on the result before
    the next `run`.
    """

    def __init__(self) -> None:
        self.handles: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self.pinned: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        self.bits = 0
        self.tables = tables.Tables()
        self.tables.nodes = np.zeros(2, tables.NODE)
        self.tables.nodes["level"] = tables.LEAF
        self.tables.nodes["value"] = [0.0, 1.0]
        self.tables.slots = np.zeros(0, np.uint32)
        self.tables.used = self.tables.fresh = 2
        self.tables.recycled = tables.NONE
        self.tables.budget = 1 << 62
        self._resize(_FIRST_CAPACITY)
        self._resize_caches(_FIRST_CACHE_SIZE)
        self._collect_at = _GARBAGE_ALLOWANCE

    def run(self, kernel: Callable[..., T], *arguments: Any) -> T:
        if self.bits > resources.SHALLOW_BITS and not resources.stack_holds(self.bits):
            return self.with_stack(lambda: self.run(kernel, *arguments))
        store = self.tables
        store.work += _WORK_OF_A_CALL
        if store.used > self._collect_at and self._has_time_to_rebuild():
            self.collect()
        collected = False
        while not store.halted and store.work <= store.budget:
            store.work_limit = min(store.work + store.patience, store.budget)
            try:
                return kernel(store, *arguments)
            except CacheFullError:
                if store.work <= store.budget:
                    self._grow_caches()
            except StoreFullError:
                if not self._has_time_to_rebuild():
                    raise TimeoutError from None
                # Growing keeps the caches, so that the kernel resumes about where it stopped.
                room = 2 * store.capacity
                if room <= _MAX_CAPACITY and resources.memory_allows(room * _NODE_BYTES * 3 // 4):
                    self._resize(room)
                elif collected:
                    raise MemoryError("the diagrams do not fit in memory") from None
                else:
                    self.collect()
                    collected = True
        raise HaltedError if store.halted else OverBudgetError

    def collect(self) -> None:
        if not resources.stack_holds(self.bits):
            return self.with_stack(self.collect)
        store = self.tables
        nodes.sweep(store, np.array([*self.handles, *self.pinned.values()], np.int64))
        # A collection costs as much as the tables are large, however few nodes live.
        self._collect_at = max(2 * store.used + _GARBAGE_ALLOWANCE, store.capacity // 4)
        return None

    def export(self, roots: list[int]) -> tuple[NDArray[Any], list[int]]:
        """The nodes of `roots` as `transfer.ROW`s, children first, and the row of each root."""
        positions = np.array(roots, np.int64)
        rows = np.zeros(self.run(transfer.list_nodes, positions), transfer.ROW)
        transfer.write_rows(self.tables, rows, positions)
        return rows, positions.tolist()

    def load(self, rows: NDArray[Any]) -> NDArray[np.int64]:
        """The node for each row."""
        made = np.empty(len(rows), np.int64)
        self.run(transfer.read_rows, rows, made)
        return made

    def _has_time_to_rebuild(self) -> bool:
        """Growing and collecting cannot be halted, and take seconds in a store of gigabytes."""
        seconds = self.tables.capacity * _SECONDS_TO_REBUILD
        return seconds < _BRIEF or resources.time_allows(seconds)

    def _resize(self, capacity: int) -> None:
        store = self.tables
        # Each line leaves the tables valid, whenever Ctrl-C comes.
        store.nodes = extended(store.nodes, capacity)
        store.visited = np.empty(capacity, np.int32)
        store.slots = extended(store.slots, 2 * capacity)
        nodes.index_nodes(store, capacity)

    def _grow_caches(self) -> None:
        size = 4 * self.tables.cache_size
        if size <= _MAX_CAPACITY and resources.memory_allows(size * _CACHE_BYTES):
            self._resize_caches(size)
        else:
            self.tables.patience *= 4

    def _resize_caches(self, size: int) -> None:
        self.tables.node_results = np.zeros(size, tables.NODE_RESULT)
        self.tables.number_results = np.zeros(size, tables.NUMBER_RESULT)
        self.tables.cache_size = size
        self.tables.patience = _PATIENCE * size

    def with_stack(self, function: Callable[[], T]) -> T:
        """Call `function` on a stack that is deep enough for this store's kernels. Each operation
        does so by itself, but many are faster when they share the cost of one call."""
        if resources.stack_holds(self.bits):
            return function()
        future = resources.start_on_deep_stack(function)
        try:
            return future.result()
        except KeyboardInterrupt:
            self.tables.halted = True
            future.exception()
            self.tables.halted = False
            raise


def extended(array: NDArray[Any], length: int) -> NDArray[Any]:
    """A copy, filled up with zeros. Bytes are copied, since a node's fields overlap."""
    longer = np.zeros(length, array.dtype)
    longer.view(np.uint8)[: array.nbytes] = array.view(np.uint8)
    return longer
