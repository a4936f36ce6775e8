"""Diagrams of the state as the arrays of a policy file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram
from ddplan.add.kernels.tables import LEAF
from ddplan.add.kernels.transfer import ROW
from ddplan.model import Model


def _state_levels(model: Model) -> NDArray[np.int64]:
    """The file numbers the bits of the state variables in declared order, whatever their levels."""
    encodings = [x.encoding for x in model.states]
    return np.array([e.level + i for e in encodings for i in range(len(e.bits))], np.int64)


def node_arrays(model: Model, diagrams: list[Diagram]) -> dict[str, NDArray[Any]]:
    rows, roots = model.manager.store.export([f.node for f in diagrams])
    is_leaf = rows["level"] == LEAF
    # Leaves come first. That keeps children before their parents.
    order = np.concatenate([np.flatnonzero(is_leaf), np.flatnonzero(~is_leaf)])
    position = np.empty(len(rows), "<i4")
    position[order] = np.arange(len(rows))
    levels = _state_levels(model)
    bit_at = np.zeros(len(model.manager.layout.owners), "<i4")
    bit_at[levels] = np.arange(len(levels))
    return {
        "leaves": rows["value"][is_leaf].astype("<f8"),
        "bits": bit_at[rows["level"][~is_leaf]],
        "lows": position[rows["low"][~is_leaf]],
        "highs": position[rows["high"][~is_leaf]],
        "roots": position[roots],
    }


def read_diagrams(model: Model, archive: Any) -> list[Diagram]:
    """Kernels trust their input, so every number is checked here."""
    leaves, levels = archive["leaves"], _state_levels(model)
    bits, lows, highs, roots = (archive[name] for name in ("bits", "lows", "highs", "roots"))
    require(leaves.ndim == 1 and leaves.dtype == "<f8" and np.isfinite(leaves).all())
    rows = np.zeros(len(leaves) + len(bits), ROW)
    own = np.arange(len(leaves), len(rows))
    for numbers, limit in [(bits, len(levels)), (lows, own), (highs, own), (roots, len(rows))]:
        require(numbers.ndim == 1 and numbers.dtype == "<i4")
        require(((numbers >= 0) & (numbers < limit)).all())
    rows["level"][: len(leaves)], rows["value"][: len(leaves)] = LEAF, leaves
    rows["level"][own], rows["low"][own], rows["high"][own] = levels[bits], lows, highs
    made = model.manager.store.load(rows)
    return [model.manager.hold(node) for node in made[roots].tolist()]


def require(holds: object) -> None:
    if not holds:
        raise ValueError("the file contradicts itself")
