"""Finding the best alpha vector at a belief."""

from typing import Any

import numpy as np

from ddplan.add.kernels.jit import inline, kernel, routine
from ddplan.model.arrays.beliefs.kernels.beliefs import expectation
from ddplan.model.arrays.beliefs.kernels.lanes import (
    SINGLE_LANES,
    exceeds,
    filled,
    load,
    multiply_add,
    plus,
    store,
)
from ddplan.model.arrays.beliefs.kernels.panels import (
    first_unseen,
    has_unseen,
    lanes_after,
    weighted_sums,
)
from ddplan.model.arrays.beliefs.kernels.sharing import held_prefix, run_tasks
from ddplan.model.arrays.beliefs.kernels.table import (
    BATCH,
    ListedBelief,
    Panel,
    Scratch,
    Table,
    Tasks,
    beliefs_at,
)

_SLIGHT_CHANCE = 1e-8
"""A state that has less is left out of the choice."""
_NEARLY = 1e-5
_MANY = 48
_THIN = 16
"""A belief is tried alone unless it has many vectors to see, and one in so many of the states."""


@inline
def _consider(scratch: Scratch, panel: Panel, lanes: int, scores: Any, which: int) -> None:
    """Of equals the newest is taken, so that the older can be pruned."""
    better = exceeds(scores, filled(scratch.bests[which])) & lanes
    if better:
        store(scratch.scores, 0, scores)
        _take_best(scratch, panel, better, which)


@routine
def _take_best(scratch: Scratch, panel: Panel, better: int, which: int) -> None:
    for lane in range(SINGLE_LANES - 1, -1, -1):
        if better >> lane & 1 and scratch.scores[lane] > scratch.bests[which]:
            scratch.bests[which], scratch.chosen[which] = scratch.scores[lane], panel.owners[lane]


@inline
def _choose_for_one(scratch: Scratch, belief: ListedBelief) -> None:
    weights, places, count = scratch.weights, scratch.places, 0
    chances, positions = belief.chances, belief.positions
    for entry in range(belief.count):
        weights[count], places[count] = chances[entry], positions[entry]
        count += chances[entry] * belief.count > _SLIGHT_CHANCE
    panel = belief.group.vectors
    while has_unseen(panel, belief.vectors_seen):
        lanes = lanes_after(panel, belief.vectors_seen)
        scores = weighted_sums(panel.numbers, SINGLE_LANES, weights, places, count, np.float32(0))
        _consider(scratch, panel, lanes, scores, 0)
        scratch.cycles += 20 + 2 * count
        panel = panel.earlier


@inline
def _interleave(scratch: Scratch, beliefs: Any, count: int) -> int:
    """Put their weights side by side, for the states that any has. Returns how many those are."""
    weights, size = scratch.weights, beliefs[0].group.size
    for index in range(BATCH * size):
        weights[index] = 0.0
    for which in range(count):
        belief = beliefs[which]
        chances, positions, least = belief.chances, belief.positions, _SLIGHT_CHANCE / belief.count
        for entry in range(belief.count):
            weights[BATCH * positions[entry] + which] = chances[entry] * (chances[entry] > least)
    used = 0
    for state in range(size):
        total = np.float32(0)
        for which in range(BATCH):
            weights[BATCH * used + which] = weight = weights[BATCH * state + which]
            total += weight
        scratch.places[used] = state
        used += bool(total > 0)
    scratch.cycles += 8 * size
    return used


@inline
def _choose_for_several(scratch: Scratch, beliefs: Any, count: int) -> None:
    """Each line of a panel is loaded once for them all, and two lines are under way at a time."""
    used, seen = _interleave(scratch, beliefs, count), beliefs[0].vectors_seen
    for which in range(count):
        seen = min(seen, beliefs[which].vectors_seen)
    w, places, panel = scratch.weights, scratch.places, beliefs[0].group.vectors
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
        _consider(scratch, panel, lanes, plus(a, e), 0)
        _consider(scratch, panel, lanes, plus(b, f), 1)
        _consider(scratch, panel, lanes, plus(c, g), 2)
        _consider(scratch, panel, lanes, plus(d, h), 3)
        scratch.cycles += 30 + 3 * used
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
def try_vectors(tasks: Tasks, scratch: Scratch, address: int, count: int) -> None:
    beliefs = beliefs_at(address)
    for which in range(BATCH):
        known = beliefs[which].lower if which < count else np.inf
        scratch.bests[which] = (known - _NEARLY * abs(known)) * scratch.scale
        scratch.chosen[which] = 0
    if count > 1:
        _choose_for_several(scratch, beliefs, count)
    elif _unseen(beliefs[0], 2) > 1:
        _choose_for_one(scratch, beliefs[0])
    else:
        # A backup's vector is the only unseen one at its own belief. So it is always tried in
        # float64 there, and the search converges to any precision.
        newest = beliefs[0].group.vectors
        scratch.chosen[0] = newest.owners[newest.count - 1]
    for which in range(count):
        belief, plan = beliefs[which], scratch.chosen[which]
        if plan:
            value = expectation(belief, plan.values)
            scratch.cycles += 30 + belief.count
            if value >= belief.lower:
                belief.lower, belief.plan = value, plan


@kernel
def raise_lower(table: Table, address: int, count: int) -> None:
    tasks = table.tasks
    while count:
        beliefs, end = beliefs_at(address), held_prefix(table, beliefs_at(address), count)
        tasks.beliefs, tasks.is_upper, tasks.count, done, cycles = address, False, 0, 0, 0
        while done < end:
            belief, shelf = beliefs[done], beliefs[done].group
            cycles += belief.count * min(
                shelf.last_vector - belief.vectors_seen, shelf.vector_count
            )
            done += _batch(beliefs_at(address + 8 * done), end - done)
            tasks.count += 1
            tasks.starts[tasks.count] = done
        run_tasks(table, 2 * cycles // SINGLE_LANES)
        address, count = address + 8 * end, count - end
