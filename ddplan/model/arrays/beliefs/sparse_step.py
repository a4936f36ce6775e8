"""The step as compressed rows, for models whose states have few successors and observations."""

import functools
from collections.abc import Sequence

import numpy as np

from ddplan.add import Manager
from ddplan.add.kernels.jit import Floats, Integers
from ddplan.add.kernels.structs import address_of
from ddplan.model.arrays.beliefs.closure import ListedBlocks, closed_labels, renumbered
from ddplan.model.arrays.beliefs.kernels import sparse as kernels
from ddplan.model.arrays.beliefs.kernels.table import ROW, Table
from ddplan.model.arrays.operator import WORK_OF_A_BACKUP, reserve
from ddplan.model.arrays.rows import Rows

_WORK_OF_AN_ENTRY = 0.15
_WORK_OF_A_BOUND = 0.02
"""In the informed bound, for each entry and action."""
_WORK_AT_ONCE = 1 << 20


class SparseStep:
    """Implements `step.JointStep`."""

    def __init__(
        self,
        manager: Manager,
        rows: Rows,
        shown: Integers,
        first_supports: Sequence[Integers],
        finds_blocks: bool,
    ) -> None:
        """`shown` numbers the values of the observed variables in each state."""
        self._manager = manager
        self._joint = joint = kernels.Joint()
        joint.state_count, joint.action_count = len(shown), len(rows.options) // len(shown)
        joint.row_of = np.ascontiguousarray(rows.options["row"].reshape(len(shown), -1).T)
        joint.starts, joint.targets = rows.row_starts, rows.successors
        joint.chances = rows.probabilities
        reserve(32 * len(rows.successors))
        sights = shown[rows.successors]
        if len(rows.sights):
            sights += rows.sights * (np.int64(shown.max()) + 1)
        joint.sights = renumbered(sights).astype(np.int32)
        self._sight_count = count = int(joint.sights.max()) + 1
        joint.by_sight, joint.met = np.zeros(count, np.int64), np.zeros(count, np.int32)
        joint.rows = np.zeros(count, ROW)

        labels = closed_labels(manager, joint, first_supports) if finds_blocks else shown
        self.blocks = blocks = ListedBlocks(labels, first_supports)
        joint.places, joint.by_block = blocks.places, np.zeros(len(blocks.sizes), np.int64)

    def serve(self, table: Table) -> None:
        joint = self._joint
        joint.table, joint.narrow = table, self._narrow
        table.spread = functools.partial(kernels.spread, joint)
        table.regress = functools.partial(kernels.regress, joint)

    def _narrow(self, width: int) -> int:
        rows = self._joint.rows[: self._joint.met_count]
        masses, is_listed = np.empty(len(rows)), np.zeros(len(rows), bool)
        kernels.weigh_rows(rows, masses)
        is_listed[masses.argpartition(-width)[-width:]] = True
        rows = rows[: kernels.lump_rows(self._joint, rows, is_listed)]
        rows[:] = rows[np.argsort(rows["is_lump"], kind="stable")]
        return len(rows)

    def inform(self, bounds: Sequence[Floats]) -> list[Floats]:
        joint, work = self._joint, self.informed_work()
        reserve(8 * len(bounds) * (2 * joint.state_count + self._sight_count))
        stacked, sums = np.stack(bounds, 1), np.empty((self._sight_count, len(bounds)))
        by_row = np.empty(len(joint.starts) - 1)
        length = max(int(len(by_row) * _WORK_AT_ONCE / work), 1)
        for first in range(0, len(by_row), length):
            part = by_row[first : first + length]
            self._manager.checkpoint(work * len(part) / len(by_row))
            kernels.inform(joint, address_of(stacked), address_of(sums), first, part)
        return list(by_row[joint.row_of])

    def informed_work(self) -> float:
        joint = self._joint
        by_entry = _WORK_OF_AN_ENTRY + _WORK_OF_A_BOUND * joint.action_count
        return float(len(joint.targets) * by_entry + WORK_OF_A_BACKUP * (joint.action_count + 1))
