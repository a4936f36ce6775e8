"""A backup frozen into a sparse operator on the leaves of a value diagram.

Once a diagram has stopped growing, mostly its leaves move. One state stands for each leaf, and
where each action leads from it is found once; further backups then need no hashing. The other
states of a leaf may behave differently, so the result is a guess, for a real backup to start from.
"""

import math
from collections.abc import Sequence

import numpy as np

from ddplan import add
from ddplan.add import Diagram, Substitution
from ddplan.add.kernels.jit import Floats, Integers, kernel
from ddplan.add.kernels.nodes import children, follow
from ddplan.add.kernels.structs import Struct, array, integer, setting
from ddplan.add.kernels.substitution import END
from ddplan.add.kernels.tables import LEAF, NONE, HaltedError, Tables
from ddplan.add.kernels.transfer import ROW
from ddplan.model.representation import Frozen

_ENTRIES_OF_A_ROW = 8
"""On average, at most. States with many successors are better served by the memoised walk."""
_MOST_ROWS = 1 << 22
_SHARE = 1 / 50


class _Spread(Struct):
    rows = array(ROW)  # The value diagram.
    root = setting()
    parents = array(np.int64)  # By row.
    settings = array(np.int8)  # By level: the state that stands for the current leaf.
    level_count = setting()
    pair = integer()  # Of an action and a leaf.
    count = integer()
    room = setting()
    pairs = array(np.int64)  # The entries.
    targets = array(np.int64)
    chances = array(np.float64)


def frozen_backup(
    values: Diagram,
    care: Diagram | None,
    steps: Sequence[Substitution],
    rewards: tuple[Diagram, Sequence[Diagram]],
    discount: float,
) -> Frozen[Diagram] | None:
    """`steps` has each action's expectation, and `rewards` the shared part and each one's own."""
    store = values.manager.store
    masked = values if care is None else add.where(care, values, math.nan)
    rows, [root] = store.export([masked.node])
    leaves = np.flatnonzero((rows["level"] == LEAF) & ~np.isnan(rows["value"]))
    leaves = leaves[rows["value"][leaves].argsort()]
    if (pair_count := len(steps) * len(leaves)) > _MOST_ROWS:
        return None
    spread = _Spread()
    spread.rows, spread.root, spread.parents = rows, root, np.full(len(rows), NONE)
    for side in ("low", "high"):
        decisions = np.flatnonzero(rows["level"] != LEAF)
        spread.parents[rows[side][decisions]] = decisions
    spread.settings, spread.level_count = np.zeros(store.bits, np.int8), store.bits
    spread.room = room = _ENTRIES_OF_A_ROW * pair_count
    spread.pairs, spread.targets = np.empty(room, np.int64), np.empty(room, np.int64)
    spread.chances, paid = np.empty(room), np.empty(pair_count)
    plans = np.array([step.node for step in steps], np.int64)
    own = np.array([f.node for f in rewards[1]], np.int64)
    store.run(_spread_all, spread, leaves, plans, rewards[0].node, own, paid)
    if (count := spread.count) > room:
        return None
    positions = np.zeros(len(rows), np.int64)
    positions[leaves] = np.arange(len(leaves))
    pairs, targets = spread.pairs[:count], positions[spread.targets[:count]]
    weights, first = discount * spread.chances[:count], rows["value"][leaves]

    def apply(old: Floats) -> Floats:
        values.manager.checkpoint(count / 8)
        options = paid + np.bincount(pairs, weights * old[targets], pair_count)
        return options.reshape(len(steps), -1).max(0)

    def thaw(new: Floats) -> Diagram:
        return values.map(lambda own: new[first.searchsorted(own)])

    return Frozen(first, apply, _SHARE, thaw)


@kernel
def _spread(store: Tables, spread: _Spread, f: int, plan: int, chance: float) -> None:
    """The walk of `substitution.substitute`, from one state and forwards."""
    row = spread.rows[f]
    if chance == 0 or spread.count > spread.room:
        return
    if row.level == LEAF:
        at = spread.count
        if at < spread.room:
            spread.pairs[at], spread.targets[at], spread.chances[at] = spread.pair, f, chance
        spread.count += 1
        return
    while plan != END and store.nodes[store.nodes[plan].high].level < row.level:
        plan = store.nodes[store.nodes[plan].high].low
    if plan == END or row.level < store.nodes[plan].level:
        _spread(store, spread, row.high if spread.settings[row.level] else row.low, plan, chance)
        return
    low, high = (row.low, row.high) if row.level == store.nodes[plan].level else (f, f)
    coin, fork = children(store, plan)
    if_clear, if_set = children(store, fork)
    rare = store.nodes[follow(store, coin, spread.settings, LEAF)].value
    _spread(store, spread, low, if_clear, chance * (-rare if rare < 0 else 1 - rare))
    _spread(store, spread, high, if_set, chance * (1 + rare if rare < 0 else rare))


@kernel
def _spread_all(
    store: Tables,
    spread: _Spread,
    leaves: Integers,
    plans: Integers,
    shared: int,
    rewards: Integers,
    paid: Floats,
) -> None:
    for position in range(len(leaves)):
        if store.halted:
            raise HaltedError
        for level in range(spread.level_count):
            spread.settings[level] = 0
        below = leaves[position]
        while spread.parents[below] != NONE:
            above = spread.parents[below]
            spread.settings[spread.rows[above].level] = spread.rows[above].high == below
            below = above
        common = store.nodes[follow(store, shared, spread.settings, LEAF)].value
        for action in range(len(plans)):
            spread.pair = action * len(leaves) + position
            own = follow(store, rewards[action], spread.settings, LEAF)
            paid[spread.pair] = common + store.nodes[own].value
            _spread(store, spread, spread.root, plans[action], 1.0)
