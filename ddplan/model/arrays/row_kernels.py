"""Listing, state by state, where each action leads.

A state's *key* is the sum of its codes, each times its variable's multiplier. So a successor's key
is found from the variables that change. A *row* is a distribution of successors. Many pairs of a
state and an action have the same one, which its *signature* shows before it is listed: the key of
all that is certain, plus a hash of each distribution that is not. A signature has 96 bits.

States come in order, so the next differs mostly in the last variables, and only the tables that
read those are looked at again.
"""

import numpy as np

from ddplan.add.kernels.jit import Floats, inline, kernel
from ddplan.add.kernels.nodes import children, follow, split
from ddplan.add.kernels.reduction import dot
from ddplan.add.kernels.structs import Struct, array, integer, setting
from ddplan.add.kernels.tables import LEAF, NONE, ONE, ZERO, HaltedError, Tables, scramble


def _record(*integers: str, floats: str = "") -> np.dtype[np.void]:
    return np.dtype([(name, "i8") for name in integers] + [(name, "f8") for name in floats.split()])


BIT = _record("level", "variable", "weight", "scope", "care")
"""A bit of the state, what it adds to its variable's code, and what is left to walk from it."""
VARIABLE = _record("code", "multiplier")
TABLE = _record(
    "node",
    "level",  # Of its outcome,
    "bits",
    "size",
    "variable",  # and the state variable that this is the next value of, or NONE.
    "sight_stride",
    "deepest",  # The last bit of the state that it, or that variable, reads.
    "waits",  # Whether it reads other outcomes, and so has no distribution until they are drawn.
    "is_read",  # By another table, or as a sight.
    "parents",  # Where these begin and end in `lists`: the state variables that it reads,
    "users",  # and the actions that have it.
    "end",
    "first",  # Its distribution at this state, in `chances`.
    "count",
    "key",  # Its share of the signature.
    "check",
)
ACTION = _record("tables", "end", "reward", "key", "check")
REWARD = _record("node", "deepest", floats="value")
CHANCE = _record("code", floats="chance")
SEEN = _record("round", "key", "check", "option")
"""A signature that an option of this state has, if its `round` is the current one."""
PLACE = np.dtype([("key", "i8"), ("check", "i4"), ("number", "i4")])
"""Of a hash table that is at most half full. `number` counts from 1, and is 0 where it is empty."""
OPTION = np.dtype([("reward", "f8"), ("row", "i4"), ("action", "i4")])


class Lister(Struct):
    bits = array(BIT)
    bit_count = setting()
    settings = array(np.int8)  # By level, for outcomes too.
    variables = array(VARIABLE)
    key = integer()
    changed = integer()  # The first bit that differs from the state before.

    tables = array(TABLE)  # Those that read deepest come first.
    table_count = setting()
    actions = array(ACTION)
    action_count = setting()
    rewards = array(REWARD)
    reward_count = setting()
    lists = array(np.int64)
    chances = array(CHANCE)
    undrawn = array(np.int64)  # Scratch: the tables that branch, in the row being listed.

    state_places = array(PLACE)
    state_mask = setting()
    row_places = array(PLACE)
    row_mask = setting()
    merges_actions = setting()  # Whether to keep only the best paid of actions with the same row.
    seen = array(SEEN)
    seen_mask = setting()
    round = integer()
    merges_entries = setting()  # Whether a row can come to the same successor twice.
    latest_entries = array(np.int64)  # By successor.
    has_sights = setting()

    state = integer()  # The states before this one are done.
    option_starts = array(np.int64)  # By state.
    options = array(OPTION)
    option_room = setting()
    row_count = integer()
    row_starts = array(np.int64)
    entry_count = integer()
    entry_room = setting()
    successors = array(np.int32)
    probabilities = array(np.float64)
    sights = array(np.int32)


class ListFullError(Exception):
    """The options, rows or entries need more room. The same call then goes on."""


@inline
def _set_bit(lister: Lister, depth: int, value: int) -> None:
    bit = lister.bits[depth]
    change = (value - lister.settings[bit.level]) * bit.weight
    lister.settings[bit.level] = value
    lister.variables[bit.variable].code += change
    lister.key += change * lister.variables[bit.variable].multiplier


@inline
def _take(store: Tables, lister: Lister, depth: int, value: int) -> bool:
    """Give a bit this value, if any listed state has it so."""
    bit, below = lister.bits[depth], lister.bits[depth + 1]
    scope, care = children(store, bit.scope)[value], split(store, bit.care, bit.level)[value]
    if scope == ZERO or care == ZERO:
        return False
    below.scope, below.care = scope, care
    _set_bit(lister, depth, value)
    return True


@kernel
def descend(store: Tables, lister: Lister, depth: int) -> None:
    """Set the bits from `depth` on, to the first state that there is."""
    for below in range(depth, lister.bit_count):
        if not _take(store, lister, below, 0):
            _take(store, lister, below, 1)


@inline
def _go_to(store: Tables, lister: Lister, state: float) -> None:
    for depth in range(lister.bit_count):
        before = 0.0
        if _take(store, lister, depth, 0):
            before = dot(store, lister.bits[depth + 1].care, ONE, lister.bits[depth + 1].scope)
        if state >= before:
            _take(store, lister, depth, 1)
            state -= before


@inline
def _advance(store: Tables, lister: Lister) -> None:
    depth = lister.bit_count - 1
    while depth >= 0 and (
        lister.settings[lister.bits[depth].level] or not _take(store, lister, depth, 1)
    ):
        depth -= 1
    descend(store, lister, depth + 1)
    lister.changed = depth


@inline
def _home(key: int, mask: int) -> int:
    return scramble(key, key >> 32, 0) & mask


@inline
def _find(places: np.ndarray, mask: int, key: int, check: int) -> np.record:  # type: ignore[type-arg]
    """This entry, or the empty place where it would go."""
    at = _home(key, mask)
    while places[at].number and (places[at].key != key or places[at].check != check):
        at = (at + 1) & mask
    return places[at]


@kernel
def number_states(store: Tables, lister: Lister, count: int) -> bool:
    """Enter every state under its key. False if two have the same."""
    descend(store, lister, 0)
    for state in range(count):
        place = _find(lister.state_places, lister.state_mask, lister.key, 0)
        if store.halted:
            raise HaltedError
        if place.number:
            return False
        place.key, place.number = lister.key, state + 1
        _advance(store, lister)
    return True


@kernel
def _add_chances(store: Tables, lister: Lister, position: int, f: int, bit: int, code: int) -> None:
    table = lister.tables[position]
    if bit == table.bits:
        chance = store.nodes[follow(store, f, lister.settings, LEAF)].value
        if chance:
            entry = lister.chances[table.first + table.count]
            entry.code, entry.chance = code, chance
            table.count += 1
        return
    low, high = split(store, f, table.level + bit)
    upper = code + (1 << (table.bits - bit - 1))
    if low != ZERO:
        _add_chances(store, lister, position, low, bit + 1, code)
    if high != ZERO and upper < table.size:
        _add_chances(store, lister, position, high, bit + 1, upper)


@inline
def _distribute(store: Tables, lister: Lister, position: int) -> None:
    table = lister.tables[position]
    table.count, top = 0, int(np.int64(0))
    _add_chances(
        store, lister, position, follow(store, table.node, lister.settings, table.level), top, top
    )


@inline
def _absorb(hashed: int, word: int) -> int:
    mixed = np.uint64(hashed ^ word) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0x94D049BB133111EB)
    return np.int64(mixed ^ (mixed >> np.uint64(29)))  # type: ignore[return-value]


@inline
def _is_settled(table: np.record) -> bool:
    return bool(table.count == 1 and not table.waits and not table.is_read)


@inline
def _move(lister: Lister, table: np.record, code: int) -> int:
    """What the key gains if the outcome has this code."""
    if table.variable == NONE:
        return 0
    variable = lister.variables[table.variable]
    return int((code - variable.code) * variable.multiplier)


@kernel
def _look_again(store: Tables, lister: Lister) -> None:
    """Bring the tables, the rewards and each action's signature up to date."""
    for position in range(lister.table_count):
        table = lister.tables[position]
        if table.deepest < lister.changed:
            break
        if not table.waits:
            _distribute(store, lister, position)
        if _is_settled(table):
            key, check = _move(lister, table, lister.chances[table.first].code), 0
        else:
            key, check = _absorb(table.level, 1 << 40), _absorb(table.level, 1 << 41)
            if table.waits:
                key, check = _absorb(key, table.node), _absorb(check, table.node)
                for at in range(table.parents, table.users):
                    code = lister.variables[lister.lists[at]].code
                    key, check = _absorb(key, code), _absorb(check, code)
            else:
                for at in range(table.first, table.first + table.count):
                    entry = lister.chances[at]
                    for word in (entry.code, np.float64(entry.chance).view(np.int64)):
                        key, check = _absorb(key, int(word)), _absorb(check, int(word))
            key += _move(lister, table, 0)
        if key != table.key or check != table.check:
            for at in range(table.users, table.end):
                action = lister.actions[lister.lists[at]]
                action.key += key - table.key
                action.check += check - table.check
            table.key, table.check = key, check
    for position in range(lister.reward_count):
        reward = lister.rewards[position]
        if reward.deepest >= lister.changed:
            reward.value = store.nodes[follow(store, reward.node, lister.settings, LEAF)].value


@inline
def _enter(lister: Lister, key: int, sight: int, chance: float) -> None:
    successor = _find(lister.state_places, lister.state_mask, key, 0).number - 1
    entry = lister.entry_count
    if lister.merges_entries:
        twin = lister.latest_entries[successor]
        is_listed = lister.row_starts[lister.row_count] <= twin < entry
        if (
            is_listed
            and lister.successors[twin] == successor
            and (not lister.has_sights or lister.sights[twin] == sight)
        ):
            lister.probabilities[twin] += chance
            return
        lister.latest_entries[successor] = entry
    if entry == lister.entry_room:
        raise ListFullError
    lister.successors[entry], lister.probabilities[entry] = successor, chance
    if lister.has_sights:
        lister.sights[entry] = sight
    lister.entry_count = entry + 1


@kernel
def _expand(store: Tables, lister: Lister, at: int, key: int, sight: int, chance: float) -> None:
    """Enter every way of drawing the tables in `undrawn`, from `at` up to a NONE."""
    position = lister.undrawn[at]
    table = lister.tables[position]
    if store.halted:
        raise HaltedError
    if table.waits:
        _distribute(store, lister, position)
    for index in range(table.first, table.first + table.count):
        code, joint = lister.chances[index].code, chance * lister.chances[index].chance
        after, seen = key + _move(lister, table, code), sight + code * table.sight_stride
        for bit in range(table.bits if table.is_read else 0):
            lister.settings[table.level + bit] = code >> (table.bits - 1 - bit) & 1
        if lister.undrawn[at + 1] == NONE:
            _enter(lister, after, seen, joint)
        else:
            _expand(store, lister, at + 1, after, seen, joint)


@inline
def _row(store: Tables, lister: Lister, action: np.record) -> int:
    key, check = lister.key + action.key, int(np.int32(action.check))
    place = _find(lister.row_places, lister.row_mask, key, check)
    if not place.number:
        if 2 * lister.row_count >= lister.row_mask:
            raise ListFullError
        lister.entry_count, settled, count = lister.row_starts[lister.row_count], lister.key, 0
        for at in range(action.tables, action.end):
            table = lister.tables[lister.lists[at]]
            if _is_settled(table):
                settled += table.key
            else:
                lister.undrawn[count], count = lister.lists[at], count + 1
        lister.undrawn[count] = NONE
        if count:
            _expand(store, lister, 0, settled, 0, 1.0)
        else:
            _enter(lister, settled, 0, 1.0)
        lister.row_count += 1
        lister.row_starts[lister.row_count] = lister.entry_count
        place.key, place.check, place.number = key, check, lister.row_count
    return int(place.number - 1)


@inline
def _offer(lister: Lister, first: int) -> int:
    """Write this state's options from `first`, without their rows. Returns where they end."""
    end = first
    lister.round += 1
    for position in range(lister.action_count):
        action = lister.actions[position]
        reward, at = lister.rewards[action.reward].value, end
        if lister.merges_actions:
            if reward == -np.inf:
                continue
            # Direct-mapped: now and then two equal rows miss each other, which is harmless.
            seen = lister.seen[_home(action.key, lister.seen_mask)]
            if seen.round == lister.round and seen.key == action.key and seen.check == action.check:
                if reward <= lister.options[seen.option].reward:
                    continue
                at = seen.option
            seen.round, seen.key, seen.check, seen.option = (
                lister.round,
                action.key,
                action.check,
                at,
            )
        lister.options[at].reward, lister.options[at].action = reward, position
        end = max(end, at + 1)
    return end


@kernel
def list_rows(store: Tables, lister: Lister, last: int) -> None:
    """Go on to the state numbered `last`."""
    while lister.state < last:
        first = lister.option_starts[lister.state]
        if first + lister.action_count > lister.option_room:
            raise ListFullError
        _look_again(store, lister)
        end = _offer(lister, first)
        for at in range(first, end):  # The table is large: have its misses of the cache overlap.
            key = lister.key + lister.actions[lister.options[at].action].key
            lister.options[at].row = lister.row_places[_home(key, lister.row_mask)].number
        for at in range(first, end):
            lister.options[at].row = _row(store, lister, lister.actions[lister.options[at].action])
        lister.state += 1
        lister.option_starts[lister.state] = end
        _advance(store, lister)


@kernel
def rehash_rows(lister: Lister, old: Lister) -> None:
    for at in range(old.row_mask + 1):
        given = old.row_places[at]
        if given.number:
            place = _find(lister.row_places, lister.row_mask, given.key, given.check)
            place.key, place.check, place.number = given.key, given.check, given.number


@kernel
def measure(store: Tables, lister: Lister, states: Floats, totals: Floats) -> None:
    """Add up, over some states, the options and their entries, as if no row were shared."""
    totals[0] = totals[1] = 0.0
    for seed in range(len(states)):
        _go_to(store, lister, states[seed])
        lister.changed = NONE
        _look_again(store, lister)
        for option in range(_offer(lister, 0)):
            action, entries = lister.actions[lister.options[option].action], 1.0
            for at in range(action.tables, action.end):
                table = lister.tables[lister.lists[at]]
                if table.waits:
                    _distribute(store, lister, lister.lists[at])
                entries *= table.count
                code = lister.chances[table.first + seed % table.count].code
                for bit in range(table.bits):
                    lister.settings[table.level + bit] = code >> (table.bits - 1 - bit) & 1
            totals[0], totals[1] = totals[0] + 1, totals[1] + entries
