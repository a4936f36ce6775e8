"""Between diagrams and sparse tables, in time that follows the entries and not the assignments."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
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
    columns = _columns([encodings[axis] for axis in order])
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
    made = manager.lift(default)
    for cut in itertools.pairwise([*range(0, len(bounds) - 1, _RUNS_AT_ONCE), len(bounds) - 1]):
        made = manager.compute(sparse.read_runs, *runs, *cut, made.node, unset.node)
    return made


def to_entries(
    f: Diagram, groups: Sequence[Sequence[Encoding]], wild: Collection[Encoding], limit: int
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    encodings = [encoding for group in groups for encoding in group]
    columns = _columns(encodings)
    columns["target"] = [target for target, group in enumerate(groups) for _ in group]
    columns["stride"] = [
        math.prod(len(later.values) for later in group[position + 1 :])
        for group in groups
        for position in range(len(group))
    ]
    columns["may_be_any"] = [encoding in wild for encoding in encodings]
    columns = columns[by_level(encodings)]

    def walk(room: int) -> tuple[int, NDArray[np.int64], NDArray[np.float64]]:
        codes, values = np.zeros((room, len(groups)), np.int64), np.empty(room)
        arguments = columns, codes, values, f.node, 0, 0, 0, limit
        return f.manager.store.run(sparse.write_entries, *arguments), codes, values

    if (count := walk(0)[0]) > limit:
        raise TooManyEntriesError(f"the diagram has more than {limit:,} non-zero entries")
    _, codes, values = walk(count)
    return np.maximum(codes, ANY, out=codes), values


def _columns(encodings: list[Encoding]) -> NDArray[Any]:
    fields = [(e.level, len(e.bits), len(e.values) - 1, 0, 0, 0, 0) for e in encodings]
    return np.array(fields, sparse.COLUMN)
