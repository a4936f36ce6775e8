"""Bellman backups on arrays."""

import functools
from collections.abc import Sequence

import numpy as np

from ddplan import add
from ddplan.add.kernels.jit import Floats, Integers, Shorts
from ddplan.model.arrays.operator import Operator
from ddplan.model.model import Model
from ddplan.model.representation import Frozen


class ArrayDynamics:
    """Implements `representation.Dynamics`. No array is changed once it has been given out."""

    name = "array"
    resolution = add.RESOLUTION
    """Arithmetic here is finer, but the tables come from diagrams, and a policy becomes one."""

    def __init__(self, model: Model, operator: Operator) -> None:
        assert model.discount is not None
        self.model = model
        self.discount = model.discount
        self.manager = model.manager
        self.operator = operator
        self.states = operator.states

    @property
    def work(self) -> int:
        return self.manager.work

    def constant(self, value: float) -> Floats:
        return np.full(self.states.count, float(value))

    def last_values(self) -> Floats:
        terms = () if self.model.horizon is None else self.model.terminal_rewards
        return sum(map(self.states.array, terms), self.constant(0))

    def action_values(self, values: Floats, action: int) -> Floats:
        return self.operator.action_values(values, action)

    def backup(self, values: Floats) -> Floats:
        return self.operator.improve(values)[0]

    def improve(self, values: Floats) -> tuple[Floats, Shorts]:
        return self.operator.improve(values)

    def freeze(self, old: Floats, new: Floats, choices: Shorts) -> Frozen[Floats]:
        return Frozen(new, *self.operator.following(choices), lambda values: values)

    def minimum(self, f: Floats, g: Floats) -> Floats:
        return np.minimum(f, g)

    def maximum(self, functions: Sequence[Floats]) -> Floats:
        return functools.reduce(np.maximum, functions)

    @staticmethod
    def difference_range(f: Floats, g: Floats) -> tuple[float, float]:
        difference = f - g
        return float(difference.min()), float(difference.max())

    def start_value(self, values: Floats) -> float:
        support, chances = self._start
        return float(chances @ values[support])

    @functools.cached_property
    def _start(self) -> tuple[Integers | slice, Floats]:
        start = add.product([self.manager.constant(1), *self.model.start.values()])
        chances = self.states.array(start)
        is_dense = 4 * np.count_nonzero(chances) > len(chances)
        support = slice(None) if is_dense else np.flatnonzero(chances)
        return support, chances[support]
