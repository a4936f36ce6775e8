"""Finding or making a node, and collecting the unused ones.

The unique table is open-addressed. A slot holds a node number in its low bits and the spare bits
of the node's hash above them, so that a probe rarely has to look at the wrong node. An empty slot
is 0, which is why the leaf ZERO is never entered.
"""

from typing import Any

import numpy as np

from ddplan.add.kernels.jit import Integers, inline, kernel
from ddplan.add.kernels.tables import LEAF, NONE, ONE, ZERO, StoreFullError, Tables, scramble

MERGED_BITS = 10
"""Numbers that agree once this many mantissa bits are rounded off share a leaf. Without such a
rule, rounding noise would split leaves that are equal in exact arithmetic."""
RESOLUTION = 2.0 ** (MERGED_BITS - 52)
"""The most, relatively, by which a leaf can differ from the number that it was asked to hold."""
_LARGEST_SNAPPED = 2.0**32
_NO_KEY = 2**31 - 1


@inline
def leaf_key(value: float) -> int:
    bits = np.float64(value).view(np.int64)
    return (bits + (1 << (MERGED_BITS - 1))) >> MERGED_BITS  # type: ignore[return-value]


@inline
def _leaf_hash(key: int) -> int:
    return scramble(key, key >> 29, 0)


@inline
def _enter(store: Tables, slot: int, hashed: int) -> int:
    """Take a free node and enter it at an empty slot."""
    if store.used == store.capacity:
        raise StoreFullError
    new: int = store.recycled
    if new == NONE:
        new = store.fresh
        store.fresh += 1
    else:
        store.recycled = store.nodes[new].low
    store.used += 1
    store.slots[slot] = (hashed & -store.capacity) | new
    return new


@kernel
def leaf(store: Tables, value: float) -> int:
    """The leaf for `value`. It holds the first number seen with its key, or else the integer
    that has that key, so that integer arithmetic stays exact."""
    if value != value:
        value = np.nan
    key = leaf_key(value)
    if leaf_key(abs(value)) == 0:
        return ZERO
    hashed = _leaf_hash(key)
    last = 2 * store.capacity - 1
    slot = hashed & last
    while store.slots[slot]:
        found: int = store.slots[slot] ^ (hashed & -store.capacity)
        if found < store.capacity:
            candidate = store.nodes[found]
            if candidate.level == LEAF and leaf_key(candidate.value) == key:
                return found
        slot = (slot + 1) & last
    new = _enter(store, slot, hashed)
    whole = np.rint(value)
    snaps = leaf_key(whole) == key and abs(whole) < _LARGEST_SNAPPED
    store.nodes[new].level = LEAF
    store.nodes[new].value = whole if snaps else value
    return new


@kernel
def cell(store: Tables, level: int, low: int, high: int) -> int:
    """The node with these fields, even if its children are equal."""
    hashed = scramble(level, low, high)
    last = 2 * store.capacity - 1
    slot = hashed & last
    while store.slots[slot]:
        found: int = store.slots[slot] ^ (hashed & -store.capacity)
        if found < store.capacity:
            candidate = store.nodes[found]
            if candidate.low == low and candidate.high == high and candidate.level == level:
                return found
        slot = (slot + 1) & last
    new = _enter(store, slot, hashed)
    made = store.nodes[new]
    made.level, made.low, made.high = level, low, high
    return new


@inline
def decision(store: Tables, level: int, low: int, high: int) -> int:
    return low if low == high else cell(store, level, low, high)


@inline
def children(store: Tables, f: int) -> tuple[int, int]:
    """Widened, because a kernel that passes itself an int32 is compiled a second time for it."""
    return np.int64(store.nodes[f].low), np.int64(store.nodes[f].high)  # type: ignore[return-value]


@inline
def split(store: Tables, f: int, level: int) -> tuple[int, int]:
    """`f` with the bit at `level` clear and set. No bit of `f` lies above that level."""
    return children(store, f) if store.nodes[f].level == level else (f, f)


@inline
def follow(store: Tables, f: int, settings: Any, until: int) -> int:
    """`f` with the bits above a level as `settings` has them."""
    while store.nodes[f].level < until:
        f = children(store, f)[settings[store.nodes[f].level]]
    return f


@kernel
def visit(store: Tables, f: int, count: int) -> int:
    """Append the unmarked nodes of `f` to the `count` already visited, children first, and mark
    each with its position, from 1. Returns the new count."""
    node = store.nodes[f]
    if node.mark:
        return count
    if node.level != LEAF:
        low, high = children(store, f)
        count = visit(store, high, visit(store, low, count))
    store.visited[count] = f
    node.mark = count + 1
    return count + 1


@kernel
def index_nodes(store: Tables, capacity: int) -> None:
    """Fill the unique table anew. Free nodes have the level NONE."""
    store.capacity = capacity
    last = 2 * capacity - 1
    for slot in range(last + 1):
        store.slots[slot] = 0
    for f in range(ONE, store.fresh):
        node = store.nodes[f]
        if node.level == NONE:
            continue
        if node.level == LEAF:
            hashed = _leaf_hash(leaf_key(node.value))
        else:
            hashed = scramble(node.level, node.low, node.high)
        slot = hashed & last
        while store.slots[slot]:
            slot = (slot + 1) & last
        store.slots[slot] = (hashed & -store.capacity) | f


@kernel
def sweep(store: Tables, roots: Integers) -> None:
    """Free every node that no root reaches. Live nodes keep their numbers."""
    count = visit(store, ONE, visit(store, ZERO, 0))
    for root in roots:
        count = visit(store, root, count)
    store.used = count
    while not store.nodes[store.fresh - 1].mark:
        store.fresh -= 1
    store.recycled = NONE
    for f in range(store.fresh - 1, -1, -1):
        node = store.nodes[f]
        if not node.mark:
            node.level, node.low = NONE, store.recycled
            store.recycled = f
        node.mark = 0
    index_nodes(store, store.capacity)
    for line in range(store.cache_size):
        store.node_results[line].first = store.number_results[line].first = _NO_KEY
