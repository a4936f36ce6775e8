"""What the kernels that list rows work on.

A state's *key* is the sum of its codes, each times its variable's multiplier. So a successor's key
is found from the variables that change. A *row* is a distribution of successors. Many pairs of a
state and an action have the same one, which its *signature* shows before it is listed: the key of
all that is certain, plus a hash of each distribution that is not. A signature has 96 bits.
"""

import numpy as np

from ddplan.add.kernels.jit import inline
from ddplan.add.kernels.structs import Struct, array, integer, setting
from ddplan.add.kernels.tables import scramble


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
def home(key: int, mask: int) -> int:
    return scramble(key, key >> 32, 0) & mask


@inline
def find(places: np.ndarray, mask: int, key: int, check: int) -> np.record:  # type: ignore[type-arg]
    """This entry, or the empty place where it would go."""
    at = home(key, mask)
    while places[at].number and (places[at].key != key or places[at].check != check):
        at = (at + 1) & mask
    return places[at]
