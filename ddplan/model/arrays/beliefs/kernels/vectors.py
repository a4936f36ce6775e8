"""Making alpha vectors, and putting them on shelves. A mask is a block."""

import numpy as np

from ddplan.add.kernels.jit import inline, kernel, routine
from ddplan.add.kernels.structs import word
from ddplan.model.arrays.beliefs.kernels.beliefs import mass, rewards_of
from ddplan.model.arrays.beliefs.kernels.lanes import (
    SINGLE_LANES,
    doubles_at,
    exceeds,
    filled,
    load,
)
from ddplan.model.arrays.beliefs.kernels.panels import (
    closed_up,
    has_unseen,
    lanes_after,
    with_room,
)
from ddplan.model.arrays.beliefs.kernels.table import (
    Shelf,
    Table,
)
from ddplan.model.belief_graph.pool import allocate, release, zeroed
from ddplan.model.belief_graph.records import Edge, Plan, new_plan


@routine
def _shelve(table: Table, shelf: Shelf, action: int, values: int, blind: int) -> Plan:
    size, scale = shelf.size, table.scratch.scale
    panel = shelf.vectors = with_room(table, shelf.vectors, size)
    plan, lane, numbers = (
        new_plan(table, shelf, action, values, size, blind),
        panel.count,
        panel.numbers,
    )
    panel.serials[lane], panel.owners[lane] = plan.serial, word(plan)
    for state in range(size):
        numbers[SINGLE_LANES * state + lane] = doubles_at(values)[state] * scale
    panel.count += 1
    total = mass(values, size)
    if not shelf.general or total >= shelf.general_value:
        if shelf.general and not shelf.general.blind:
            shelf.general.is_pinned = False
        shelf.general, shelf.general_value, plan.is_pinned = plan, total, True
    table.cycles += 200 + 4 * size
    return plan


@inline
def _is_above(first: int, second: int, size: int) -> bool:
    for state in range(size):  # noqa: SIM110
        if doubles_at(first)[state] < doubles_at(second)[state]:
            return False
    return True


@kernel
def find_stand_in(table: Table, plan: Plan, seen: int) -> Plan:
    values, panel = doubles_at(plan.values), Shelf(plan.group).vectors
    while has_unseen(panel, seen):
        alive, state = lanes_after(panel, seen), 0
        while alive and state < plan.size:
            own = filled(np.float32(values[state] * table.scratch.scale))
            alive &= ~exceeds(own, load(panel.numbers, SINGLE_LANES * state))
            state += 1
        table.cycles += 20 + 3 * state
        for lane in range(SINGLE_LANES if alive else 0):
            rival = Plan(panel.owners[lane])
            if alive >> lane & 1 and _is_above(rival.values, plan.values, plan.size):
                return rival
        panel = panel.earlier
    return Plan(0)


@kernel
def forget(table: Table, plan: Plan) -> None:
    release(table.vector_pool, plan.values, 8 * plan.size)


@routine
def shelve_blind(table: Table, shelf: Shelf) -> None:
    """Those of its stage that improve on the ones that it has."""
    if not shelf.blind:
        shelf.blind = zeroed(table.pool, 8 * table.action_count)
    for index in range(shelf.stage.blind_count):
        blind, values = shelf.stage.blind[index], allocate(table.vector_pool, 8 * shelf.size)
        for state in range(shelf.size):
            doubles_at(values)[state] = (
                doubles_at(blind.values)[shelf.members[state]] + blind.offset
            )
        is_useful = True
        for action in range(table.action_count):
            if shelf.blind[action] and _is_above(shelf.blind[action].values, values, shelf.size):
                is_useful = False
        if not is_useful:
            release(table.vector_pool, values, 8 * shelf.size)
            continue
        plan, old = (
            _shelve(table, shelf, blind.action, values, blind.number),
            shelf.blind[blind.action],
        )
        if old:
            old.is_pinned = old == shelf.general
        shelf.blind[blind.action] = plan


@kernel
def back_up(table: Table, edge: Edge) -> None:
    shelf = Shelf(edge.source.group)
    values, discount = allocate(table.vector_pool, 8 * shelf.size), table.discount
    table.regress(edge, values)
    rewards = doubles_at(rewards_of(table, shelf.block, edge.action))
    for state in range(shelf.size):
        doubles_at(values)[state] = rewards[state] + discount * doubles_at(values)[state]
    _shelve(table, shelf, edge.action, values, 0)


@kernel
def drop_vectors(table: Table, shelf: Shelf) -> None:
    panel = shelf.vectors
    while panel:
        for lane in range(panel.count):
            panel.owners[lane] *= Plan(panel.owners[lane]).is_active
        panel = panel.earlier
    shelf.vectors = closed_up(table, shelf.vectors, shelf.size)
