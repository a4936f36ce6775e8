"""Arrays by state, for running the policy of a model that has few.

States are numbered in the manager's order of variables, the last changing fastest.
"""

import math
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram, Scope, Variable
from ddplan.add.arrays import to_list
from ddplan.add.entries import TooManyEntriesError
from ddplan.model.model import Model
from ddplan.model.tables import identity

_MAX_STATES = 1 << 12
_MAX_NUMBERS = 1 << 24
_MAX_STEP_ENTRIES = 1 << 22


class TooLargeError(Exception):
    """Diagrams will have to do."""


def check_size(model: Model, functions: int) -> None:
    if model.state_count > min(_MAX_STATES, _MAX_NUMBERS // functions):
        raise TooLargeError


def by_state(
    model: Model, diagrams: Sequence[Diagram], scope: Scope | None = None
) -> NDArray[np.float64]:
    """A row for each state, and a column for each diagram."""
    scope = scope or Scope(model.manager, model.states)
    table = np.empty((len(diagrams), model.state_count))
    for f, row in zip(diagrams, table, strict=True):
        row[:] = to_list(f, scope, len(row))
    return np.ascontiguousarray(table.T)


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

    columns, parts = [states, [x.next for x in states], model.observations], []
    allowance = _MAX_STEP_ENTRIES // len(actions)
    for action in actions:
        tables = {x.next: identity(x) for x in states if x.next not in model.actions[action].tables}
        joint = model.manager.constant(1)
        for table in (*model.actions[action].tables.values(), *tables.values()):
            joint *= table
            if joint.node_count > allowance:
                raise TooLargeError
        try:
            entries, chances = joint.to_entries(columns, limit=allowance)
        except TooManyEntriesError:
            raise TooLargeError from None
        now, after, observation = entries.T
        sights = observation * shown_count + shown[after]
        parts.append(((action * sight_count + sights) * count + now, after, chances))
    rows, after, chances = map(np.concatenate, zip(*parts, strict=True))
    order = rows.argsort(kind="stable")
    starts = np.zeros(row_count + 1, np.int32)
    np.cumsum(np.bincount(rows, minlength=row_count), out=starts[1:])
    return starts, after[order], chances[order]


def _in_order(model: Model) -> list[Variable]:
    return sorted(model.states, key=lambda x: x.encoding.level)
