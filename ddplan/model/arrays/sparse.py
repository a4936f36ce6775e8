"""The step as a sparse matrix, for models whose states have few successors."""

import numpy as np

from ddplan.add.kernels.jit import Floats, Integers, Shorts, inline, kernel
from ddplan.add.kernels.structs import Struct, array, setting
from ddplan.model.arrays.operator import WORK_OF_A_BACKUP, Crew, Sweep
from ddplan.model.arrays.row_layout import OPTION
from ddplan.model.arrays.rows import Rows
from ddplan.model.arrays.states import StateList
from ddplan.model.model import Model

_WORK_OF_AN_ENTRY = 0.03
_WORK_OF_AN_OPTION = 0.06
_WORK_OF_A_STATE = 0.15


def estimated_work(states: float, options: float, entries: float) -> float:
    """Of one backup."""
    listed = _WORK_OF_AN_OPTION * options + _WORK_OF_AN_ENTRY * entries
    return WORK_OF_A_BACKUP + _WORK_OF_A_STATE * states + listed


class _Matrix(Struct):
    """The fields of `Rows`, and what every action pays."""

    option_starts = array(np.int64)
    options = array(OPTION)
    row_starts = array(np.int64)
    successors = array(np.int32)
    probabilities = array(np.float64)
    shared_reward = array(np.float64)
    expectations = array(np.float64)  # By row.
    state_count = setting()


class SparseOperator:
    """Implements `operator.Operator`. `action_values` needs rows with no actions merged."""

    def __init__(
        self, model: Model, states: StateList, rows: Rows, shared_reward: Floats, crew: Crew
    ) -> None:
        self._model, self._crew = model, crew
        self.states, self.rows = states, rows
        self._matrix = matrix = _Matrix()
        matrix.option_starts, matrix.options, matrix.row_starts, *entries, _ = rows
        matrix.successors, matrix.probabilities = entries
        matrix.shared_reward, matrix.state_count = shared_reward, states.count
        matrix.expectations = np.empty(len(rows.row_starts) - 1)
        self._work = estimated_work(states.count, len(rows.options), len(rows.successors))
        self._row_parts = crew.parts(len(matrix.expectations), self._work / 2)
        self._state_parts = crew.parts(states.count, self._work / 2)

    def improve(self, values: Floats) -> tuple[Floats, Shorts]:
        self._model.manager.checkpoint(self._work)
        matrix, discount = self._matrix, self._model.discount
        self._crew.run(_expect, [(matrix, *part, discount, values) for part in self._row_parts])
        results = np.empty(len(values)), np.empty(len(values), np.int16)
        self._crew.run(_maximise, [(matrix, *part, *results) for part in self._state_parts])
        return results

    def action_values(self, values: Floats, action: int) -> Floats:
        count = len(self._model.actions)
        assert len(self.rows.options) == count * len(values)
        return self._follow(np.arange(action, len(self.rows.options), count), values, 1 / count)

    def following(self, choices: Shorts) -> Sweep:
        chosen = np.empty(len(choices), np.int64)
        entries = _find_options(self._matrix, choices, chosen)
        share = estimated_work(len(chosen), len(chosen), entries) / self._work
        return lambda values: self._follow(chosen, values, share), share

    def _follow(self, chosen: Integers, values: Floats, share: float) -> Floats:
        self._model.manager.checkpoint(share * self._work)
        results, parts = np.empty(len(values)), self._crew.parts(len(values), share * self._work)
        rest = chosen, self._model.discount, values, results
        self._crew.run(_follow, [(self._matrix, *part, *rest) for part in parts])
        return results


@inline
def _expectation(matrix: _Matrix, row: int, values: Floats) -> float:
    """Two sums at once, since each addition waits for the one before it."""
    entry, end = matrix.row_starts[row], matrix.row_starts[row + 1]
    first = second = 0.0
    while entry + 1 < end:
        first += matrix.probabilities[entry] * values[np.uint32(matrix.successors[entry])]
        second += matrix.probabilities[entry + 1] * values[np.uint32(matrix.successors[entry + 1])]
        entry += 2
    if entry < end:
        first += matrix.probabilities[entry] * values[np.uint32(matrix.successors[entry])]
    return first + second


@kernel
def _expect(matrix: _Matrix, first: int, end: int, discount: float, values: Floats) -> None:
    for row in range(first, end):
        matrix.expectations[row] = discount * _expectation(matrix, row, values)


@kernel
def _maximise(matrix: _Matrix, first: int, end: int, results: Floats, choices: Shorts) -> None:
    for state in range(first, end):
        best, action = -np.inf, 0
        for at in range(matrix.option_starts[state], matrix.option_starts[state + 1]):
            option = matrix.options[at]
            value = option.reward + matrix.expectations[option.row]
            action = option.action if value > best else action
            best = max(best, value)
        results[state], choices[state] = matrix.shared_reward[state] + best, action


@kernel
def _find_options(matrix: _Matrix, choices: Shorts, chosen: Integers) -> int:
    """Returns how many entries they have."""
    entries = 0
    for state in range(matrix.state_count):
        at = matrix.option_starts[state]
        while matrix.options[at].action != choices[state]:
            at += 1
        chosen[state], row = at, matrix.options[at].row
        entries += matrix.row_starts[row + 1] - matrix.row_starts[row]
    return entries


@kernel
def _follow(
    matrix: _Matrix,
    first: int,
    end: int,
    chosen: Integers,
    discount: float,
    values: Floats,
    results: Floats,
) -> None:
    for state in range(first, end):
        option = matrix.options[chosen[state]]
        own = option.reward + discount * _expectation(matrix, option.row, values)
        results[state] = matrix.shared_reward[state] + own
