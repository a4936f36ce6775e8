"""Between diagrams and sparse tables, in time that follows the entries and not the assignments."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ddplan.add.kernels import sparse
from ddplan.add.kernels.sparse import ANY
from ddplan.add.kernels.tables import NONE
from ddplan.add.layout import Encoding, by_level

if TYPE_CHECKING:
    from ddplan.add.diagram import Diagram, Operand
    from ddplan.add.manager import Manager

_RUNS_AT_ONCE = 4096
"""Garbage is collected only between kernels, and laying runs over each other makes much of it."""


class TooManyEntriesError(ValueError):
    """A diagram has more non-zero entries than the caller will take."""


def from_entries(
    manager: Manager,
    encodings: list[Encoding],
    codes: ArrayLike,
    values: ArrayLike,
    cases: Mapping[int, Operand],
    default: Operand,
) -> Diagram:
    order = by_level(encodings)
    columns = _columns([encodings[axis] for axis in order], ())
    numbers = np.asarray(values, np.float64)
    listed = np.asarray(codes, np.int64).reshape(len(numbers), len(order))[:, order]
    if ((listed < ANY) | (listed > columns["last"])).any():
        raise ValueError("a code must be the position of one of its variable's values, or ANY")
    held = {position: manager.lift(case) for position, case in cases.items()}
    if not len(numbers):
        return manager.lift(default)
    entries = np.zeros(len(numbers), sparse.ENTRY)
    entries["value"], entries["case"] = numbers, NONE
    entries["case"][list(held)] = [case.node for case in held.values()]

    is_any = listed == ANY
    starts_run = np.append(True, (is_any[1:] != is_any[:-1]).any(axis=1))
    ranks = np.lexsort((*listed.T[::-1], starts_run.cumsum()))
    bounds = np.append(np.flatnonzero(starts_run), len(numbers))
    runs = columns, np.ascontiguousarray(listed[ranks]), entries[ranks], bounds
    unset = manager.compute(sparse.make_unset)

    def laid(first: int, end: int) -> Diagram:
        if end - first <= _RUNS_AT_ONCE:
            return manager.compute(sparse.read_runs, *runs, first, end, unset.node)
        return over(laid(first, (first + end) // 2), laid((first + end) // 2, end))

    def over(lower: Diagram, upper: Diagram) -> Diagram:
        return manager.compute(sparse.overlay, lower.node, upper.node, unset.node)

    try:
        return over(manager.lift(default), laid(0, len(bounds) - 1))
    finally:
        del laid  # It refers to itself, and that cycle would keep the manager alive.


def to_entries(
    f: Diagram, encodings: list[Encoding], wild: Collection[Encoding], limit: int
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    order = by_level(encodings)
    columns = _columns([encodings[axis] for axis in order], wild)

    def walk(room: int) -> tuple[int, NDArray[np.int64], NDArray[np.float64]]:
        codes, values = np.zeros((room + 1, len(order)), np.int64), np.empty(room)
        arguments = columns, codes, values, f.node, 0, 0, 0, limit
        return f.manager.store.run(sparse.write_entries, *arguments), codes[:room], values

    if (count := walk(0)[0]) > limit:
        raise TooManyEntriesError(f"the diagram has more than {limit:,} non-zero entries")
    _, codes, values = walk(count)
    return codes[:, np.argsort(order)], values


def _columns(encodings: list[Encoding], wild: Collection[Encoding]) -> NDArray[Any]:
    fields = [(e.level, len(e.bits), len(e.values) - 1, e in wild) for e in encodings]
    return np.array(fields, sparse.COLUMN)
