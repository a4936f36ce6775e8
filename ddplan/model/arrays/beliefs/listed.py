"""What the belief space needs to know of the listed states."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ddplan import add
from ddplan.add import Diagram, Variable
from ddplan.add.arrays import from_list
from ddplan.add.kernels.jit import Floats, Integers
from ddplan.model.arrays.beliefs.closure import renumbered
from ddplan.model.arrays.beliefs.kernels.beliefs import ROW
from ddplan.model.arrays.beliefs.kernels.lanes import address_of
from ddplan.model.arrays.beliefs.vectors import ArrayVector, Blocks, BlockVector, WholeVector
from ddplan.model.arrays.states import StateList
from ddplan.model.model import Model


def codes_of(states: StateList, x: Variable) -> Integers:
    """The position of the variable's value, in each state."""
    return states.array(x.manager.from_numpy(np.arange(x.size), [x])).astype(np.int64)


class Start:
    """The first beliefs: one for each start value of the observed variables."""

    def __init__(self, model: Model, states: StateList) -> None:
        self.shown = np.zeros(states.count, np.int64)
        """For each state, a number for the values of the observed variables."""
        for x in model.observed:
            self.shown = renumbered(self.shown * x.size + codes_of(states, x))
        self._chances = states.array(
            add.product([model.manager.constant(1), *model.start.values()])
        )
        support = np.flatnonzero(self._chances)
        support = support[self.shown[support].argsort(kind="stable")]
        self.supports: Sequence[Integers] = np.split(
            support, np.flatnonzero(np.diff(self.shown[support])) + 1
        )

    def rows(self, blocks: Blocks) -> NDArray[Any]:
        """A `ROW` for each. Their weights last as long as this object."""
        self._weights, rows = [], []
        for block, support in zip(blocks.first_blocks, self.supports, strict=True):
            members = blocks.members(block)
            self._weights.append(weights := np.zeros(len(members)))
            weights[members.searchsorted(support)] = self._chances[support]
            rows.append((address_of(weights), len(members), block, False))
        return np.array(rows, ROW)


class Exporter:
    """Implements `belief_space.Export`, in time that follows the size of the vector's block."""

    def __init__(self, model: Model, states: StateList, blocks: Blocks) -> None:
        self._manager, self._states, self._blocks = model.manager, states, blocks
        self._order, self._version = model.manager.variables, model.manager.layout.version
        self._regions: dict[int, Diagram] = {}

    def __call__(self, vector: ArrayVector | Floats, rest: float) -> Diagram:
        manager = self._manager
        if manager.layout.version == self._version:
            return self._diagram(vector, rest)
        now = manager.variables
        manager.reorder(self._order)  # The states are listed in that order.
        try:
            return self._diagram(vector, rest)
        finally:
            manager.reorder(now)

    def _diagram(self, vector: ArrayVector | Floats, rest: float) -> Diagram:
        if isinstance(vector, BlockVector):
            return from_list(vector.values, self._states.scope, self._region(vector.block), rest)
        return self._states.diagram(
            vector.values if isinstance(vector, WholeVector) else vector, rest
        )

    def _region(self, block: int) -> Diagram:
        if block not in self._regions:
            codes = self._codes[self._blocks.members(block)]
            ones = np.ones(len(codes))
            self._regions[block] = self._manager.from_entries(self._states.variables, codes, ones)
        return self._regions[block]

    @functools.cached_property
    def _codes(self) -> Integers:
        variables = self._states.variables
        kind = np.min_scalar_type(max((x.size for x in variables), default=0))
        codes = np.empty((self._states.count, len(variables)), kind)
        for column, x in enumerate(variables):
            codes[:, column] = codes_of(self._states, x)
        return codes
