"""Finding the best alpha vector, and the best point of the sawtooth, at a belief.

Each block has a *shelf* of vectors and one of points, in order of their serial numbers. A shelf is
a row of *panels*: 16 items in float32, laid out by state and then item, so that one instruction
takes a state of a belief, dense or sparse, to all 16. That only chooses an item. The bound itself
is then computed from that item in float64, so it is true whichever was chosen.
"""

from typing import Any

import numpy as np

from ddplan.add.kernels.jit import Floats, Integers, inline, kernel
from ddplan.add.kernels.structs import Struct, array
from ddplan.model.arrays.beliefs.kernels.beliefs import Table, expectation, held
from ddplan.model.arrays.beliefs.kernels.lanes import (
    DOUBLE_LANES,
    SINGLE_LANES,
    doubles_at,
    exceeds,
    filled,
    greater,
    indices_at,
    load,
    multiply_add,
    plus,
    reader,
    singles_at,
    store,
    times,
)
from ddplan.model.belief_space import Estimates

ITEM = np.dtype(
    [
        ("serial", "i8"),
        ("source", "i8"),  # The address of a vector's float64 values, or a point's belief.
        ("value", "f8"),  # The rest is for points.
        ("gain", "f8"),  # How far it lies under the corners.
        ("low_signature", "i8"),
        ("high_signature", "i8"),
    ]
)
SHELF = np.dtype(
    [
        ("is_ready", "i8"),
        ("size", "i8"),  # Of the block.
        ("count", "i8"),
        ("scale", "f8"),  # Brings values into the range of float32.
        ("items", "i8"),  # Addresses, from here on.
        ("panels", "i8"),
        ("gains", "i8"),  # For points: each one's, scaled, in float32;
        ("bounds", "i8"),  # float64 panels of the corners, then each action's bound;
        ("bound_count", "i8"),
        ("at_belief", "i8"),  # and scratch for their values at one belief.
    ]
)
items_at = reader(ITEM)
_LEAST_CHANCE = 1e-30  # Keeps float32 off zero, and off the slow numbers near it.
_NEARLY = 1e-5
_STATES_BETWEEN_TESTS = 8


class UnreadyError(Exception):
    """The caller must prepare the shelf of the block `table.missing`, and repeat the call."""


class Shelves(Struct):
    by_block = array(SHELF)


@inline
def _shelf_for(table: Table, shelves: Shelves, belief: int) -> np.record:
    shelf = shelves.by_block[table.beliefs[belief].block]
    if not shelf.is_ready:
        table.missing = table.beliefs[belief].block
        raise UnreadyError
    return shelf


@inline
def _first_from(shelf: np.record, serial: int) -> int:
    """The position of the first item whose serial number is at least this."""
    items, low, high = items_at(shelf.items), 0, shelf.count
    if high == 0 or items[high - 1].serial < serial:
        return int(high)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if items[middle].serial < serial else (low, middle)
    return low


@inline
def _column(shelf: np.record, position: int) -> Any:
    """An item's number for state s is at `SINGLE_LANES * s` here."""
    lane = position % SINGLE_LANES
    return singles_at(shelf.panels + 4 * ((position - lane) * shelf.size + lane))


@inline
def _lanes_between(first: int, end: int, start: int) -> int:
    """The bits of the items from `first` to before `end`, in the panel that begins at `start`."""
    return (1 << min(end - start, SINGLE_LANES)) - (1 << max(first - start, 0))


@inline
def _weighted_sums(panel: Any, lanes: int, weights: Any, belief: np.record, zero: Any) -> Any:
    """Four running sums hide the latency of each."""
    positions, count = indices_at(belief.positions), belief.count
    a = b = c = d = filled(zero)
    for i in range(0, count - 3, 4):
        a = multiply_add(filled(weights[i]), load(panel, lanes * positions[i]), a)
        b = multiply_add(filled(weights[i + 1]), load(panel, lanes * positions[i + 1]), b)
        c = multiply_add(filled(weights[i + 2]), load(panel, lanes * positions[i + 2]), c)
        d = multiply_add(filled(weights[i + 3]), load(panel, lanes * positions[i + 3]), d)
    for i in range(count - count % 4, count):
        a = multiply_add(filled(weights[i]), load(panel, lanes * positions[i]), a)
    return plus(plus(a, b), plus(c, d))


@kernel
def add_vector(table: Table, shelves: Shelves, block: int, serial: int, values: int) -> None:
    shelf = shelves.by_block[block]
    item, column = items_at(shelf.items)[shelf.count], _column(shelf, shelf.count)
    item.serial, item.source = serial, values
    for state in range(shelf.size):
        column[SINGLE_LANES * state] = doubles_at(values)[state] * shelf.scale
    shelf.count += 1
    table.cycles += 4 * shelf.size


@inline
def _choose_vector(
    table: Table, shelf: np.record, belief: np.record, first: int, known: float
) -> int:
    """The position of the best from `first` on, or -1 if none comes near `known`."""
    for entry in range(belief.count):
        chance = doubles_at(belief.chances)[entry]
        table.weights[entry] = chance if chance > _LEAST_CHANCE else 0.0
    best, chosen = np.float32((known - _NEARLY * abs(known)) * shelf.scale), -1
    # Of equals the newest is taken, so that the older can be pruned.
    for panel in range((shelf.count - 1) // SINGLE_LANES, first // SINGLE_LANES - 1, -1):
        start = panel * SINGLE_LANES
        zero = np.float32(0)
        scores = _weighted_sums(_column(shelf, start), SINGLE_LANES, table.weights, belief, zero)
        table.cycles += 10 + 2 * belief.count
        better = exceeds(scores, filled(best)) & _lanes_between(first, shelf.count, start)
        if better:
            store(table.scores, 0, scores)
            for lane in range(SINGLE_LANES - 1, -1, -1):
                if better >> lane & 1 and table.scores[lane] > best:
                    best, chosen = table.scores[lane], start + lane
    return chosen


@kernel
def refresh_lower(
    table: Table, shelves: Shelves, estimates: Estimates, rows: Integers, weights: Floats
) -> float:
    total = 0.0
    for index in range(len(rows)):
        estimate = estimates[rows[index]]
        shelf = _shelf_for(table, shelves, estimate.belief)
        items, chosen = items_at(shelf.items), _first_from(shelf, estimate.vectors_seen)
        if chosen < shelf.count:
            belief = held(table, estimate.belief)
            # A backup's vector is the only unseen one at its own belief. So it is always tried in
            # float64 there, and the search converges to any precision.
            if chosen < shelf.count - 1:
                chosen = _choose_vector(table, shelf, belief, chosen, estimate.lower)
            if chosen >= 0:
                value = expectation(table, estimate.belief, items[chosen].source)
                if value >= estimate.lower:
                    estimate.lower, estimate.vector = value, items[chosen].serial
            estimate.vectors_seen = items[shelf.count - 1].serial + 1
        total += weights[index] * estimate.lower
    return total


@kernel
def evaluate_bounds(table: Table, shelves: Shelves, number: int, count: int) -> None:
    """Put the first `count` of the shelf's `bounds`, at a belief, in its `at_belief`."""
    shelf, belief = _shelf_for(table, shelves, number), held(table, number)
    for start in range(0, count, DOUBLE_LANES):
        panel = doubles_at(shelf.bounds + 8 * start * shelf.size)
        values = _weighted_sums(panel, DOUBLE_LANES, doubles_at(belief.chances), belief, 0.0)
        store(doubles_at(shelf.at_belief), start, values)
        table.cycles += 10 + 2 * belief.count


@kernel
def weigh_points(table: Table, shelves: Shelves, block: int, first: int) -> None:
    """Compute the gains of the points from `first` on."""
    shelf = shelves.by_block[block]
    for position in range(first, shelf.count):
        point = items_at(shelf.items)[position]
        evaluate_bounds(table, shelves, point.source, 1)
        point.gain = max(doubles_at(shelf.at_belief)[0] - point.value, 0.0)
        singles_at(shelf.gains)[position] = point.gain * shelf.scale


@kernel
def add_point(table: Table, shelves: Shelves, serial: int, number: int, value: float) -> None:
    """The belief has been kept."""
    belief = table.beliefs[number]
    shelf = shelves.by_block[belief.block]
    point, column = items_at(shelf.items)[shelf.count], _column(shelf, shelf.count)
    point.serial, point.source, point.value = serial, number, value
    point.low_signature, point.high_signature = belief.low_signature, belief.high_signature
    for state in range(shelf.size if belief.count < shelf.size else 0):
        column[SINGLE_LANES * state] = 0.0
    for entry in range(belief.count):
        chance = max(doubles_at(belief.chances)[entry], _LEAST_CHANCE)
        column[SINGLE_LANES * indices_at(belief.positions)[entry]] = chance
    shelf.count += 1
    weigh_points(table, shelves, belief.block, shelf.count - 1)


@kernel
def discard_point(shelves: Shelves, block: int, serial: int) -> None:
    shelf = shelves.by_block[block]
    position = _first_from(shelf, serial)
    point = items_at(shelf.items)[position]
    point.value, point.gain, singles_at(shelf.gains)[position] = np.inf, 0.0, 0.0


@inline
def _share(table: Table, belief: np.record, point: np.record) -> float:
    """The greatest c for which belief − c × point is nowhere negative."""
    ours, theirs = indices_at(belief.positions), indices_at(point.positions)
    share, entry = np.inf, 0
    for other in range(point.count):
        while entry < belief.count and ours[entry] < theirs[other]:
            entry += 1
        if entry == belief.count or ours[entry] != theirs[other]:
            share = 0.0
            break
        share = min(share, doubles_at(belief.chances)[entry] / doubles_at(point.chances)[other])
    table.cycles += 5 * entry
    return share


@inline
def _interpolate(table: Table, estimate: np.record, point: np.record) -> None:
    share = _share(table, table.beliefs[estimate.belief], table.beliefs[point.source])
    value = estimate.corner - share * point.gain
    if value < estimate.upper:
        estimate.upper, estimate.point = value, -1


@inline
def _may_lie_within(shelf: np.record, start: int, lanes: int, belief: np.record) -> int:
    """Those of the points in these lanes whose signatures do."""
    inside = 0
    for lane in range(SINGLE_LANES):
        point = items_at(shelf.items)[start + lane]
        outside = point.low_signature & ~belief.low_signature
        outside |= point.high_signature & ~belief.high_signature
        inside |= (outside == 0) << lane
    return lanes & inside


@inline
def _sawtooth(table: Table, shelf: np.record, estimate: np.record, first: int) -> None:
    """A belief that contains a share of a point gains that share of the point's gain. The share is
    1 / max(point / belief), so a panel is dropped once that maximum is too great in every lane."""
    belief = held(table, estimate.belief)
    positions, inverses = indices_at(belief.positions), table.weights
    is_dense = belief.count == shelf.size
    for entry in range(belief.count):
        chance = max(doubles_at(belief.chances)[entry], _LEAST_CHANCE)
        inverses[entry] = np.float32(1) / np.float32(chance)
    to_beat = np.float32(max(estimate.corner - estimate.upper, 0.0) * shelf.scale)
    chosen = -1
    # The newest points tend to be the lowest, and a low bound rejects the others sooner.
    for panel in range((shelf.count - 1) // SINGLE_LANES, first // SINGLE_LANES - 1, -1):
        start = panel * SINGLE_LANES
        gains, points = load(singles_at(shelf.gains), start), _column(shelf, start)
        alive = exceeds(gains, filled(to_beat)) & _lanes_between(first, shelf.count, start)
        if alive and not is_dense:
            alive = _may_lie_within(shelf, start, alive, belief)
        ratios, entry = filled(np.float32(0)), 0
        while alive and entry < belief.count:
            for each in range(entry, min(entry + _STATES_BETWEEN_TESTS, belief.count)):
                chances = load(points, SINGLE_LANES * positions[each])
                ratios = greater(times(chances, filled(inverses[each])), ratios)
            alive &= exceeds(gains, times(ratios, filled(to_beat)))
            entry += _STATES_BETWEEN_TESTS
        table.cycles += 30 + 2 * entry
        store(table.scores, 0, ratios)
        for lane in range(SINGLE_LANES if alive else 0):
            point, gain = items_at(shelf.items)[start + lane], singles_at(shelf.gains)[start + lane]
            is_better = alive >> lane & 1 and gain > to_beat * table.scores[lane]
            if not is_better or point.serial == estimate.point:
                continue
            if is_dense:
                chosen, to_beat = start + lane, gain / table.scores[lane]
            else:  # The point may yet have mass in a state that the belief does not list.
                _interpolate(table, estimate, point)
                to_beat = np.float32(max(estimate.corner - estimate.upper, 0.0) * shelf.scale)
    if chosen >= 0:
        _interpolate(table, estimate, items_at(shelf.items)[chosen])


@kernel
def refresh_upper(
    table: Table, shelves: Shelves, estimates: Estimates, rows: Integers, weights: Floats
) -> float:
    total = 0.0
    for index in range(len(rows)):
        estimate = estimates[rows[index]]
        shelf = _shelf_for(table, shelves, estimate.belief)
        # Only the corners, being linear, bound the mean of the beliefs that a lump stands for.
        is_lump = table.beliefs[estimate.belief].is_lump
        if np.isnan(estimate.corner):
            evaluate_bounds(table, shelves, estimate.belief, 1 if is_lump else shelf.bound_count)
            values = doubles_at(shelf.at_belief)
            best = values[0 if is_lump else 1]
            for bound in range(2, 0 if is_lump else shelf.bound_count):
                best = max(best, values[bound])
            if best < estimate.upper:
                estimate.upper, estimate.point = best, -1
            estimate.corner = values[0]
        first = _first_from(shelf, estimate.points_seen)
        if first < shelf.count and not is_lump:
            _sawtooth(table, shelf, estimate, first)
            estimate.points_seen = items_at(shelf.items)[shelf.count - 1].serial + 1
        total += weights[index] * estimate.upper
    return total


@kernel
def retain(shelves: Shelves, blocks: Integers, is_kept: Integers) -> None:
    """Close up these shelves. `is_kept` is by serial number."""
    for block in blocks:
        shelf, count = shelves.by_block[block], 0
        items, gains = items_at(shelf.items), singles_at(shelf.gains)
        for position in range(shelf.count):
            if not is_kept[items[position].serial]:
                continue
            if position > count:
                items[count], gains[count] = items[position], gains[position]
                source, target = _column(shelf, position), _column(shelf, count)
                for state in range(shelf.size):
                    target[SINGLE_LANES * state] = source[SINGLE_LANES * state]
            count += 1
        shelf.count = count
