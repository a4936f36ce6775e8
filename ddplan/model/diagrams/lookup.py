"""Diagrams flattened for evaluation at one assignment after another, as a simulator does."""

import copy
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram, Variable
from ddplan.add.kernels.jit import kernel, records
from ddplan.add.kernels.tables import LEAF

OUTCOME = np.dtype([("weight", "f8"), ("code", "i4"), ("alias", "i4"), ("count", "i8")])
"""A number, in `weight`; or one of a run of `count` that make a distribution. To draw from that,
pick one of them evenly, and take its `code` with the chance `weight` and otherwise its `alias`."""
Outcomes = Annotated[NDArray[Any], records(OUTCOME)]
Place = tuple[int, Sequence[int] | None]
"""Where an assignment holds a variable: its slot, and the variable's code for each one there."""


class Lookups:
    """A lookup is a pointer. One that is not negative is a test: `jumps` holds there a slot of the
    assignment, and after it the next pointer for each code in that slot. A negative one is the
    complement of a position in `outcomes`. So a variable costs one step, whatever its size.
    """

    def __init__(self) -> None:
        self._jumps = [np.zeros(0, np.int64)]
        self._outcomes = [np.zeros(0, OUTCOME)]
        self._jump_count = self._outcome_count = 0

    def copy(self) -> "Lookups":
        """One that more can be added to."""
        twin = copy.copy(self)
        twin._jumps, twin._outcomes = [*self._jumps], [*self._outcomes]
        return twin

    def arrays(self) -> tuple[NDArray[np.int64], NDArray[Any]]:
        return np.concatenate(self._jumps), np.concatenate(self._outcomes)

    def add(self, f: Diagram, places: Mapping[str, Place], outcome: Variable | None = None) -> int:
        """The lookup of `f`'s value; or, if `f` is a table of `outcome`, of its distribution."""
        owners = f.manager.layout.owners
        rows = _with_last(f, outcome)
        levels = rows["level"]
        reached = np.zeros(len(rows), bool)
        reached[-1] = True
        pointers = np.zeros(len(rows), np.int64)
        blocks = []
        for owner in dict.fromkeys(
            owners[level] for level in np.unique(levels[levels < len(owners)])
        ):
            end = owner.level + len(owner.bits)
            tests = np.flatnonzero(reached & (owner.level <= levels) & (levels < end))
            targets = tests[:, None]
            for level in range(owner.level, end):
                targets = _children(rows, targets, level).reshape(len(tests), -1)
            slot, codes = places[owner.name]
            targets = targets[:, : len(owner.values)] if codes is None else targets[:, codes]
            reached[targets] = True
            width = targets.shape[1] + 1
            pointers[tests] = self._jump_count + width * np.arange(len(tests))
            self._jump_count += width * len(tests)
            blocks.append((slot, targets))
        ends = np.flatnonzero(reached & (levels >= len(owners)))
        pointers[ends] = ~self._add_outcomes(rows, ends, outcome, len(owners))
        self._jumps += [np.insert(pointers[to], 0, slot, axis=1).ravel() for slot, to in blocks]
        return int(pointers[-1])

    def _add_outcomes(
        self, rows: NDArray[Any], ends: NDArray[np.intp], outcome: Variable | None, bottom: int
    ) -> NDArray[np.intp]:
        """Where the run of each of these nodes begins."""
        runs, codes, nodes = np.arange(len(ends)), np.zeros(len(ends), np.int64), ends
        for bit in range(len(outcome.encoding.bits) if outcome else 0):
            nodes = _children(rows, nodes, bottom + bit).ravel()
            runs, codes = runs.repeat(2), 2 * codes.repeat(2)
            codes[1::2] += 1
            possible = (rows["level"][nodes] != LEAF) | (rows["value"][nodes] > 0)
            runs, codes, nodes = runs[possible], codes[possible], nodes[possible]
        real = codes < (outcome.size if outcome else 1)
        runs, outcomes = runs[real], np.zeros(np.count_nonzero(real), OUTCOME)
        outcomes["weight"], outcomes["code"] = rows["value"][nodes[real]], codes[real]
        outcomes["alias"], outcomes["count"] = outcomes["code"], np.bincount(runs)[runs]
        if outcome:
            _pair_off(outcomes)
        starts = self._outcome_count + runs.searchsorted(np.arange(len(ends)))
        self._outcomes.append(outcomes)
        self._outcome_count += len(outcomes)
        return starts


@kernel
def _pair_off(outcomes: Outcomes) -> None:
    """Walker's alias method: top up each outcome under the average from one over it."""
    start = 0
    while start < len(outcomes):
        end = start + outcomes[start].count
        for position in range(start, end):
            outcomes[position].weight *= end - start
        rich = start
        for position in range(start, end):
            poor = position
            while outcomes[poor].weight < 1 and poor <= position:
                while rich < end and outcomes[rich].weight < 1:
                    rich += 1
                if rich == end:  # Only rounding is left over.
                    break
                outcomes[poor].alias = outcomes[rich].code
                outcomes[rich].weight -= 1 - outcomes[poor].weight
                poor = rich
        start = end


def _with_last(f: Diagram, outcome: Variable | None) -> NDArray[Any]:
    """The nodes of `f`, with the bits of `outcome` moved to levels under all of the manager's."""
    store = f.manager.store
    rows, _ = store.export([f.node])
    if outcome is None:
        return rows
    first, levels = outcome.encoding.level, rows["level"]
    moved = (first <= levels) & (levels < first + len(outcome.encoding.bits))
    is_last = not (levels[~moved & (levels != LEAF)] > first).any()
    levels[moved] += len(f.manager.layout.owners) - first
    if is_last:
        return rows
    rebuilt = f.manager.hold(int(store.load(rows)[-1]))
    return store.export([rebuilt.node])[0]


def _children(rows: NDArray[Any], nodes: NDArray[np.intp], level: int) -> NDArray[np.intp]:
    """With a last axis for the bit at `level`, clear and set."""
    tests = rows["level"][nodes] == level
    return np.stack([np.where(tests, rows[side][nodes], nodes) for side in ("low", "high")], -1)
