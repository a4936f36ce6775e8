"""The step as compressed rows: applying it in both directions.

A *sight* numbers all that the agent sees after a step. From one block, it decides the next.
"""

from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

from ddplan.add.kernels.jit import Floats, inline, kernel, records, routine
from ddplan.add.kernels.structs import Struct, array, callback, integer, link, setting
from ddplan.model.arrays.beliefs.kernels.beliefs import dot, mass, shelf_of
from ddplan.model.arrays.beliefs.kernels.lanes import doubles_at, indices_at
from ddplan.model.arrays.beliefs.kernels.table import NO_SIGHT, ROW, ListedBelief, Shelf, Table
from ddplan.model.belief_graph.pool import allocate
from ddplan.model.belief_graph.records import Edge, Plan, follow

Rows = Annotated[NDArray[Any], records(ROW)]
Flags = Annotated[NDArray[np.bool_], numba.boolean[::1]]
PLACE = np.dtype([("block", "i4"), ("position", "i4")])
EMPTY = 0


class Joint(Struct):
    state_count = setting()
    action_count = setting()
    row_of = array(np.int32)  # By action and state.
    starts = array(np.int64)  # By row, into the next three.
    targets = array(np.int32)
    sights = array(np.int32)
    chances = array(np.float64)

    places = array(PLACE)  # By state.
    table = link("Table")

    by_sight = array(np.int64)  # Scratch: all EMPTY, except for the sights that are `met`.
    met = array(np.int32)
    met_count = integer()
    by_block = array(np.int64)  # Scratch: all EMPTY between kernels.
    rows = array(ROW)  # The last expansion, in the order of `met`.
    cells = integer()  # The address of its weights.
    cell_count = integer()
    narrow = callback(int, returns=int)  # Lumps all but so many of the rows, and counts the rest.


@inline
def meet(joint: Joint, sight: int, note: int) -> None:
    joint.by_sight[sight], joint.met[joint.met_count] = note, sight
    joint.met_count += 1


@inline
def forget_sights(joint: Joint) -> None:
    for index in range(joint.met_count):
        joint.by_sight[joint.met[index]] = EMPTY
    joint.met_count = 0


@inline
def _open_row(joint: Joint, sight: int, block: int, used: int) -> int:
    """Returns the cells now used. They move if there are too few."""
    size, table = joint.table.sizes[block], joint.table
    if used + size > joint.cell_count:
        cells = allocate(table.pool, 16 * (used + size))
        for index in range(used):
            doubles_at(cells)[index] = doubles_at(joint.cells)[index]
        for index in range(joint.met_count):
            joint.rows[index].weights += cells - joint.cells
            joint.by_sight[joint.met[index]] += cells - joint.cells
        joint.cells, joint.cell_count = cells, 2 * (used + size)
    row = joint.rows[joint.met_count]
    row.weights, row.size, row.block = joint.cells + 8 * used, size, block
    row.sight, row.is_lump = sight, False
    for position in range(size):
        doubles_at(row.weights)[position] = 0.0
    meet(joint, sight, row.weights)
    return int(used + size)


@routine
def _spread(joint: Joint, belief: ListedBelief, action: int) -> None:
    """Fill `joint.rows` with a row for each sight that can follow."""
    forget_sights(joint)
    members, used, read = belief.group.members, 0, 0
    for index in range(belief.count):
        row = joint.row_of[action * joint.state_count + members[belief.positions[index]]]
        chance = belief.chances[index]
        for entry in range(joint.starts[row], joint.starts[row + 1]):
            sight, place = joint.sights[entry], joint.places[joint.targets[entry]]
            if joint.by_sight[sight] == EMPTY:
                used = _open_row(joint, sight, place.block, used)
            doubles_at(joint.by_sight[sight])[place.position] += chance * joint.chances[entry]
        read += joint.starts[row + 1] - joint.starts[row]
    joint.table.cycles += 8 * belief.count + 5 * read


@kernel
def spread(joint: Joint, belief: ListedBelief, action: int, width: int) -> int:
    _spread(joint, belief, action)
    joint.table.rows = joint.rows
    return int(joint.met_count if joint.met_count <= width else joint.narrow(width))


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
        if is_listed[index] or joint.by_block[row.block] == EMPTY:
            joint.by_block[row.block] += 0 if is_listed[index] else count + 1
            rows[count] = row
            count += 1
            continue
        lump = rows[joint.by_block[row.block] - 1]
        for position in range(row.size):
            doubles_at(lump.weights)[position] += doubles_at(row.weights)[position]
        lump.is_lump, lump.sight = True, NO_SIGHT
    for index in range(count):
        joint.by_block[rows[index].block] = EMPTY
    return count


@inline
def _choose_by_sight(joint: Joint, edge: Edge) -> None:
    """Note for each sight that can follow the values of the plan to follow it."""
    table = joint.table
    if edge.labels:
        forget_sights(joint)
        for branch in range(edge.count):
            meet(joint, indices_at(edge.labels)[branch], edge.beliefs[branch].plan.values)
        return
    _spread(joint, ListedBelief(edge.source), edge.action)
    for index in range(joint.met_count):
        row, best, chosen = joint.rows[index], -np.inf, EMPTY
        for option in range(table.followed.count):
            plan = Plan(table.followed.items[option])
            if Shelf(plan.group).block == row.block:
                value = dot(row.weights, plan.values, row.size)
                table.cycles += 10 + row.size // 2
                if value > best:
                    best, chosen = value, plan.values
        # A sight whose probability was too small to hold may have no option.
        joint.by_sight[row.sight] = chosen or _general(table, edge, row.block)


@routine
def _general(table: Table, edge: Edge, block: int) -> int:
    """The values to follow where the edge's source gives nothing to go by."""
    shelf = shelf_of(table, Shelf(edge.beliefs[0].group).stage, block)
    if not shelf.general:
        table.renew(shelf)
    follow(table, shelf.general)
    return int(shelf.general.values)


@kernel
def regress(joint: Joint, edge: Edge, address: int) -> None:
    _choose_by_sight(joint, edge)
    shelf, first, read = Shelf(edge.source.group), edge.action * joint.state_count, 0
    for position in range(shelf.size):
        row, total = joint.row_of[first + shelf.members[position]], 0.0
        for entry in range(joint.starts[row], joint.starts[row + 1]):
            sight, place = joint.sights[entry], joint.places[joint.targets[entry]]
            if joint.by_sight[sight] == EMPTY:
                meet(joint, sight, _general(joint.table, edge, place.block))
            total += joint.chances[entry] * doubles_at(joint.by_sight[sight])[place.position]
        doubles_at(address)[position] = total
        read += joint.starts[row + 1] - joint.starts[row]
    joint.table.cycles += 8 * shelf.size + 5 * read


@kernel
def inform(joint: Joint, bounds: int, sums: int, first: int, out: Floats) -> None:
    """For the rows from `first` on, Σ over sights of the greatest expectation of any bound.
    `bounds` is their address, by state and then action. `sums` is that of scratch, by sight met."""
    width = joint.action_count
    for index in range(len(out)):
        forget_sights(joint)
        for entry in range(joint.starts[first + index], joint.starts[first + index + 1]):
            sight, chance = joint.sights[entry], joint.chances[entry]
            source = doubles_at(bounds + 8 * width * joint.targets[entry])
            if joint.by_sight[sight] == EMPTY:
                meet(joint, sight, sums + 8 * width * joint.met_count)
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
