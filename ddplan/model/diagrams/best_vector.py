"""Finding the best of a fixed set of vectors at a belief."""

import contextlib
from collections.abc import Sequence

import numpy as np

from ddplan.add import Diagram, Scope
from ddplan.model.arrays.beliefs.export import Listed, as_diagram
from ddplan.model.diagrams import kernels, listing
from ddplan.model.diagrams.entries import Signer, nodes_of
from ddplan.model.model import Model


class BestVector:
    """Good until the variables are reordered. No vector is anywhere under `floor`."""

    def __init__(self, model: Model, vectors: Sequence[Diagram | Listed], floor: float) -> None:
        self._model = model
        self._store = model.manager.store
        self._scope = Scope(model.manager, model.states)
        self._table = None
        with contextlib.suppress(listing.TooLargeError):
            listing.check_size(model, len(vectors))
            # So few states that one matrix product beats a walk for each vector.
            self._table = np.ascontiguousarray(listing.by_state(model, vectors))
            return
        self._vectors = diagrams = list(map(as_diagram, vectors))
        self._signer = Signer(model)
        self._belief = np.zeros(1, kernels.ENTRY)
        self._entries = np.zeros(len(vectors), kernels.ENTRY)
        self._entries["node"] = nodes_of(diagrams)
        self._floor = model.manager.constant(floor)
        for position, vector in enumerate(diagrams):
            self._signer.sign(vector, self._entries, position, outside=self._floor.node)

    def __call__(self, belief: Diagram) -> tuple[float, int]:
        """The greatest value, and the position of the first vector that has it."""
        if self._table is not None:
            chances = listing.by_state(self._model, [belief], self._scope)[:, 0]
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
