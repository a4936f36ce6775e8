"""Moving diagrams in and out of the store, as lists of nodes or as arrays of values."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add.kernels.jit import Floats, IntegerRows, Integers, kernel, records
from ddplan.add.kernels.nodes import children, decision, leaf, split, visit
from ddplan.add.kernels.pointwise import branch
from ddplan.add.kernels.tables import LEAF, Tables, begin_operation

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
def read_values(store: Tables, values: Floats, levels: Integers, depth: int, prefix: int) -> int:
    """The diagram of `values`, which has an entry for each setting of the bits at `levels`."""
    if depth == len(levels):
        return leaf(store, values[prefix])
    low = read_values(store, values, levels, depth + 1, 2 * prefix)
    high = read_values(store, values, levels, depth + 1, 2 * prefix + 1)
    return decision(store, levels[depth], low, high)


@kernel
def write_values(store: Tables, f: int, scope: int, values: Floats, start: int) -> int:
    """Write `f` at each assignment of `scope`, in order, from `start`. Returns where it ended."""
    summed = store.nodes[scope]
    if summed.level == LEAF:
        if summed.value == 0:
            return start
        values[start] = store.nodes[f].value
        return start + 1
    low, high = split(store, f, summed.level)
    scope_low, scope_high = children(store, scope)
    start = write_values(store, low, scope_low, values, start)
    return write_values(store, high, scope_high, values, start)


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
