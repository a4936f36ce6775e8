"""The layout of the node store and its two caches.

A node is a leaf, which holds a number, or a decision on the bit at `level`. Invariants:

- a node's children lie at greater levels, and leaves at the greatest;
- no two nodes have equal fields, and no two leaves have the same `leaf_key`;
- in a diagram, `low != high`. Scopes and plans are made of the same nodes, without that rule;
- `mark` is 0 between kernels.
"""

import numpy as np

from ddplan.add.kernels.jit import inline
from ddplan.add.kernels.structs import Struct, array, integer, setting

LEAF = 2**31 - 1
"""The level of every leaf."""
ZERO, ONE = 0, 1
"""The numbers of the two leaves that always exist."""
NONE = -1

NODE = np.dtype(
    {
        "names": ["level", "mark", "low", "high", "value"],
        "formats": ["i4", "i4", "i4", "i4", "f8"],
        "offsets": [0, 4, 8, 12, 8],  # A leaf's value takes the place of the children.
    },
    align=True,
)
_KEY = [("first", "i4"), ("second", "i4"), ("third", "i4")]
NODE_RESULT = np.dtype([*_KEY, ("result", "i4")], align=True)
NUMBER_RESULT = np.dtype([*_KEY, ("result", "f8")], align=True)


class Tables(Struct):
    nodes = array(NODE)
    capacity = integer()  # A power of two.
    used = integer()  # Nodes in use, garbage included.
    fresh = integer()  # No node from this one on has been used.
    recycled = integer()  # The first free node below `fresh`; they chain through `low`.

    slots = array(np.uint32)  # The unique table, twice `capacity` long.
    visited = array(np.int32)  # The nodes of the latest traversal.

    node_results = array(NODE_RESULT)  # Both caches are direct-mapped. No key is all zeros.
    number_results = array(NUMBER_RESULT)
    cache_size = setting()  # A power of two.
    patience = integer()  # Results that one operation may compute before the caches must grow.
    work = integer()  # Results computed so far.
    work_limit = integer()  # Of the current operation.
    budget = integer()  # The most that `work` may reach.
    halted = integer()  # Set from another thread to stop a kernel.


class StoreFullError(Exception):
    """A kernel needs more nodes."""


class CacheFullError(Exception):
    """An operation is too large for the caches, and would go on recomputing what they drop."""


class OverBudgetError(Exception):
    """The work that `Manager.budget` allowed is spent. Every existing diagram is intact."""


class HaltedError(Exception):
    """`Manager.halt` stopped an operation. Every existing diagram is intact."""


@inline
def scramble(first: int, second: int, third: int) -> int:
    """32 well-mixed bits."""
    mixed = (
        np.uint64(first) * np.uint64(0x9E3779B97F4A7C15)
        + np.uint64(second) * np.uint64(0xC2B2AE3D27D4EB4F)
        + np.uint64(third) * np.uint64(0xD6E8FEB86659FD93)
    )
    return np.int64(mixed >> np.uint64(32))  # type: ignore[return-value]


@inline
def cache_line(store: Tables, first: int, second: int, third: int) -> int:
    line: int = scramble(first, second, third) & (store.cache_size - 1)
    return line


@inline
def holds(entry: np.record, first: int, second: int, third: int) -> bool:
    return bool(entry.first == first and entry.second == second and entry.third == third)


@inline
def claim(store: Tables, entry: np.record, first: int, second: int, third: int) -> None:
    """Give a cache entry a new key. Every long computation passes here, so it can stop here."""
    store.work += 1
    if store.halted:
        raise HaltedError
    if store.work > store.work_limit:
        raise CacheFullError
    entry.first, entry.second, entry.third = first, second, third


@inline
def begin_operation(store: Tables) -> None:
    store.work_limit = min(store.work + store.patience, store.budget)
