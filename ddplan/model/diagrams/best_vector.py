"""Finding the best of a fixed set of vectors at a belief."""

from collections.abc import Sequence

import numpy as np

from ddplan.add import Diagram, Scope
from ddplan.add.kernels import transfer
from ddplan.model.diagrams import kernels
from ddplan.model.diagrams.entries import Signer, nodes_of
from ddplan.model.model import Model

_MAX_TABLE_STATES = 1 << 12
_MAX_TABLE_ENTRIES = 1 << 23


class BestVector:
    """Good until the variables are reordered. No vector is anywhere under `floor`."""

    def __init__(self, model: Model, vectors: Sequence[Diagram], floor: float) -> None:
        self._store = model.manager.store
        self._scope = Scope(model.manager, model.states)
        self._vectors = vectors
        self._table = None
        count = model.state_count
        if count <= _MAX_TABLE_STATES and count * len(vectors) <= _MAX_TABLE_ENTRIES:
            # So few states that one matrix product beats a walk for each vector.
            self._table = np.stack([self._listed(vector, count) for vector in vectors], axis=1)
            return
        self._signer = Signer(model)
        self._belief = np.zeros(1, kernels.ENTRY)
        self._entries = np.zeros(len(vectors), kernels.ENTRY)
        self._entries["node"] = nodes_of(vectors)
        self._floor = model.manager.constant(floor)
        for position, vector in enumerate(vectors):
            self._signer.sign(vector, self._entries, position, outside=self._floor.node)

    def __call__(self, belief: Diagram) -> tuple[float, int]:
        """The greatest value, and the position of the first vector that has it."""
        if self._table is not None:
            chances = self._listed(belief, len(self._table))
            support = chances.nonzero()[0]
            is_sparse = 4 * len(support) < len(chances)
            values = chances[support] @ self._table[support] if is_sparse else chances @ self._table
        else:
            self._signer.sign(belief, self._belief, 0)
            self._belief["node"] = belief.node
            values = np.full(len(self._entries), float(self._floor))
            self._store.run(
                kernels.values_at, self._scope.node, self._belief, self._entries, values
            )
        best = int(values.argmax())
        return values.item(best), best

    def _listed(self, f: Diagram, count: int) -> np.ndarray[tuple[int], np.dtype[np.float64]]:
        values = np.empty(count)
        self._store.run(transfer.write_values, f.node, self._scope.node, values, 0)
        return values
