"""Numbering beliefs, and holding their probabilities.

A belief lies in one block of states, and lists its non-zero probabilities by position in the block.
One that fills its block is dense: it shares the list of all positions. Probabilities are written to
a ring, so that the oldest are overwritten, unless they have been moved out to be kept.

A *signature* is a pair of words with a bit for each group of positions that the support meets:
grouped by their low bits in one, and by their high bits in the other. One support can lie inside
another only if its signature does.
"""

import numpy as np

from ddplan.add.kernels.jit import inline, kernel
from ddplan.add.kernels.nodes import RESOLUTION
from ddplan.add.kernels.structs import Struct, array, integer, setting
from ddplan.model.arrays.beliefs.kernels.lanes import doubles_at, indices_at, reordering_sums

BELIEF = np.dtype(
    [
        ("chances", "i8"),  # An address, like `positions`.
        ("positions", "i8"),
        ("written_at", "i8"),  # In words since the ring began; or KEPT.
        ("low_signature", "i8"),
        ("high_signature", "i8"),
        ("key", "i4"),  # A hash that rounding noise seldom changes.
        ("count", "i4"),
        ("block", "i4"),
        ("is_lump", "i4"),
        ("parent", "i4"),  # With `action` and `width`, the expansion that first made it,
        ("action", "i4"),
        ("width", "i4"),
        ("row", "i4"),  # and its row there.
    ]
)
ROW = np.dtype([("weights", "i8"), ("size", "i8"), ("block", "i8"), ("is_lump", "i8")])
"""One branch of an expansion: the address of P(branch, next state) for each state of a block."""
KEPT = 2**62
NO_PARENT = -1
CYCLES_PER_WORK = 80
_KEY_SHIFT = 32
_MIX = -0x61C8864680B583EB


class DroppedError(Exception):
    """The caller must compute the belief `table.missing` again, and repeat the call."""


class Table(Struct):
    beliefs = array(BELIEF)
    count = integer()
    slots = array(np.int32)  # Open-addressed by key: a belief's number plus 1, or 0.
    slot_count = setting()

    ring = setting()  # An address, like `every_position`.
    ring_words = setting()
    head = integer()
    oldest = integer()  # What was written before this is gone.
    every_position = setting()

    rows = array(ROW)  # An expansion that is waiting to be filed,
    numbers = array(np.int64)  # and what comes of it: distinct beliefs,
    chances = array(np.float64)  # and their probabilities.
    places = array(np.int32)  # By belief: where it was last put in `numbers`.

    weights = array(np.float32)  # Scratch, by entry of one belief.
    scores = array(np.float32)  # Scratch, by lane.
    missing = integer()
    cycles = integer()  # Roughly, since they were last collected.


@inline
def held(table: Table, number: int) -> np.record:
    belief = table.beliefs[number]
    if belief.written_at < table.oldest:
        table.missing = number
        raise DroppedError
    return belief


@reordering_sums
def dot(first: int, second: int, count: int) -> float:
    """Of the two float64 arrays at these addresses."""
    f, g, total = doubles_at(first), doubles_at(second), 0.0
    for index in range(count):
        total += f[index] * g[index]
    return total


@reordering_sums
def _sparse_dot(chances: int, positions: int, values: int, count: int) -> float:
    total = 0.0
    for entry in range(count):
        total += doubles_at(chances)[entry] * doubles_at(values)[indices_at(positions)[entry]]
    return total


@reordering_sums
def mass(weights: int, count: int) -> float:
    total = 0.0
    for index in range(count):
        total += doubles_at(weights)[index]
    return total


@kernel
def expectation(table: Table, number: int, values: int) -> float:
    """`values` is the address of a number for each state of the belief's block."""
    belief = held(table, number)
    table.cycles += belief.count
    if belief.positions == table.every_position:
        return dot(belief.chances, values, belief.count)
    return _sparse_dot(belief.chances, belief.positions, values, belief.count)


@inline
def _write(table: Table, row: np.record, belief: np.record) -> float:
    """Normalise a row into the ring, at its head, without yet moving that. Returns the sum."""
    weights, size, count = doubles_at(row.weights), row.size, 0
    for position in range(size):
        count += weights[position] > 0
    words = _words(count, size)
    if table.head % table.ring_words + words > table.ring_words:
        table.head += -table.head % table.ring_words
    table.oldest = max(table.oldest, table.head + words - table.ring_words)
    belief.written_at, belief.count = table.head, count
    belief.chances = table.ring + 8 * (table.head % table.ring_words)
    belief.positions = table.every_position if count == size else belief.chances + 8 * count
    chances, positions = doubles_at(belief.chances), indices_at(belief.positions)
    total = mass(row.weights, size)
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
def _words(count: int, size: int) -> int:
    return count if count == size else count + (count + 1) // 2


@inline
def _sign(belief: np.record, size: int) -> None:
    chances, positions = doubles_at(belief.chances), indices_at(belief.positions)
    shift = 0
    while size > 64 << shift:
        shift += 1
    key, low, high = np.int64(belief.block), 0, 0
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
def _is_same(table: Table, new: np.record, old: np.record) -> bool:
    if new.key != old.key or new.block != old.block or new.count != old.count:
        return False
    if old.written_at < table.oldest:
        return False
    differences = 0
    for entry in range(new.count):
        ours, theirs = doubles_at(new.chances)[entry], doubles_at(old.chances)[entry]
        differences += abs(ours - theirs) > RESOLUTION * ours
        differences += indices_at(new.positions)[entry] != indices_at(old.positions)[entry]
    return differences == 0


@inline
def _number(table: Table, new: int) -> int:
    """The number of a held belief that equals this one; or else its own, now entered."""
    belief = table.beliefs[new]
    if belief.is_lump:  # It stands for several beliefs, so it is equal to no other.
        return new
    slot = belief.key & (table.slot_count - 1)
    while table.slots[slot]:
        if _is_same(table, belief, table.beliefs[table.slots[slot] - 1]):
            return int(table.slots[slot] - 1)
        slot = (slot + 1) & (table.slot_count - 1)
    table.slots[slot] = new + 1
    return new


@kernel
def index_beliefs(table: Table) -> None:
    """Fill slots that are all empty."""
    for number in range(table.count):
        if table.beliefs[number].written_at >= table.oldest:
            _number(table, number)


@kernel
def file_rows(table: Table, rows: int, parent: int, action: int, width: int) -> int:
    """Number the beliefs of an expansion. Returns how many of them are distinct."""
    distinct = 0
    for index in range(rows):
        row, belief = table.rows[index], table.beliefs[table.count]
        chance = _write(table, row, belief)
        if not chance > 0:
            continue
        belief.block, belief.is_lump, belief.row = row.block, row.is_lump, index
        belief.parent, belief.action, belief.width = parent, action, width
        _sign(belief, row.size)
        number = _number(table, table.count)
        if number == table.count:
            table.count += 1
            table.head += _words(belief.count, row.size)
        place = table.places[number]
        if place < distinct and table.numbers[place] == number:
            table.chances[place] += chance
        else:
            table.places[number] = distinct
            table.numbers[distinct], table.chances[distinct] = number, chance
            distinct += 1
    return distinct


@inline
def _are_siblings(first: np.record, second: np.record) -> bool:
    same_step = first.parent == second.parent and first.action == second.action
    return bool(same_step and first.width == second.width)


@kernel
def restore(table: Table, number: int) -> None:
    """Hold again a dropped belief and the later ones of its expansion, which is in `table.rows`."""
    for sibling in range(number, table.count):
        belief = table.beliefs[sibling]
        if not _are_siblings(belief, table.beliefs[number]):
            break
        if belief.written_at < table.oldest:
            row = table.rows[belief.row]
            _write(table, row, belief)
            table.head += _words(belief.count, row.size)
