"""Listing, state by state, where each action leads.

States come in order, so the next differs mostly in the last variables, and only the tables that
read those are looked at again.
"""

import numpy as np

from ddplan.add.kernels.jit import Floats, inline, kernel
from ddplan.add.kernels.nodes import follow, split
from ddplan.add.kernels.tables import LEAF, NONE, ZERO, HaltedError, Tables
from ddplan.model.arrays.row_layout import Lister, ListFullError, find, home
from ddplan.model.arrays.state_walk import advance, go_to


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
    successor = find(lister.state_places, lister.state_mask, key, 0).number - 1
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
    place = find(lister.row_places, lister.row_mask, key, check)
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
            seen = lister.seen[home(action.key, lister.seen_mask)]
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
            lister.options[at].row = lister.row_places[home(key, lister.row_mask)].number
        for at in range(first, end):
            lister.options[at].row = _row(store, lister, lister.actions[lister.options[at].action])
        lister.state += 1
        lister.option_starts[lister.state] = end
        advance(store, lister)


@kernel
def rehash_rows(lister: Lister, old: Lister) -> None:
    for at in range(old.row_mask + 1):
        given = old.row_places[at]
        if given.number:
            place = find(lister.row_places, lister.row_mask, given.key, given.check)
            place.key, place.check, place.number = given.key, given.check, given.number


@kernel
def measure(store: Tables, lister: Lister, states: Floats, totals: Floats) -> None:
    """Add up, over some states, the options and their entries, as if no row were shared."""
    totals[0] = totals[1] = 0.0
    for seed in range(len(states)):
        go_to(store, lister, states[seed])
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
