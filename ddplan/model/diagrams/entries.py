"""Diagrams as the kernels take them: node numbers, and entries with signatures."""

from collections.abc import Sequence

import numpy as np

from ddplan.add import Diagram
from ddplan.add.kernels import transfer
from ddplan.add.kernels.jit import Integers
from ddplan.add.kernels.tables import ZERO
from ddplan.model.diagrams import kernels
from ddplan.model.model import Model


def nodes_of(diagrams: Sequence[Diagram]) -> Integers:
    return np.array([diagram.node for diagram in diagrams], np.int64)


class Signer:
    """Good until the variables are reordered."""

    def __init__(self, model: Model) -> None:
        self._store = model.manager.store
        columns, _ = model.manager.layout.columns([x.encoding for x in model.states])
        self._ranks = np.cumsum(columns >= 0, dtype=np.int64)

    def sign(self, f: Diagram, entries: kernels.Entries, at: int, outside: int = ZERO) -> int:
        """Write into an entry the signature of where `f` is not the leaf `outside`. Returns the
        size of `f`."""
        size = self._store.run(transfer.list_nodes, nodes_of([f]))
        scratch = np.empty((size, 2), np.int64)
        kernels.sign(self._store.tables, outside, self._ranks, scratch, entries, at)
        return size
