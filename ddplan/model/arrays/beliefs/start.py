"""The first beliefs, on the listed states."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ddplan import add
from ddplan.add.kernels.jit import Integers
from ddplan.add.kernels.structs import address_of
from ddplan.model.arrays.beliefs.blocks import Blocks
from ddplan.model.arrays.beliefs.closure import renumbered
from ddplan.model.arrays.beliefs.export import Numbering
from ddplan.model.arrays.beliefs.kernels.table import NO_SIGHT, ROW
from ddplan.model.arrays.states import StateList
from ddplan.model.model import Model


class Start:
    """One for each start value of the observed variables."""

    def __init__(self, model: Model, states: StateList) -> None:
        self.numbering = Numbering(model.manager, states.variables, states.reachable, states.count)
        self.shown = np.zeros(states.count, np.int64)
        """For each state, a number for the values of the observed variables."""
        for x in model.observed:
            self.shown = renumbered(self.shown * x.size + self.numbering.codes(x))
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
            rows.append((address_of(weights), len(members), block, False, NO_SIGHT))
        return np.array(rows, ROW)
