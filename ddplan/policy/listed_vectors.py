"""A policy's vectors as matrices, for beliefs that are arrays."""

import functools
from collections.abc import Sequence

import numpy as np

from ddplan.add import Diagram
from ddplan.add.kernels.jit import Floats, Integers
from ddplan.model.arrays.beliefs.export import Listed
from ddplan.model.arrays.beliefs.filtering import ArrayFilter


class ListedVectors:
    def __init__(self, bayes: ArrayFilter, vectors: Sequence[tuple[int, Diagram | Listed]]) -> None:
        self._actions = np.array([action for action, _ in vectors])
        self._columns = bayes.listed([values for _, values in vectors])
        self._useful = functools.cache(self._find_useful)

    def table(self, block: int) -> Floats:
        return self._useful(block)[0]

    def best_actions(self, block: int, beliefs: Floats) -> Integers:
        table, actions = self._useful(block)
        possible = np.flatnonzero(beliefs.any(0))
        if 2 * len(possible) < len(table):
            beliefs, table = beliefs[:, possible], table[possible]
        return actions[(beliefs @ table).argmax(1)]

    def _find_useful(self, block: int) -> tuple[Floats, Integers]:
        """Most vectors belong to other blocks, and are constant here. The best such is enough."""
        columns = self._columns(block)
        is_useful = (columns != columns[0]).any(0)
        is_useful[np.where(is_useful, -np.inf, columns[0]).argmax()] = True
        return np.ascontiguousarray(columns[:, is_useful]), self._actions[is_useful]
