"""The step as compressed rows: finding its blocks, and applying it in both directions.

A *sight* numbers all that the agent sees after a step. The blocks are *closed*: from the states of
one block, an action and a sight lead only to states of one block.
"""

from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

from ddplan.add.kernels.jit import Floats, inline, kernel, records
from ddplan.add.kernels.structs import Struct, array, integer, setting
from ddplan.model.arrays.beliefs.kernels.beliefs import ROW, Table, dot, held, mass
from ddplan.model.arrays.beliefs.kernels.lanes import doubles_at, indices_at

Rows = Annotated[NDArray[Any], records(ROW)]
Flags = Annotated[NDArray[np.bool_], numba.boolean[::1]]
OPTION = np.dtype([("block", "i8"), ("values", "i8")])
"""A vector that may be followed, by the address of its values in a block."""
Options = Annotated[NDArray[Any], records(OPTION)]
PLACE = np.dtype([("block", "i4"), ("position", "i4")])
SET = np.dtype([("leader", "i4"), ("next", "i4"), ("is_reached", "i4"), ("is_waiting", "i4")])
"""A state in a union-find forest. `next` links the states of a set in a ring."""
_EMPTY = 0


class CellsFullError(Exception):
    """The caller must give `Joint` more cells, and repeat the call."""


class Joint(Struct):
    state_count = setting()
    action_count = setting()
    row_of = array(np.int32)  # By action and state.
    starts = array(np.int64)  # By row, into the next three.
    targets = array(np.int32)
    sights = array(np.int32)
    chances = array(np.float64)

    places = array(PLACE)  # By state.
    members = array(np.int64)  # The states, block after block.
    block_starts = array(np.int64)

    by_sight = array(np.int64)  # Scratch: all _EMPTY, except for the sights that are `met`.
    met = array(np.int32)
    met_count = integer()
    by_block = array(np.int64)  # Scratch: all _EMPTY between kernels.
    rows = array(ROW)  # The last expansion, in the order of `met`.
    cells = setting()  # The address of its weights.
    cell_count = setting()


class Closure(Struct):
    sets = array(SET)
    queue = array(np.int32)  # A state joins when it is first reached, and a set when it grows.
    head = integer()
    tail = integer()
    sources = array(np.int64)


@inline
def _meet(joint: Joint, sight: int, note: int) -> None:
    joint.by_sight[sight], joint.met[joint.met_count] = note, sight
    joint.met_count += 1


@inline
def _forget_sights(joint: Joint) -> None:
    for index in range(joint.met_count):
        joint.by_sight[joint.met[index]] = _EMPTY
    joint.met_count = 0


@inline
def _leader(closure: Closure, state: int) -> int:
    sets, found = closure.sets, np.int64(state)
    while sets[found].leader != found:
        sets[found].leader = sets[sets[found].leader].leader
        found = sets[found].leader
    return int(found)


@inline
def _join(closure: Closure, first: int, second: int) -> None:
    leader, other = _leader(closure, first), _leader(closure, second)
    ours, theirs = closure.sets[leader], closure.sets[other]
    if leader == other and ours.is_reached:
        return
    theirs.leader, ours.is_reached = leader, True
    ours.next, theirs.next = theirs.next, ours.next
    if not ours.is_waiting:
        ours.is_waiting, closure.queue[closure.tail] = True, leader
        closure.tail += 1


@kernel
def join_successors(joint: Joint, closure: Closure, count: int) -> int:
    """Put in one set the states that an action and a sight lead to from the first `count` of the
    `sources`. Returns the entries read."""
    read = 0
    for action in range(joint.action_count):
        _forget_sights(joint)
        for index in range(count):
            row = joint.row_of[action * joint.state_count + closure.sources[index]]
            for entry in range(joint.starts[row], joint.starts[row + 1]):
                sight, target = joint.sights[entry], int(np.int64(joint.targets[entry]))
                if joint.by_sight[sight] == _EMPTY:
                    _meet(joint, sight, target + 1)
                _join(closure, joint.by_sight[sight] - 1, target)
            read += joint.starts[row + 1] - joint.starts[row]
    return read


@kernel
def close_sets(joint: Joint, closure: Closure, allowance: int) -> int:
    """Work through the queue, for about `allowance` entries. Returns how many were read. Once the
    queue is empty, each state names its set's leader."""
    read = 0
    while closure.head < closure.tail and read < allowance:
        leader = state = closure.queue[closure.head]
        closure.head += 1
        closure.sets[leader].is_waiting, count = False, 0
        while closure.sets[leader].leader == leader and (count == 0 or state != leader):
            closure.sources[count], state = state, closure.sets[state].next
            count += 1
        read += join_successors(joint, closure, count)
    for each in range(joint.state_count if closure.head == closure.tail else 0):
        closure.sets[each].leader = _leader(closure, each)
    return read


@kernel
def spread(table: Table, joint: Joint, number: int, action: int) -> int:
    """Fill `joint.rows` with a row for each sight that can follow, and return their count."""
    belief = held(table, number)
    _forget_sights(joint)
    first, used = joint.block_starts[belief.block], 0
    for index in range(belief.count):
        state = joint.members[first + indices_at(belief.positions)[index]]
        row = joint.row_of[action * joint.state_count + state]
        chance = doubles_at(belief.chances)[index]
        for entry in range(joint.starts[row], joint.starts[row + 1]):
            sight, place = joint.sights[entry], joint.places[joint.targets[entry]]
            if joint.by_sight[sight] == _EMPTY:
                size = joint.block_starts[place.block + 1] - joint.block_starts[place.block]
                if used + size > joint.cell_count:
                    raise CellsFullError
                new = joint.rows[joint.met_count]
                new.weights, new.size, new.block = joint.cells + 8 * used, size, place.block
                new.is_lump = False
                for position in range(size):
                    doubles_at(new.weights)[position] = 0.0
                _meet(joint, sight, new.weights)
                used += size
            doubles_at(joint.by_sight[sight])[place.position] += chance * joint.chances[entry]
        table.cycles += 8 + 5 * (joint.starts[row + 1] - joint.starts[row])
    return int(joint.met_count)


@kernel
def weigh_rows(rows: Rows, masses: Floats) -> None:
    for index in range(len(rows)):
        masses[index] = mass(rows[index].weights, rows[index].size)


@kernel
def lump_rows(joint: Joint, rows: Rows, is_listed: Flags) -> int:
    """Add each row that is not listed to the first such row in its block. Returns how many rows
    remain, which are now the first."""
    count = 0
    for index in range(len(rows)):
        row = rows[index]
        if is_listed[index] or joint.by_block[row.block] == _EMPTY:
            joint.by_block[row.block] += 0 if is_listed[index] else count + 1
            rows[count] = row
            count += 1
            continue
        lump = rows[joint.by_block[row.block] - 1]
        for position in range(row.size):
            doubles_at(lump.weights)[position] += doubles_at(row.weights)[position]
        lump.is_lump = True
    for index in range(count):
        joint.by_block[rows[index].block] = _EMPTY
    return count


@kernel
def regress(
    table: Table, joint: Joint, block: int, action: int, options: Options, floor: float, out: Floats
) -> None:
    """The expected value, from each state of `block`, of following the best option after each sight
    of the last expansion. After any other sight it follows the first that applies, if one does."""
    for index in range(joint.met_count):
        row, best = joint.rows[index], -np.inf
        for option in options:
            if option.block == row.block:
                value = dot(row.weights, option.values, row.size)
                table.cycles += 10 + row.size // 2
                if value > best:
                    best, joint.by_sight[joint.met[index]] = value, option.values
        if best == -np.inf:  # Its probability was too small to hold, so it has no option.
            joint.by_sight[joint.met[index]] = _EMPTY
    for index in range(len(options) - 1, -1, -1):
        joint.by_block[options[index].block] = options[index].values
    for position in range(len(out)):
        state = joint.members[joint.block_starts[block] + position]
        listed, total = joint.row_of[action * joint.state_count + state], 0.0
        for entry in range(joint.starts[listed], joint.starts[listed + 1]):
            place, values = joint.places[joint.targets[entry]], joint.by_sight[joint.sights[entry]]
            values = joint.by_block[place.block] if values == _EMPTY else values
            future = floor if values == _EMPTY else doubles_at(values)[place.position]
            total += joint.chances[entry] * future
        out[position] = total
        table.cycles += 8 + 5 * (joint.starts[listed + 1] - joint.starts[listed])
    for option in options:
        joint.by_block[option.block] = _EMPTY


@kernel
def inform(joint: Joint, bounds: int, sums: int, first: int, out: Floats) -> None:
    """For the rows from `first` on, Σ over sights of the greatest expectation of any bound.
    `bounds` is their address, by state and then action. `sums` is that of scratch, by sight met."""
    width = joint.action_count
    for index in range(len(out)):
        _forget_sights(joint)
        for entry in range(joint.starts[first + index], joint.starts[first + index + 1]):
            sight, chance = joint.sights[entry], joint.chances[entry]
            source = doubles_at(bounds + 8 * width * joint.targets[entry])
            if joint.by_sight[sight] == _EMPTY:
                _meet(joint, sight, sums + 8 * width * joint.met_count)
                for action in range(width):
                    doubles_at(joint.by_sight[sight])[action] = chance * source[action]
            else:
                target = doubles_at(joint.by_sight[sight])
                for action in range(width):
                    target[action] += chance * source[action]
        total = 0.0
        for met in range(joint.met_count):
            best = -np.inf
            for action in range(width):
                best = max(best, doubles_at(sums)[met * width + action])
            total += best
        out[index] = total
