"""The upper bound: a vector for each action, and sawtooth interpolation between points.

A point is a belief with its `upper`, which lies some *gain* under the corners.
"""

import numpy as np

from ddplan.add.kernels.jit import inline, kernel, routine
from ddplan.add.kernels.structs import word
from ddplan.model.arrays.beliefs.kernels.beliefs import held, keep
from ddplan.model.arrays.beliefs.kernels.lanes import (
    DOUBLE_LANES,
    SINGLE_LANES,
    doubles_at,
    exceeds,
    filled,
    greater,
    load,
    store,
    times,
)
from ddplan.model.arrays.beliefs.kernels.panels import (
    closed_up,
    has_unseen,
    lanes_after,
    weighted_sums,
    with_room,
)
from ddplan.model.arrays.beliefs.kernels.sharing import held_prefix, run_tasks
from ddplan.model.arrays.beliefs.kernels.table import (
    ListedBelief,
    Panel,
    Scratch,
    Shelf,
    Table,
    Tasks,
    beliefs_at,
)
from ddplan.model.arrays.beliefs.kernels.vectors import shelve_blind
from ddplan.model.belief_graph.pool import zeroed
from ddplan.model.belief_graph.records import Node

_LEAST_CHANCE = 1e-30  # Keeps float32 off zero, and off the slow numbers near it.
_STATES_BETWEEN_TESTS = 8


@routine
def _evaluate_bounds(scratch: Scratch, belief: ListedBelief, count: int) -> None:
    """Put in `at_belief` the corners' value, and then those of the first `count` actions."""
    shelf, chances = belief.group, belief.chances
    for start in range(0, count + 1, DOUBLE_LANES):
        panel = doubles_at(word(shelf.bounds) + 8 * start * shelf.size)
        values = weighted_sums(panel, DOUBLE_LANES, chances, belief.positions, belief.count, 0.0)
        store(scratch.at_belief, start, values)
        scratch.cycles += 10 + 2 * belief.count


@inline
def _set_gain(table: Table, panel: Panel, lane: int, gain: float) -> None:
    panel.gains[lane], panel.scaled_gains[lane] = gain, gain * table.scratch.scale


@kernel
def renew(table: Table, shelf: Shelf) -> None:
    stage, size = shelf.stage, shelf.size
    if stage.version != table.version:
        table.fill_stage(stage)
    if not shelf.bounds:
        panels = stage.bound_count // DOUBLE_LANES + 1
        shelf.bounds = zeroed(table.pool, 8 * DOUBLE_LANES * panels * size)
    bounds, members = shelf.bounds, shelf.members
    for index in range(stage.bound_count):
        values, lane = doubles_at(stage.bounds[index]), (index + 1) % DOUBLE_LANES
        first = (index + 1 - lane) * size + lane
        for state in range(size):
            value = bounds[first + DOUBLE_LANES * state] = values[members[state]]
            corner = DOUBLE_LANES * state
            bounds[corner] = max(bounds[corner], value) if index else value
    table.cycles += 4 * size * (stage.bound_count + stage.blind_count)
    panel = shelf.points
    while panel:
        for lane in range(panel.count):
            point = ListedBelief(panel.owners[lane])
            _evaluate_bounds(table.scratch, point, 0)
            _set_gain(table, panel, lane, table.scratch.at_belief[0] - point.upper)
        panel = panel.earlier
    shelve_blind(table, shelf)
    shelf.version = table.version


@kernel
def bound_actions(table: Table, node: Node) -> None:
    _evaluate_bounds(table.scratch, held(table, ListedBelief(node.belief)), table.action_count)
    for action in range(table.action_count):
        node.uppers[action] = min(node.uppers[action], table.scratch.at_belief[action + 1])


@kernel
def add_point(table: Table, belief: ListedBelief) -> None:
    keep(table, belief)
    shelf = belief.group
    panel = shelf.points = with_room(table, shelf.points, shelf.size)
    lane, numbers = panel.count, panel.numbers
    panel.serials[lane], panel.owners[lane] = belief.point, word(belief)
    _set_gain(table, panel, lane, belief.corner - belief.upper)
    panel.low_signatures[lane] = belief.low_signature
    panel.high_signatures[lane] = belief.high_signature
    for state in range(shelf.size if belief.count < shelf.size else 0):
        numbers[SINGLE_LANES * state + lane] = 0.0
    chances, positions = belief.chances, belief.positions
    for entry in range(belief.count):
        numbers[SINGLE_LANES * positions[entry] + lane] = max(chances[entry], _LEAST_CHANCE)
    panel.count += 1
    table.cycles += 100 + 3 * shelf.size


@kernel
def drop_points(table: Table, shelf: Shelf) -> None:
    panel = shelf.points
    while panel:
        for lane in range(panel.count):
            panel.owners[lane] *= ListedBelief(panel.owners[lane]).point == panel.serials[lane]
        panel = panel.earlier
    shelf.points = closed_up(table, shelf.points, shelf.size)


@inline
def _share(scratch: Scratch, belief: ListedBelief, point: ListedBelief) -> float:
    """The greatest c for which belief − c × point is nowhere negative."""
    ours, theirs, share, entry = belief.chances, point.chances, np.inf, 0
    scratch.cycles += 50 + 4 * belief.count
    for other in range(point.count):
        position = point.positions[other]
        while entry < belief.count and belief.positions[entry] < position:
            entry += 1
        if entry == belief.count or belief.positions[entry] != position:
            return 0.0
        share = min(share, ours[entry] / theirs[other])
    return share


@routine
def _interpolate(scratch: Scratch, belief: ListedBelief, panel: Panel, lane: int) -> None:
    share = _share(scratch, belief, ListedBelief(panel.owners[lane]))
    value = belief.corner - share * panel.gains[lane]
    if value < belief.upper:
        belief.upper, belief.point = value, 0


@inline
def _may_lie_within(panel: Panel, belief: ListedBelief) -> int:
    """A bit for each point whose signature does."""
    inside, low, high = 0, belief.low_signature, belief.high_signature
    for lane in range(SINGLE_LANES):
        outside = panel.low_signatures[lane] & ~low | panel.high_signatures[lane] & ~high
        inside |= (outside == 0) << lane
    return inside


@inline
def _sawtooth(scratch: Scratch, belief: ListedBelief) -> None:
    """A belief that contains a share of a point gains that share of the point's gain. The share is
    1 / max(point / belief), so a panel is dropped once that maximum is too great in every lane."""
    chances, positions, count = belief.chances, belief.positions, belief.count
    inverses, is_dense = scratch.weights, count == belief.group.size
    for entry in range(count):
        inverses[entry] = np.float32(1) / np.float32(max(chances[entry], _LEAST_CHANCE))
    to_beat = np.float32(max(belief.corner - belief.upper, 0.0) * scratch.scale)
    chosen, chosen_lane, panel = Panel(0), 0, belief.group.points
    # The newest points tend to be the lowest, and a low bound rejects the others sooner.
    while has_unseen(panel, belief.points_seen):
        gains, points = load(panel.scaled_gains, 0), panel.numbers
        alive = exceeds(gains, filled(to_beat)) & lanes_after(panel, belief.points_seen)
        if alive and not is_dense:
            alive &= _may_lie_within(panel, belief)
        ratios, entry = filled(np.float32(0)), 0
        while alive and entry < count:
            for each in range(entry, min(entry + _STATES_BETWEEN_TESTS, count)):
                line = load(points, SINGLE_LANES * positions[each])
                ratios = greater(times(line, filled(inverses[each])), ratios)
            alive &= exceeds(gains, times(ratios, filled(to_beat)))
            entry += _STATES_BETWEEN_TESTS
        scratch.cycles += 30 + 2 * entry
        store(scratch.scores, 0, ratios)
        for lane in range(SINGLE_LANES if alive else 0):
            point, gain = ListedBelief(panel.owners[lane]), panel.scaled_gains[lane]
            if not (alive >> lane & 1 and gain > to_beat * scratch.scores[lane]) or point == belief:
                continue
            if is_dense:
                chosen, chosen_lane, to_beat = panel, lane, gain / scratch.scores[lane]
            else:  # The point may yet have mass in a state that the belief does not list.
                _interpolate(scratch, belief, panel, lane)
                to_beat = np.float32(max(belief.corner - belief.upper, 0.0) * scratch.scale)
        panel = panel.earlier
    if chosen:
        _interpolate(scratch, belief, chosen, chosen_lane)


@kernel
def try_points(tasks: Tasks, scratch: Scratch, address: int) -> None:
    belief, values = beliefs_at(address)[0], scratch.at_belief
    if belief.version != belief.group.version:
        # Only the corners, being linear, bound the mean of the beliefs that a lump stands for.
        actions = 0 if belief.is_lump else belief.group.stage.bound_count
        _evaluate_bounds(scratch, belief, actions)
        belief.corner, best = values[0], values[min(actions, 1)]
        for action in range(1, actions):
            best = max(best, values[action + 1])
        if best < belief.upper:
            belief.upper, belief.point = best, 0
    if belief.group.points and not belief.is_lump:
        _sawtooth(scratch, belief)


@kernel
def cut_upper(table: Table, address: int, count: int) -> None:
    tasks = table.tasks
    while count:
        end, cycles = held_prefix(table, beliefs_at(address), count), 0
        tasks.beliefs, tasks.is_upper, tasks.count = address, True, end
        for index in range(end):
            belief = beliefs_at(address)[index]
            shelf, tasks.starts[index + 1] = belief.group, index + 1
            unseen = min(shelf.last_point - belief.points_seen, shelf.point_count)
            cycles += belief.count * (unseen + 4 * table.action_count * (not belief.version))
        run_tasks(table, cycles // SINGLE_LANES)
        address, count = address + 8 * end, count - end
