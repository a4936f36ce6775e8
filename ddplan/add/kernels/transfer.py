"""Moving diagrams in and out of the store, as lists of nodes or as arrays of values."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add.kernels.jit import Floats, IntegerRows, Integers, kernel, records
from ddplan.add.kernels.nodes import children, decision, leaf, split, visit
from ddplan.add.kernels.pointwise import branch
from ddplan.add.kernels.tables import LEAF, ONE, ZERO, HaltedError, Tables, begin_operation

ROW = np.dtype([("level", "i8"), ("low", "i8"), ("high", "i8"), ("value", "f8")])
"""A node outside the store. Its children are the positions of earlier rows."""
Rows = Annotated[NDArray[Any], records(ROW)]


@kernel
def list_nodes(store: Tables, roots: Integers) -> int:
    """Put the nodes of `roots` in `store.visited`, children first, and return their count."""
    count = 0
    for root in roots:
        count = visit(store, root, count)
    for position in range(count):
        store.nodes[store.visited[position]].mark = 0
    return count


@kernel
def write_rows(store: Tables, rows: Rows, roots: Integers) -> None:
    """Copy out the nodes that `list_nodes` found, and replace each root by its row."""
    for position in range(len(rows)):
        node, row = store.nodes[store.visited[position]], rows[position]
        node.mark, row.level = position, node.level
        if node.level == LEAF:
            row.value = node.value
        else:
            row.low, row.high = store.nodes[node.low].mark, store.nodes[node.high].mark
    for position in range(len(roots)):
        roots[position] = store.nodes[roots[position]].mark
    for position in range(len(rows)):
        store.nodes[store.visited[position]].mark = 0


@kernel
def read_rows(store: Tables, rows: Rows, made: Integers) -> None:
    """Make the node for each row. The rows may follow another order of levels."""
    for position in range(len(rows)):
        row = rows[position]
        begin_operation(store)
        if row.level == LEAF:
            made[position] = leaf(store, row.value)
        else:
            made[position] = branch(store, row.level, made[row.low], made[row.high])


@kernel
def _read_next(
    store: Tables, values: Floats, scope: int, care: int, fill: int, ends: Integers, at: Integers
) -> int:
    if care == ZERO:
        return fill
    if scope == ONE:
        at[0] += 1
        return leaf(store, values[at[0] - 1])
    if store.halted:
        raise HaltedError
    level = store.nodes[scope].level
    scope_low, scope_high = children(store, scope)
    care_low, care_high = split(store, care, level)
    low = high = _read_next(store, values, scope_low, care_low, fill, ends, at)
    if scope_high != ZERO:
        high = _read_next(store, values, scope_high, care_high, fill, ends, at)
    else:
        while store.nodes[high].level < ends[level]:  # Spare codes repeat the last value.
            high = children(store, high)[1]
    return decision(store, level, low, high)


@kernel
def read_values(
    store: Tables, values: Floats, scope: int, care: int, fill: float, ends: Integers, at: Integers
) -> int:
    """The inverse of `write_values`, with `fill` where `care` is zero. `ends` has, for each level,
    the one after its variable's last. `at` is scratch."""
    at[0] = 0
    return _read_next(store, values, scope, care, leaf(store, fill), ends, at)


@kernel
def write_values(store: Tables, f: int, scope: int, care: int, values: Floats, start: int) -> int:
    """Write `f` at each assignment of `scope` where `care` is not zero, in order, from `start`.
    Returns where it ended."""
    if scope == ZERO or care == ZERO:
        return start
    if scope == ONE:
        values[start] = store.nodes[f].value
        return start + 1
    level = store.nodes[scope].level
    low, high = split(store, f, level)
    scope_low, scope_high = children(store, scope)
    care_low, care_high = split(store, care, level)
    start = write_values(store, low, scope_low, care_low, values, start)
    return write_values(store, high, scope_high, care_high, values, start)


@kernel
def evaluate(
    store: Tables, f: int, columns: Integers, shifts: Integers, codes: IntegerRows, values: Floats
) -> int:
    """`f` at each row of `codes`. The bit at a level is bit `shifts[level]` of column
    `columns[level]`. Returns a level that was needed and has no column, or else LEAF."""
    for row in range(len(codes)):
        node = store.nodes[f]
        while node.level != LEAF:
            if columns[node.level] < 0:
                return int(node.level)
            is_set = (codes[row, columns[node.level]] >> shifts[node.level]) & 1
            node = store.nodes[node.high if is_set else node.low]
        values[row] = node.value
    return LEAF


@kernel
def measure_influences(rows: Rows, influences: Floats) -> None:
    """By level: the most by which a decision there moves the mean of what lies under it. Each row's
    `value` becomes that mean."""
    for position in range(len(rows)):
        row = rows[position]
        if row.level != LEAF:
            low, high = rows[row.low].value, rows[row.high].value
            row.value = (low + high) / 2
            influences[row.level] = max(influences[row.level], abs(high - low))
