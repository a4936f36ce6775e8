"""Belief updates and the choice of action on listed states, with no return to Python."""

import numpy as np

from ddplan.add.kernels.jit import kernel
from ddplan.add.kernels.nodes import leaf_key
from ddplan.add.kernels.structs import Struct, array, integer, setting
from ddplan.add.kernels.tables import NONE
from ddplan.policy.simulation.edges import START, Edges, find
from ddplan.policy.simulation.envelopes import FAN_OUT

CHANCE = np.dtype([("state", "i8"), ("chance", "f8")])
BELIEF = np.dtype([("start", "i8"), ("end", "i8"), ("steps_taken", "i8"), ("action", "i8")])
PENDING = np.dtype([("node", "i8"), ("bound", "f8")])


class Listing(Struct):
    """With `state_count` 0 it stands for no listing at all."""

    state_count = setting()
    sight_count = integer()
    row_starts = array(np.int32)  # Into `step`, by action, sight and state.
    step = array(CHANCE)  # P(next state, sight | state, action).
    world_actions = array(np.int64)

    roots = array(np.int64)  # With the next two, a `Forest`. A tree for each count of steps taken;
    stage_count = integer()  # just one without a horizon.
    envelopes = array(np.float64)
    children = array(np.int64)
    vector_actions = array(np.int64)
    values = array(np.float64)  # Scratch, by child.
    pending = array(PENDING)  # Scratch: the nodes that are still to be searched.

    weights = array(np.float64)  # The belief being made, by state. All zero between kernels.
    beliefs = array(BELIEF)
    belief_count = integer()
    belief_room = integer()
    chances = array(CHANCE)
    room = integer()


@kernel
def has_room(listing: Listing) -> bool:
    """For one more belief."""
    needed = listing.beliefs[listing.belief_count - 1].end + listing.state_count
    return bool(needed <= listing.room and listing.belief_count < listing.belief_room)


@kernel
def _best_action(listing: Listing, number: int) -> int:
    """That of the first vector with the greatest value."""
    belief, values, pending = listing.beliefs[number], listing.values, listing.pending
    pending[0].node, pending[0].bound = listing.roots[belief.steps_taken], np.inf
    best, chosen, count = -np.inf, 0, 1
    while count:
        count -= 1
        node, siblings = pending[count].node, count
        if pending[count].bound < best:
            continue
        for child in range(FAN_OUT):
            values[child] = 0.0
        for position in range(belief.start, belief.end):
            chance = listing.chances[position].chance
            row = FAN_OUT * (node * listing.state_count + listing.chances[position].state)
            for child in range(FAN_OUT):
                values[child] += chance * listing.envelopes[row + child]
        for child in range(FAN_OUT):
            value, name = values[child], listing.children[FAN_OUT * node + child]
            if value < best or value == -np.inf:
                continue
            if name >= 0:  # The most promising is searched first.
                place, count = count, count + 1
                while place > siblings and pending[place - 1].bound > value:
                    pending[place] = pending[place - 1]
                    place -= 1
                pending[place].node, pending[place].bound = name, value
            elif value > best or ~name < chosen:
                best, chosen = value, ~name
    return int(listing.vector_actions[chosen])


@kernel
def number_belief(listing: Listing, edges: Edges, steps_taken: int) -> int:
    """The number of the belief in proportion to `weights`, or NONE if they are all zero.

    Beliefs are told apart by a 64-bit hash, which is kept as an edge from a negative source.
    """
    total = 0.0
    for state in range(listing.state_count):
        total += listing.weights[state]
    if total == 0:
        return NONE
    start = end = listing.beliefs[listing.belief_count - 1].end
    hashed = np.uint64(0)
    for state in range(listing.state_count):
        if listing.weights[state]:
            chance = listing.weights[state] / total
            listing.chances[end].state, listing.chances[end].chance = state, chance
            listing.weights[state], end = 0.0, end + 1
            for word in (state, leaf_key(chance)):
                hashed = (hashed ^ np.uint64(word)) * np.uint64(0x9E3779B97F4A7C15)
                hashed ^= hashed >> np.uint64(32)
    steps_taken = min(steps_taken, listing.stage_count - 1)
    known = find(edges, ~steps_taken, hashed)
    if known.target == START:
        known.source, known.sight, known.target = ~steps_taken, hashed, listing.belief_count
        edges.count += 1
        belief = listing.beliefs[known.target]
        belief.start, belief.end, belief.steps_taken = start, end, steps_taken
        belief.action = _best_action(listing, listing.belief_count)
        listing.belief_count += 1
    return int(known.target)


@kernel
def successor(listing: Listing, edges: Edges, source: int, sight: int) -> int:
    """The belief that follows; or NONE, to leave to Python the start, an impossible sight, and
    making more room."""
    if source == START or not has_room(listing) or 2 * edges.count + 4 > edges.capacity:
        return NONE
    belief = listing.beliefs[source]
    rows = (belief.action * listing.sight_count + sight) * listing.state_count
    for position in range(belief.start, belief.end):
        now = listing.chances[position]
        row = rows + now.state
        for entry in range(listing.row_starts[row], listing.row_starts[row + 1]):
            listing.weights[listing.step[entry].state] += now.chance * listing.step[entry].chance
    return number_belief(listing, edges, belief.steps_taken + 1)
