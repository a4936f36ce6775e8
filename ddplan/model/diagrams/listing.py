"""Arrays by state, for running the policy of a model that has few.

States are numbered in the manager's order of variables, the last changing fastest.
"""

import dataclasses
import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram, Scope, Variable
from ddplan.add.arrays import to_list
from ddplan.model.arrays.beliefs.export import Listed, tabulate
from ddplan.model.arrays.rows import RowLister
from ddplan.model.arrays.states import StateList
from ddplan.model.model import Model

_MAX_STATES = 1 << 12
_MAX_NUMBERS = 1 << 25
_MAX_STEP_ENTRIES = 1 << 22


class TooLargeError(Exception):
    """Diagrams will have to do."""


def check_size(model: Model, functions: int) -> None:
    if model.state_count > min(_MAX_STATES, _MAX_NUMBERS // functions):
        raise TooLargeError


def by_state(
    model: Model, functions: Sequence[Diagram | Listed], scope: Scope | None = None
) -> NDArray[np.float64]:
    """A row for each state, and a column for each function."""
    within, count = scope or Scope(model.manager, model.states), model.state_count
    return tabulate(functions, lambda f: to_list(f, within, count), count).T


def from_states(model: Model, values: NDArray[np.float64]) -> Diagram:
    states = _in_order(model)
    return model.manager.from_numpy(values.reshape([x.size for x in states]), states)


def joint_step(
    model: Model, actions: Collection[int]
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.float64]]:
    """P(next state, sight | state, action) for these actions, as compressed rows: where each row
    starts, by action, sight and state; then each entry's next state and probability.

    A sight numbers the values of `model.sights`, the last changing fastest.
    """
    states, count = _in_order(model), model.state_count
    sight_count = math.prod(x.size for x in model.sights(at_start=False))
    row_count = len(model.actions) * sight_count * count
    if row_count > _MAX_NUMBERS:
        raise TooLargeError
    shown = np.zeros(count, np.int64)  # Each state's share of the sight.
    codes = np.indices([x.size for x in states]).reshape(len(states), count)
    for x in model.observed:
        shown = shown * x.size + codes[states.index(x)]
    shown_count = math.prod(x.size for x in model.observed)

    taken = np.array(sorted(actions))
    acting = dataclasses.replace(model, actions=tuple(model.actions[a] for a in taken))
    unpaid = [model.manager.constant(0)] * len(taken)
    lister = RowLister(acting, StateList(model), unpaid, sights=model.observations)
    if lister.entries > _MAX_STEP_ENTRIES:
        raise TooLargeError
    listed = lister.build()
    firsts = listed.row_starts[listed.options["row"]]
    lengths = listed.row_starts[listed.options["row"] + 1] - firsts
    entries = (firsts - lengths.cumsum() + lengths).repeat(lengths) + np.arange(lengths.sum())
    now, action = np.divmod(np.arange(len(lengths)).repeat(lengths), len(taken))
    after, chances = listed.successors[entries].astype(np.int64), listed.probabilities[entries]
    sights = shown[after] + (listed.sights[entries] * shown_count if model.observations else 0)
    rows = (taken[action] * sight_count + sights) * count + now
    order = rows.argsort(kind="stable")
    starts = np.zeros(row_count + 1, np.int32)
    np.cumsum(np.bincount(rows, minlength=row_count), out=starts[1:])
    return starts, after[order], chances[order]


def _in_order(model: Model) -> list[Variable]:
    return sorted(model.states, key=lambda x: x.encoding.level)
