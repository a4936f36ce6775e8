"""The simulator's inner loop.

An episode is a record and a row of codes: the state, the next state, then the observations.
Between steps the next state equals the state, so a variable that an action leaves alone costs
nothing. Each episode has a random stream of its own, so the order in which they run is immaterial.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add.kernels.jit import inline, kernel, records
from ddplan.add.kernels.structs import Struct, array, integer
from ddplan.add.kernels.tables import NONE
from ddplan.model.diagrams.lookup import OUTCOME
from ddplan.policy.simulation.edges import START, Edges, find
from ddplan.policy.simulation.listed_kernels import Listing, successor

ACTION = np.dtype([(name, "i8") for name in ("available", "draws", "payments", "end")])
"""Its lookup of availability, and where its instructions of each kind begin."""
INSTRUCTION = np.dtype([("lookup", "i8"), ("target", "i8")])
"""Draw the code in a slot, or add to a reward term."""
SIGHT = np.dtype([("slot", "i8"), ("multiplier", "u8"), ("shares", "i8")])
"""Something that the agent sees. Its codes' shares of a listed sight begin at `shares`."""

WAITING, FINISHED, BARRED = range(3)
EPISODE = np.dtype(
    [
        ("random", "u8"),
        ("weight", "f8"),  # The discount so far.
        ("step", "i8"),  # NONE until the start has been drawn.
        ("belief", "i8"),
        ("sight", "u8"),  # What was seen since that belief.
        ("action", "i8"),  # NONE until it is chosen.
        ("surprises", "i8"),
        ("status", "i8"),
    ]
)
Episodes = Annotated[NDArray[Any], records(EPISODE)]


class Machine(Struct):
    jumps = array(np.int64)
    outcomes = array(OUTCOME)
    instructions = array(INSTRUCTION)
    actions = array(ACTION)  # Then two more: one that draws the start, and one that pays the end.
    action_count = integer()
    variable_count = integer()
    slot_count = integer()
    term_count = integer()
    at_rest = integer()  # A lookup: whether no action can move or pay anything any more.

    choices = array(np.int64)  # Lookups of the action, by steps to go; the last serves for more.
    choice_count = integer()  # If there are none, the edges choose.
    sights = array(SIGHT)
    sight_count = integer()
    sight_shares = array(np.int64)

    codes = array(np.int64)  # By episode and slot.
    earned = array(np.float64)  # By episode and term.
    logged = integer()  # How many episodes go in the logs.
    logged_codes = array(np.int32)  # By episode and step: the slots, then the action.
    logged_rewards = array(np.float64)


@inline
def _find(machine: Machine, lookup: int, row: int) -> int:
    while lookup >= 0:
        lookup = machine.jumps[lookup + 1 + machine.codes[row + machine.jumps[lookup]]]
    return ~lookup


@inline
def _number(machine: Machine, lookup: int, row: int) -> float:
    return float(machine.outcomes[_find(machine, lookup, row)].weight)


@inline
def _uniform(episode: np.record) -> float:
    """SplitMix64 (Steele, Lea and Flood, 2014), whose state is one word."""
    episode.random += np.uint64(0x9E3779B97F4A7C15)
    bits = (episode.random ^ (episode.random >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53)


@inline
def _execute(machine: Machine, action: int, episode: np.record, index: int) -> float:
    """Draw the outcomes of an action, and pay its rewards. Returns their sum."""
    program, row = machine.actions[action], index * machine.slot_count
    for position in range(program.draws, program.payments):
        draw = machine.instructions[position]
        at = _find(machine, draw.lookup, row)
        code = machine.outcomes[at].code
        if machine.outcomes[at].count > 1:
            place = _uniform(episode) * machine.outcomes[at].count
            outcome = machine.outcomes[at + np.int64(place)]
            is_own = place - np.int64(place) < outcome.weight
            code = outcome.alias + is_own * (
                outcome.code - outcome.alias
            )  # No branch to mispredict.
        machine.codes[row + draw.target] = code
    reward = 0.0
    for position in range(program.payments, program.end):
        payment = machine.instructions[position]
        amount = _number(machine, payment.lookup, row)
        machine.earned[index * machine.term_count + payment.target] += episode.weight * amount
        reward += amount
    return reward


@inline
def _settle(machine: Machine, action: int, episode: np.record, row: int) -> bool:
    """Make the next state the state, and hash what the agent sees. Says if the state moved."""
    program, count = machine.actions[action], machine.variable_count
    has_moved = False
    for position in range(program.draws, program.payments):
        slot = machine.instructions[position].target
        if slot < 2 * count:
            has_moved |= machine.codes[row + slot - count] != machine.codes[row + slot]
            machine.codes[row + slot - count] = machine.codes[row + slot]
    hashed = np.uint64(0)
    for position in range(machine.sight_count):
        sight = machine.sights[position]
        hashed += np.uint64(machine.codes[row + sight.slot]) * sight.multiplier
    episode.sight = hashed
    return has_moved


@inline
def _make_edge(
    machine: Machine, listing: Listing, edges: Edges, episode: np.record, row: int
) -> bool:
    sight = 0
    for position in range(machine.sight_count):
        seen = machine.sights[position]
        sight += machine.sight_shares[seen.shares + machine.codes[row + seen.slot]]
    target = successor(listing, edges, episode.belief, sight)
    if target == NONE:
        return False
    edge = find(edges, episode.belief, episode.sight)
    edge.source, edge.sight, edge.target = episode.belief, episode.sight, target
    edge.action = listing.world_actions[listing.beliefs[target].action]
    edges.count += 1
    return True


@inline
def _log(machine: Machine, line: int, row: int, action: int, reward: float) -> None:
    machine.logged_rewards[line] = reward
    line *= machine.slot_count + 1
    for slot in range(machine.slot_count):
        machine.logged_codes[line + slot] = machine.codes[row + slot]
    machine.logged_codes[line + machine.slot_count] = action


@inline
def _step(
    machine: Machine,
    listing: Listing,
    edges: Edges,
    episode: np.record,
    index: int,
    length: int,
    discount: float,
    last_weight: float,
) -> bool:
    """Says whether the episode can take another."""
    row = index * machine.slot_count
    if episode.step == length or _number(machine, machine.at_rest, row):
        episode.weight = last_weight
        _execute(machine, machine.action_count + 1, episode, index)
        episode.status = FINISHED
        return False
    action, is_as_before = episode.action, False
    if action == NONE and machine.choice_count:
        choice = machine.choices[min(length - episode.step, machine.choice_count) - 1]
        action, is_as_before = np.int64(_number(machine, choice, row)), machine.choice_count == 1
    elif action == NONE:
        edge = find(edges, episode.belief, episode.sight)
        if edge.target == START:
            return listing.state_count > 0 and _make_edge(machine, listing, edges, episode, row)
        is_as_before = edge.target == episode.belief and not edge.surprises
        episode.belief, action = edge.target, edge.action
        episode.surprises += edge.surprises
    if not _number(machine, machine.actions[action].available, row):
        episode.status, episode.action = BARRED, action
        return False
    random, sight = episode.random, episode.sight
    reward = _execute(machine, action, episode, index)
    if index < machine.logged:
        _log(machine, index * length + episode.step, row, action, reward)
    has_moved = _settle(machine, action, episode, row)
    episode.step, episode.action = episode.step + 1, NONE
    episode.weight *= discount
    is_stuck = (
        is_as_before & (not has_moved) & (random == episode.random) & (sight == episode.sight)
    )
    if is_stuck and index >= machine.logged:  # Every step to come is this one again.
        left = length - episode.step
        episode.weight = left if discount == 1 else (episode.weight - last_weight) / (1 - discount)
        _execute(machine, action, episode, index)
        episode.step = length
    return True


@kernel
def advance(
    machine: Machine,
    listing: Listing,
    edges: Edges,
    episodes: Episodes,
    length: int,
    discount: float,
    stint: int,
) -> None:
    """Run each waiting episode to its end, for `stint` steps, or to an action not yet chosen."""
    last_weight = discount ** float(length)
    for index in range(len(episodes)):
        episode = episodes[index]
        if episode.step == NONE:
            _execute(machine, machine.action_count, episode, index)
            _settle(machine, machine.action_count, episode, index * machine.slot_count)
            episode.step = 0
        for _ in range(stint if episode.status == WAITING else 0):
            if not _step(machine, listing, edges, episode, index, length, discount, last_weight):
                break
