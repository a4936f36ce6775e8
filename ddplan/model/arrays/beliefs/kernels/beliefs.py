"""Holding beliefs, each once.

Most are successors that a backup looks at once. So their probabilities are written to a ring, where
the oldest are overwritten, and computed again if they are wanted. A *kept* one has been moved out.

A *signature* is a pair of words with a bit for each group of positions that the support meets:
grouped by their low bits in one, and by their high bits in the other. One support can lie inside
another only if its signature does.
"""

from typing import Any

import numpy as np

from ddplan.add.kernels.jit import inline, kernel, routine
from ddplan.add.kernels.nodes import RESOLUTION
from ddplan.add.kernels.structs import size_of, word
from ddplan.model.arrays.beliefs.kernels.lanes import doubles_at, indices_at, reordering_sums
from ddplan.model.arrays.beliefs.kernels.table import (
    NO_SIGHT,
    ListedBelief,
    Shelf,
    Stage,
    Table,
    beliefs_at,
)
from ddplan.model.belief_graph.pool import allocate, release, zeroed
from ddplan.model.belief_graph.records import FOR_EVER, Edge, new_edge, new_estimate

KEPT = 2**62
_EXPANSIONS_IN_RING = 4
_KEY_SHIFT = 32
_MIX = -0x61C8864680B583EB


@reordering_sums
def dot(first: Any, second: Any, count: int) -> float:
    total = 0.0
    for index in range(count):
        total += doubles_at(first)[index] * doubles_at(second)[index]
    return total


@reordering_sums
def _sparse_dot(chances: Any, positions: Any, values: int, count: int) -> float:
    total = 0.0
    for entry in range(count):
        total += chances[entry] * doubles_at(values)[positions[entry]]
    return total


@reordering_sums
def mass(weights: int, count: int) -> float:
    total = 0.0
    for index in range(count):
        total += doubles_at(weights)[index]
    return total


@routine
def expectation(belief: ListedBelief, values: int) -> float:
    """The belief is held. `values` is the address of a number for each state of its block."""
    if belief.count == belief.group.size:
        return dot(belief.chances, values, belief.count)
    return _sparse_dot(belief.chances, belief.positions, values, belief.count)


@routine
def shelf_of(table: Table, stage: Stage, block: int) -> Shelf:
    if not stage.shelves[block]:
        shelf = Shelf(zeroed(table.pool, size_of(Shelf)))
        shelf.stage, shelf.steps, shelf.block = stage, stage.steps, block
        shelf.size, shelf.members = table.sizes[block], table.find_members(block)
        stage.shelves[block] = shelf
    return stage.shelves[block]


@inline
def stage_after(table: Table, stage: Stage) -> Stage:
    if not stage.after:
        stage.after = stage if stage.steps == FOR_EVER else table.open_stage(stage.steps - 1)
    return stage.after


@inline
def rewards_of(table: Table, block: int, action: int) -> int:
    place = block * table.action_count + action
    if not table.rewards[place]:
        table.rewards[place] = table.find_rewards(block, action)
    return int(table.rewards[place])


@inline
def _words(belief: ListedBelief) -> int:
    count = np.int64(belief.count)
    return int(count if count == belief.group.size else count + (count + 1) // 2)


@inline
def _place_at(table: Table, belief: ListedBelief, address: int) -> None:
    is_dense = belief.count == belief.group.size
    belief.chances = address
    belief.positions = word(table.every_position) if is_dense else address + 8 * belief.count


@routine
def _write(table: Table, row: np.record, belief: ListedBelief) -> float:
    """Normalise a row into the ring, at its head, without yet moving that. Returns the sum."""
    weights, size, count = doubles_at(row.weights), row.size, 0
    for position in range(size):
        count += weights[position] > 0
    belief.count = count
    words, place = _words(belief), table.head % table.ring_words
    if place + words > table.ring_words:
        table.head, place = table.head + table.ring_words - place, 0
    table.oldest = max(table.oldest, table.head + words - table.ring_words)
    belief.written_at = table.head
    _place_at(table, belief, table.ring + 8 * place)
    chances, positions, total = belief.chances, belief.positions, mass(row.weights, size)
    if count == size:
        for position in range(size):
            chances[position] = weights[position] / total
    else:
        entry = position = 0
        while entry < count:  # Writing always, and advancing only past a non-zero, needs no branch.
            chances[entry], positions[entry] = weights[position], position
            entry += weights[position] > 0
            position += 1
        for entry in range(count):
            chances[entry] /= total
    table.cycles += 100 + 3 * size
    return total


@inline
def _sign(belief: ListedBelief) -> None:
    chances, positions, shift = belief.chances, belief.positions, 0
    while belief.group.size > 64 << shift:
        shift += 1
    key, low, high = word(belief.group) * _MIX, 0, 0
    for entry in range(belief.count):
        position = np.int64(positions[entry])
        bits = np.float64(chances[entry]).view(np.int64)
        rounded = (bits + (1 << (_KEY_SHIFT - 1))) >> _KEY_SHIFT
        mixed = (rounded + (position << 32)) * _MIX
        key += (mixed ^ (mixed >> 29)) * _MIX
        low |= 1 << (position & 63)  # type: ignore[assignment]
        high |= 1 << (position >> shift)  # type: ignore[assignment]
    belief.key, belief.low_signature, belief.high_signature = key ^ (key >> 32), low, high


@inline
def _is_same(table: Table, new: ListedBelief, old: ListedBelief) -> bool:
    if new.key != old.key or new.group != old.group or new.count != old.count:
        return False
    if old.written_at < table.oldest:
        return False
    ours, theirs, differences = new.chances, old.chances, 0
    for entry in range(new.count):
        differences += abs(ours[entry] - theirs[entry]) > RESOLUTION * ours[entry]
        differences += new.positions[entry] != old.positions[entry]
    return differences == 0


@routine
def _slot_for(table: Table, belief: ListedBelief) -> int:
    """That of a held belief that equals this one, or else an empty one."""
    slot = belief.key & (table.slot_count - 1)
    while table.slots[slot] and not _is_same(table, belief, table.slots[slot]):
        slot = (slot + 1) & (table.slot_count - 1)
    return int(slot)


@routine
def _make_room(table: Table, rows: int) -> None:
    """For the beliefs of `table.rows`: in the ring, and in the slots."""
    words = 0
    for index in range(rows):
        words += _EXPANSIONS_IN_RING * (table.rows[index].size + 1)
    if words > table.ring_words:
        words = max(words, 2 * table.ring_words, table.least_ring_words)
        table.ring, table.ring_words = allocate(table.pool, 8 * words), words
        table.oldest = table.head
    if 2 * (table.slots_used + rows) <= table.slot_count:
        return
    old, old_count, held, count = table.slots, table.slot_count, rows, 1024
    for slot in range(old_count):
        if old[slot] and old[slot].written_at >= table.oldest:
            old[held - rows] = old[slot]
            held += 1
    while count < 4 * held:
        count *= 2
    table.slots, table.slot_count, table.slots_used = zeroed(table.pool, 8 * count), count, held
    for slot in range(held - rows):
        table.slots[_slot_for(table, old[slot])] = old[slot]
    if old_count:
        release(table.pool, old, 8 * old_count)


@inline
def _enter(table: Table, belief: ListedBelief, slot: int) -> None:
    """Make lasting what has just been written."""
    table.head += _words(belief)
    if not table.slots[slot] and not belief.is_lump:
        table.slots[slot] = belief
        table.slots_used += 1


@inline
def _filed(table: Table, edge: Edge, row: int) -> ListedBelief:
    """The belief that equals the candidate. A lump stands for several, so it equals no other."""
    candidate, is_lump = table.candidate, table.rows[row].is_lump
    _sign(candidate)
    slot = _slot_for(table, candidate)
    if table.slots[slot] and not is_lump:
        return table.slots[slot]
    belief = ListedBelief(new_estimate(table, candidate.group, size_of(ListedBelief)))
    belief.origin, belief.row, belief.is_lump = edge, row, is_lump
    belief.count, belief.key, belief.written_at = candidate.count, candidate.key, table.head
    belief.low_signature, belief.high_signature = candidate.low_signature, candidate.high_signature
    _place_at(table, belief, word(candidate.chances))
    _enter(table, belief, slot)
    return belief


@routine
def _file_rows(table: Table, stage: Stage, rows: int) -> Edge:
    """The edge has `labels` if each of its branches is one sight."""
    _make_room(table, rows)
    edge, is_plain = new_edge(table, rows), table.rows[0].sight != NO_SIGHT
    edge.labels = allocate(table.pool, 4 * rows) if is_plain else 0
    for index in range(rows):
        row = table.rows[index]
        table.candidate.group = shelf_of(table, stage, row.block)
        chance = _write(table, row, table.candidate)
        if not chance > 0:
            continue
        belief, branch = _filed(table, edge, index), edge.count
        if belief.origin != edge or belief.row != index:
            branch = 0
            while branch < edge.count and edge.beliefs[branch] != belief:
                branch += 1
        if branch < edge.count or row.sight == NO_SIGHT:
            edge.labels = 0
        elif edge.labels:
            indices_at(edge.labels)[branch] = row.sight
        edge.beliefs[branch] = belief
        edge.chances[branch] += chance
        edge.count = max(edge.count, branch + 1)
        edge.lumps += row.is_lump
    return edge


@routine
def _restore(table: Table, edge: Edge) -> None:
    """Hold again the dropped beliefs that an edge made."""
    _make_room(table, table.spread(edge.source, edge.action, edge.width))
    dropped_by = table.oldest
    for branch in range(edge.count):
        belief = beliefs_at(edge.beliefs)[branch]
        if belief.origin == edge and belief.written_at < dropped_by:
            _write(table, table.rows[belief.row], belief)
            _enter(table, belief, _slot_for(table, belief))


@inline
def held(table: Table, belief: ListedBelief) -> ListedBelief:
    """It stays so until another is written."""
    if belief.written_at < table.oldest:
        _restore(table, belief.origin)
    return belief


@routine
def keep(table: Table, belief: ListedBelief) -> None:
    if held(table, belief).written_at != KEPT:
        words = _words(belief)
        place = allocate(table.pool, 8 * words)
        for index in range(2 * words):
            indices_at(place)[index] = indices_at(belief.chances)[index]
        _place_at(table, belief, place)
        belief.written_at = KEPT


@kernel
def first_edge(table: Table, stage: Stage, rows: int) -> Edge:
    edge = _file_rows(table, stage, rows)
    for branch in range(edge.count):
        keep(table, beliefs_at(edge.beliefs)[branch])
    return edge


@kernel
def expand(table: Table, belief: ListedBelief, action: int, width: int) -> Edge:
    keep(table, belief)
    shelf = belief.group
    reward = expectation(belief, rewards_of(table, shelf.block, action))
    after = stage_after(table, shelf.stage)
    edge = _file_rows(table, after, table.spread(belief, action, width))
    edge.source, edge.action, edge.width, edge.reward = belief, action, width, reward
    return edge
