"""The simulator's inner loops.

A batch of episodes moves in step. At each one they queue up by action, and each table is then run
for a whole queue, which keeps the loops short and their branches predictable.

An episode's codes lie in *slots*: the state, the next state, then the observations. Between steps
the next state equals the state, so a variable that an action leaves alone costs nothing. Each
episode has a random stream of its own, so how they are batched makes no difference.
"""

import numpy as np

from ddplan.add.kernels.jit import Integers, inline, kernel
from ddplan.add.kernels.structs import Struct, array, integer, setting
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


class Machine(Struct):
    """The world, and how the policy chooses."""

    jumps = array(np.int64)
    outcomes = array(OUTCOME)
    instructions = array(INSTRUCTION)
    actions = array(ACTION)  # Then one more, which draws the start and pays the terminal reward.
    action_count = setting()
    variable_count = setting()
    slot_count = setting()
    at_rest = setting()  # A lookup: whether no action can move or pay anything any more.

    choices = array(np.int64)  # Lookups of the action, by steps to go; the last serves for more.
    choice_count = setting()  # If there are none, the edges of the belief graph choose.
    sights = array(SIGHT)
    sight_count = setting()
    sight_shares = array(np.int64)


class Batch(Struct):
    """An array by something and episode has `size` entries for each something."""

    size = setting()
    length = setting()
    step = integer()  # NONE until the start has been drawn.
    codes = array(np.int32)  # By slot and episode.
    earned = array(np.float64)  # By term and episode.
    random = array(np.uint64)
    beliefs = array(np.int32)
    is_still = array(np.int8)  # Whether the last step drew nothing at random and moved nothing.
    surprises = integer()

    waiting = array(np.int32)  # The episodes that have yet to join a queue in this step.
    waiting_count = integer()
    given = array(np.int64)  # For those, an action from Python, or NONE.
    sights = array(np.uint64)  # For those, the hash of what was seen, if the graph lacks the edge.
    queues = array(np.int32)  # By action and place.
    queue_lengths = array(np.int64)
    steps_taken = array(np.int64)  # By episode, once it has ended.

    logged = setting()  # How many episodes go in the logs.
    logged_codes = array(np.int32)  # By episode and step: the slots, then the action.
    logged_rewards = array(np.float64)


class UnavailableError(Exception):
    """The first episode in `waiting` was given the action in `given`, which it cannot take."""


@inline
def _find(machine: Machine, batch: Batch, lookup: int, episode: int) -> int:
    while lookup >= 0:
        code = batch.codes[machine.jumps[lookup] * batch.size + episode]
        lookup = machine.jumps[lookup + 1 + code]
    return ~lookup


@inline
def _number(machine: Machine, batch: Batch, lookup: int, episode: int) -> float:
    return float(machine.outcomes[_find(machine, batch, lookup, episode)].weight)


@inline
def _uniform(batch: Batch, episode: int) -> float:
    """SplitMix64 (Steele, Lea and Flood, 2014), whose state is one word."""
    bits = batch.random[episode] = batch.random[episode] + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53)


@kernel
def _draw(machine: Machine, batch: Batch, action: int, first: int, end: int) -> None:
    """Draw an action's outcomes, for the episodes at these places in the queues."""
    for position in range(machine.actions[action].draws, machine.actions[action].payments):
        lookup, slot = machine.instructions[position].lookup, machine.instructions[position].target
        column = slot * batch.size
        for place in range(first, end):
            episode = batch.queues[place]
            at = _find(machine, batch, lookup, episode)
            code = machine.outcomes[at].code
            if machine.outcomes[at].count > 1:
                pick = _uniform(batch, episode) * machine.outcomes[at].count
                outcome = machine.outcomes[at + np.int64(pick)]
                is_own = pick - np.int64(pick) < outcome.weight
                code = outcome.alias + is_own * (outcome.code - outcome.alias)  # With no branch.
                batch.is_still[episode] = 0
            batch.codes[column + episode] = code


@kernel
def _pay(machine: Machine, batch: Batch, action: int, first: int, end: int, weight: float) -> None:
    for position in range(machine.actions[action].payments, machine.actions[action].end):
        lookup, term = machine.instructions[position].lookup, machine.instructions[position].target
        column = term * batch.size
        for place in range(first, end):
            episode = batch.queues[place]
            batch.earned[column + episode] += weight * _number(machine, batch, lookup, episode)


@kernel
def _settle(machine: Machine, batch: Batch, action: int, first: int, end: int) -> None:
    """Make the next state the state, and have the episodes wait for their next action."""
    for position in range(machine.actions[action].draws, machine.actions[action].payments):
        slot = machine.instructions[position].target
        if slot < 2 * machine.variable_count:
            old, new = (slot - machine.variable_count) * batch.size, slot * batch.size
            for place in range(first, end):
                episode = batch.queues[place]
                batch.is_still[episode] &= batch.codes[old + episode] == batch.codes[new + episode]
                batch.codes[old + episode] = batch.codes[new + episode]
    shift = batch.waiting_count - first
    for place in range(first, end):
        batch.waiting[shift + place] = batch.queues[place]
    batch.waiting_count = shift + end


@kernel
def _check_and_log(machine: Machine, batch: Batch, action: int, first: int, end: int) -> None:
    program = machine.actions[action]
    if program.available < 0 and machine.outcomes[~program.available].weight and not batch.logged:
        return
    for place in range(first, end):
        episode = batch.queues[place]
        if not _number(machine, batch, program.available, episode):
            batch.waiting[0], batch.given[episode] = episode, action
            raise UnavailableError
        if episode < batch.logged:
            line = episode * batch.length + batch.step
            batch.logged_rewards[line] = 0.0
            for position in range(program.payments, program.end):
                lookup = machine.instructions[position].lookup
                batch.logged_rewards[line] += _number(machine, batch, lookup, episode)
            line *= machine.slot_count + 1
            for slot in range(machine.slot_count):
                batch.logged_codes[line + slot] = batch.codes[slot * batch.size + episode]
            batch.logged_codes[line + machine.slot_count] = action


@inline
def _follow(machine: Machine, batch: Batch, listing: Listing, edges: Edges, episode: int) -> int:
    """Move to the next belief, and return its action; or NONE, if Python must make the edge."""
    source, hashed = batch.beliefs[episode], np.uint64(0)
    for position in range(machine.sight_count):
        seen = machine.sights[position]
        hashed += np.uint64(batch.codes[seen.slot * batch.size + episode]) * seen.multiplier
    edge = find(edges, source, hashed)
    if edge.target == START:
        batch.sights[episode] = hashed
        if not listing.state_count:
            return NONE
        sight = 0
        for position in range(machine.sight_count):
            seen = machine.sights[position]
            sight += machine.sight_shares[
                seen.shares + batch.codes[seen.slot * batch.size + episode]
            ]
        target = successor(listing, edges, source, sight)
        if target == NONE:
            return NONE
        edge = find(edges, source, hashed)
        edge.source, edge.sight, edge.target = source, hashed, target
        edge.action = listing.world_actions[listing.beliefs[target].action]
        edges.count += 1
    if edge.surprises:
        batch.surprises += 1
    batch.is_still[episode] &= (edge.target == source) & (edge.surprises == 0)
    batch.beliefs[episode] = edge.target
    return np.int64(edge.action)  # type: ignore[return-value]


@kernel
def _queue_up(machine: Machine, batch: Batch, listing: Listing, edges: Edges, rest: float) -> None:
    """Put each waiting episode in its action's queue, or in the last one if it has ended. `rest` is
    the weight of this step and all those after it."""
    ended, left, still_waiting = machine.action_count, batch.length - batch.step, 0
    for position in range(batch.waiting_count):
        episode = batch.waiting[position]
        if left == 0 or _number(machine, batch, machine.at_rest, episode):
            action = ended
        elif machine.choice_count:
            choice = machine.choices[min(left, machine.choice_count) - 1]
            action = np.int64(_number(machine, batch, choice, episode))
            batch.is_still[episode] &= machine.choice_count == 1
        elif machine.sight_count:
            action = _follow(machine, batch, listing, edges, episode)
        else:
            action, batch.given[episode], batch.is_still[episode] = batch.given[episode], NONE, 0
        if action == NONE:
            batch.waiting[still_waiting] = episode
            still_waiting += 1
            continue
        if batch.is_still[episode] and action != ended and episode >= batch.logged:
            place = ended * batch.size + batch.queue_lengths[ended]  # Every step is the last again.
            batch.queues[place] = episode
            _pay(machine, batch, action, place, place + 1, rest)
            action = ended
        batch.is_still[episode] = 1
        batch.queues[action * batch.size + batch.queue_lengths[action]] = episode
        batch.queue_lengths[action] += 1
    batch.waiting_count = still_waiting


@kernel
def advance(
    machine: Machine, batch: Batch, listing: Listing, edges: Edges, discount: float, steps: int
) -> bool:
    """Take up to `steps` steps. True if it stopped because the waiting episodes need Python."""
    ends, last_weight = machine.action_count, discount ** float(batch.length)
    if batch.step == NONE:
        for episode in range(batch.size):
            batch.queues[episode] = episode
        _draw(machine, batch, ends, 0, batch.size)
        _settle(machine, batch, ends, 0, batch.size)
        batch.step = 0
    for _ in range(steps):
        weight = discount ** float(batch.step)
        rest = (
            batch.length - batch.step if discount == 1 else (weight - last_weight) / (1 - discount)
        )
        _queue_up(machine, batch, listing, edges, rest)
        if batch.waiting_count:
            return True
        for action in range(ends + 1):
            first = action * batch.size
            end, batch.queue_lengths[action] = first + batch.queue_lengths[action], 0
            if action == ends:
                _pay(machine, batch, action, first, end, last_weight)
                for place in range(first, end):
                    batch.steps_taken[batch.queues[place]] = batch.step
            elif first < end:
                _draw(machine, batch, action, first, end)
                _check_and_log(machine, batch, action, first, end)
                _pay(machine, batch, action, first, end, weight)
                _settle(machine, batch, action, first, end)
        batch.step += 1
        if not batch.waiting_count:
            break
    return False


@kernel
def step_alone(machine: Machine, batch: Batch, action: int, moves: bool) -> float:
    """For a batch of one episode. Returns what the action pays."""
    program, reward = machine.actions[action], 0.0
    _draw(machine, batch, action, 0, int(moves))
    for position in range(program.payments, program.end):
        reward += _number(machine, batch, machine.instructions[position].lookup, 0)
    batch.waiting_count = 0
    _settle(machine, batch, action, 0, 1)
    return reward


@kernel
def list_available(machine: Machine, batch: Batch, flags: Integers) -> None:
    for action in range(machine.action_count):
        flags[action] = _number(machine, batch, machine.actions[action].available, 0) != 0
