"""The alpha vectors: making them, and finding the best at a belief. A mask is a block."""

from typing import Any

import numpy as np

from ddplan.add.kernels.jit import inline, kernel, routine
from ddplan.add.kernels.structs import word
from ddplan.model.arrays.beliefs.kernels.beliefs import expectation, held, mass, rewards_of
from ddplan.model.arrays.beliefs.kernels.lanes import (
    SINGLE_LANES,
    doubles_at,
    exceeds,
    filled,
    load,
    multiply_add,
    plus,
    store,
)
from ddplan.model.arrays.beliefs.kernels.panels import (
    closed_up,
    first_unseen,
    has_unseen,
    lanes_after,
    weighted_sums,
    with_room,
)
from ddplan.model.arrays.beliefs.kernels.table import (
    BATCH,
    ListedBelief,
    Panel,
    Shelf,
    Table,
    beliefs_at,
)
from ddplan.model.belief_graph.pool import allocate, release, zeroed
from ddplan.model.belief_graph.records import Edge, Plan, new_plan

_SLIGHT_CHANCE = 1e-8
"""A state that has less is left out of the choice."""
_NEARLY = 1e-5
_MANY = 48
_THIN = 16
"""A belief is tried alone unless it has many vectors to see, and one in so many of the states."""


@routine
def _shelve(table: Table, shelf: Shelf, action: int, values: int, blind: int) -> Plan:
    size, scale = shelf.size, table.scale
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
            own = filled(np.float32(values[state] * table.scale))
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


@inline
def _consider(table: Table, panel: Panel, lanes: int, scores: Any, which: int) -> None:
    """Of equals the newest is taken, so that the older can be pruned."""
    better = exceeds(scores, filled(table.bests[which])) & lanes
    if better:
        store(table.scores, 0, scores)
        _take_best(table, panel, better, which)


@routine
def _take_best(table: Table, panel: Panel, better: int, which: int) -> None:
    for lane in range(SINGLE_LANES - 1, -1, -1):
        if better >> lane & 1 and table.scores[lane] > table.bests[which]:
            table.bests[which], table.chosen[which] = table.scores[lane], panel.owners[lane]


@inline
def _choose_for_one(table: Table, belief: ListedBelief) -> None:
    weights, places, count = table.weights, table.places, 0
    chances, positions = held(table, belief).chances, belief.positions
    for entry in range(belief.count):
        weights[count], places[count] = chances[entry], positions[entry]
        count += chances[entry] * belief.count > _SLIGHT_CHANCE
    panel = belief.group.vectors
    while has_unseen(panel, belief.vectors_seen):
        lanes = lanes_after(panel, belief.vectors_seen)
        scores = weighted_sums(panel.numbers, SINGLE_LANES, weights, places, count, np.float32(0))
        _consider(table, panel, lanes, scores, 0)
        table.cycles += 20 + 2 * count
        panel = panel.earlier


@inline
def _interleave(table: Table, beliefs: Any, count: int) -> int:
    """Put their weights side by side, for the states that any has. Returns how many those are."""
    weights, size = table.weights, beliefs[0].group.size
    for index in range(BATCH * size):
        weights[index] = 0.0
    for which in range(count):
        belief = held(table, beliefs[which])
        chances, positions, least = belief.chances, belief.positions, _SLIGHT_CHANCE / belief.count
        for entry in range(belief.count):
            weights[BATCH * positions[entry] + which] = chances[entry] * (chances[entry] > least)
    used = 0
    for state in range(size):
        total = np.float32(0)
        for which in range(BATCH):
            weights[BATCH * used + which] = weight = weights[BATCH * state + which]
            total += weight
        table.places[used] = state
        used += total > 0
    table.cycles += 8 * size
    return used


@inline
def _choose_for_several(table: Table, beliefs: Any, count: int) -> None:
    """Each line of a panel is loaded once for them all, and two lines are under way at a time."""
    used, seen = _interleave(table, beliefs, count), beliefs[0].vectors_seen
    for which in range(count):
        seen = min(seen, beliefs[which].vectors_seen)
    w, places, panel = table.weights, table.places, beliefs[0].group.vectors
    for which in range(BATCH):
        w[BATCH * used + which] = 0.0
    places[used] = 0
    while has_unseen(panel, seen):
        numbers, lanes = panel.numbers, lanes_after(panel, seen)
        a = b = c = d = e = f = g = h = filled(np.float32(0))
        for entry in range(0, used, 2):
            at = BATCH * entry
            line = load(numbers, SINGLE_LANES * places[entry])
            a, b = multiply_add(filled(w[at]), line, a), multiply_add(filled(w[at + 1]), line, b)
            c = multiply_add(filled(w[at + 2]), line, c)
            d = multiply_add(filled(w[at + 3]), line, d)
            line, at = load(numbers, SINGLE_LANES * places[entry + 1]), at + BATCH
            e, f = multiply_add(filled(w[at]), line, e), multiply_add(filled(w[at + 1]), line, f)
            g = multiply_add(filled(w[at + 2]), line, g)
            h = multiply_add(filled(w[at + 3]), line, h)
        _consider(table, panel, lanes, plus(a, e), 0)
        _consider(table, panel, lanes, plus(b, f), 1)
        _consider(table, panel, lanes, plus(c, g), 2)
        _consider(table, panel, lanes, plus(d, h), 3)
        table.cycles += 30 + 3 * used
        panel = panel.earlier


@inline
def _unseen(belief: ListedBelief, most: int) -> int:
    """How many vectors it has yet to see, counted up to `most` or a little more."""
    panel, count = belief.group.vectors, 0
    while count < most and has_unseen(panel, belief.vectors_seen):
        count += panel.count - first_unseen(panel, belief.vectors_seen)
        panel = panel.earlier
    return count


@inline
def _batch(beliefs: Any, count: int) -> int:
    """How many of the first are worth trying together."""
    shelf, most = beliefs[0].group, min(BATCH, count)
    for which in range(most):
        belief = beliefs[which]
        is_thin = _THIN * belief.count < shelf.size
        if is_thin or belief.group != shelf or _unseen(belief, _MANY) < _MANY:
            return max(which, 1)
    return most


@kernel
def raise_lower(table: Table, address: int, count: int) -> None:
    done = 0
    while done < count:
        beliefs = beliefs_at(address + 8 * done)
        batch, newest = _batch(beliefs, count - done), beliefs[0].group.vectors
        for which in range(BATCH):
            known = beliefs[which].lower if which < batch else np.inf
            table.bests[which] = (known - _NEARLY * abs(known)) * table.scale
            table.chosen[which] = 0
        if batch > 1:
            _choose_for_several(table, beliefs, batch)
        elif _unseen(beliefs[0], 2) > 1:
            _choose_for_one(table, beliefs[0])
        else:
            # A backup's vector is the only unseen one at its own belief. So it is always tried in
            # float64 there, and the search converges to any precision.
            table.chosen[0] = newest.owners[newest.count - 1]
        for which in range(batch):
            belief, plan = beliefs[which], table.chosen[which]
            if plan:
                value = expectation(table, held(table, belief), plan.values)
                if value >= belief.lower:
                    belief.lower, belief.plan = value, plan
        done += batch
        if table.cycles > table.cycles_between_reports:
            table.report()
