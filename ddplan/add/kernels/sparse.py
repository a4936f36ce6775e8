"""Diagrams from and to lists of entries.

An entry has a code, or ANY, in each *column*; the columns are variables, in ascending order of
level. A *run* is a stretch of entries that have ANY in the same columns, sorted by their codes.
While a diagram is being read, `unset` stands where no entry has said anything yet. It is a node
below every bit that is not a leaf, so no number can be mistaken for it.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add.kernels.jit import Floats, IntegerRows, Integers, kernel, records
from ddplan.add.kernels.nodes import cell, decision, leaf, split
from ddplan.add.kernels.pointwise import FIRST_UNUSED_OPERATOR, branch
from ddplan.add.kernels.tables import (
    LEAF,
    NONE,
    ONE,
    ZERO,
    Tables,
    begin_operation,
    cache_line,
    claim,
    holds,
)

ANY = -1
_OVERLAY = FIRST_UNUSED_OPERATOR - 2

COLUMN = np.dtype(
    [
        ("level", "i8"),
        ("bits", "i8"),
        ("last", "i8"),  # The greatest code.
        ("target", "i8"),  # In writing: the column of the output that this one is part of,
        ("stride", "i8"),  # what its code counts for there,
        ("may_be_any", "i8"),
        ("code", "i8"),  # and its code on the path being walked.
    ]
)
Columns = Annotated[NDArray[Any], records(COLUMN)]
ENTRY = np.dtype(
    [
        ("value", "f8"),
        ("case", "i8"),  # A diagram that takes the place of `value`, or NONE.
        ("code", "i8"),  # Scratch: the entry's code in the column that is being read,
        ("made", "i8"),  # and the diagram under that code.
    ]
)
Entries = Annotated[NDArray[Any], records(ENTRY)]


@kernel
def make_unset(store: Tables) -> int:
    return cell(store, LEAF - 1, ZERO, ONE)


@kernel
def overlay(store: Tables, under: int, over: int, unset: int) -> int:
    """`over` where it is set, and `under` elsewhere."""
    if over == unset:
        return under
    if under == unset or store.nodes[over].level == LEAF:
        return over
    entry = store.node_results[cache_line(store, under, over, _OVERLAY)]
    if holds(entry, under, over, _OVERLAY):
        return int(entry.result)
    level = min(store.nodes[under].level, store.nodes[over].level)
    under_low, under_high = split(store, under, level)
    over_low, over_high = split(store, over, level)
    low = overlay(store, under_low, over_low, unset)
    result = decision(store, level, low, overlay(store, under_high, over_high, unset))
    claim(store, entry, under, over, _OVERLAY)
    entry.result = result
    return result


@kernel
def _choose(
    store: Tables,
    entries: Entries,
    start: int,
    stop: int,
    level: int,
    bits: int,
    code: int,
    last: int,
    at_last: int,
    unset: int,
) -> int:
    """Choose among what these entries `made`, from `code` on, by the `bits` bits at `level`."""
    if code >= last:
        return at_last
    if start == stop:
        return unset
    if bits == 0:
        return int(entries[start].made)
    upper, cut = code + (1 << (bits - 1)), start
    while cut < stop and entries[cut].code < upper:
        cut += 1
    low = _choose(store, entries, start, cut, level + 1, bits - 1, code, last, at_last, unset)
    high = _choose(store, entries, cut, stop, level + 1, bits - 1, upper, last, at_last, unset)
    begin_operation(store)
    return branch(store, level, low, high)


@kernel
def _read_run(
    store: Tables,
    columns: Columns,
    codes: IntegerRows,
    entries: Entries,
    start: int,
    stop: int,
    column: int,
    unset: int,
) -> int:
    """The diagram of entries of a run that agree before `column`. The last of equals wins."""
    while column < len(columns) and (codes[start, column] == ANY or columns[column].bits == 0):
        column += 1
    if column == len(columns):
        final = entries[stop - 1]
        return leaf(store, final.value) if final.case == NONE else int(final.case)
    first, made = start, unset
    for end in range(start + 1, stop + 1):
        if end == stop or codes[end, column] != codes[first, column]:
            made = _read_run(store, columns, codes, entries, first, end, column + 1, unset)
            for position in range(first, end):
                entries[position].code, entries[position].made = codes[first, column], made
            first = end
    read = columns[column]
    at_last = made if codes[stop - 1, column] == read.last else unset
    return _choose(store, entries, start, stop, read.level, read.bits, 0, read.last, at_last, unset)


@kernel
def read_runs(
    store: Tables,
    columns: Columns,
    codes: IntegerRows,
    entries: Entries,
    bounds: Integers,
    first: int,
    end: int,
    background: int,
    unset: int,
) -> int:
    """Lay the runs from `first` to before `end` over `background`. Run i starts at `bounds[i]`."""
    if end - first == 1:
        start, stop = bounds[first], bounds[end]
        if store.nodes[background].level == LEAF:  # A number can fill the gaps as they are found.
            return _read_run(store, columns, codes, entries, start, stop, 0, background)
        run = _read_run(store, columns, codes, entries, start, stop, 0, unset)
        return overlay(store, background, run, unset)
    middle = (first + end) // 2
    under = read_runs(store, columns, codes, entries, bounds, first, middle, background, unset)
    over = read_runs(store, columns, codes, entries, bounds, middle, end, unset, unset)
    begin_operation(store)
    return overlay(store, under, over, unset)


@kernel
def write_entries(
    store: Tables,
    columns: Columns,
    codes: IntegerRows,
    values: Floats,
    f: int,
    column: int,
    bit: int,
    count: int,
    limit: int,
) -> int:
    """Add the non-zero entries of `f` to the `count` so far, and stop counting past `limit`. Those
    that fit are written to `values`, and to `codes`, which begins as zeros."""
    if f == ZERO or count > limit:
        return count
    if column == len(columns):
        if count < len(values):
            values[count] = store.nodes[f].value
            for each in range(len(columns)):
                part = columns[each]
                codes[count, part.target] += part.code * part.stride
        return count + 1
    read = columns[column]
    code = read.code
    is_skipped = bit == 0 and read.may_be_any and store.nodes[f].level >= read.level + read.bits
    if is_skipped or bit == read.bits:
        read.code = ANY if is_skipped else code
        top = int(np.int64(0))
        count = write_entries(store, columns, codes, values, f, column + 1, top, count, limit)
    else:
        low, high = split(store, f, read.level + bit)
        below = bit + 1
        count = write_entries(store, columns, codes, values, low, column, below, count, limit)
        read.code = code + (1 << (read.bits - below))
        if read.code <= read.last:
            count = write_entries(store, columns, codes, values, high, column, below, count, limit)
    read.code = code
    return count
