"""Chains of panels: adding to one, reading one at a belief, and closing one up."""

from typing import Any

from ddplan.add.kernels.jit import inline, routine
from ddplan.add.kernels.structs import size_of
from ddplan.model.arrays.beliefs.kernels.lanes import (
    SINGLE_LANES,
    filled,
    load,
    multiply_add,
    plus,
)
from ddplan.model.arrays.beliefs.kernels.table import Panel, Table
from ddplan.model.belief_graph.pool import release, zeroed


@routine
def with_room(table: Table, newest: Panel, size: int) -> Panel:
    """The newest panel of a chain that has a free lane."""
    if newest and newest.count < SINGLE_LANES:
        return newest
    panel = Panel(zeroed(table.pool, size_of(Panel)))
    panel.numbers, panel.earlier = zeroed(table.pool, 4 * SINGLE_LANES * size), newest
    if newest:
        newest.later = panel
    return panel


@inline
def has_unseen(panel: Panel, seen: int) -> bool:
    """`seen` is a serial number. There may be no panel."""
    return bool(panel) and panel.count > 0 and panel.serials[panel.count - 1] > seen


@inline
def first_unseen(panel: Panel, seen: int) -> int:
    lane = 0
    while panel.serials[lane] <= seen:
        lane += 1
    return lane


@inline
def lanes_after(panel: Panel, seen: int) -> int:
    """A bit for each unseen item."""
    return int((1 << panel.count) - (1 << first_unseen(panel, seen)))


@inline
def weighted_sums(panel: Any, lanes: int, weights: Any, places: Any, count: int, zero: Any) -> Any:
    """Four running sums hide the latency of each."""
    a = b = c = d = filled(zero)
    for i in range(0, count - 3, 4):
        a = multiply_add(filled(weights[i]), load(panel, lanes * places[i]), a)
        b = multiply_add(filled(weights[i + 1]), load(panel, lanes * places[i + 1]), b)
        c = multiply_add(filled(weights[i + 2]), load(panel, lanes * places[i + 2]), c)
        d = multiply_add(filled(weights[i + 3]), load(panel, lanes * places[i + 3]), d)
    for i in range(count - count % 4, count):
        a = multiply_add(filled(weights[i]), load(panel, lanes * places[i]), a)
    return plus(plus(a, b), plus(c, d))


@routine
def closed_up(table: Table, newest: Panel, size: int) -> Panel:
    """The chain without the items that have no owner."""
    source = newest
    while source.earlier:
        source = source.earlier
    target, to = source, 0
    while source:
        for lane in range(source.count):
            if not source.owners[lane]:
                continue
            if to == SINGLE_LANES:
                target, to = target.later, 0
            if target != source or to != lane:
                _move(source, lane, target, to, size)
                table.cycles += 2 * size
            to += 1
        source = source.later
    spare, target.later, target.count = target.later, 0, to
    while spare:
        later = spare.later
        release(table.pool, spare.numbers, 4 * SINGLE_LANES * size)
        release(table.pool, spare, size_of(Panel))
        spare = later
    return target


@inline
def _move(source: Panel, lane: int, target: Panel, to: int, size: int) -> None:
    target.serials[to], target.owners[to] = source.serials[lane], source.owners[lane]
    target.gains[to], target.scaled_gains[to] = source.gains[lane], source.scaled_gains[lane]
    target.low_signatures[to] = source.low_signatures[lane]
    target.high_signatures[to] = source.high_signatures[lane]
    ours, theirs = target.numbers, source.numbers
    for state in range(size):
        ours[SINGLE_LANES * state + to] = theirs[SINGLE_LANES * state + lane]
