"""Making a diagram smaller by merging leaves that are nearly equal, always to one side."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ddplan.add.kernels import transfer
from ddplan.add.kernels.jit import Floats

if TYPE_CHECKING:
    from ddplan.add.diagram import Diagram

_LEAF_SHARE = 1 / 8
"""Of the tolerance. Merging leaves that no one variable parts saves less than losing a variable."""


def merged(f: Diagram, tolerance: float, upwards: bool) -> Diagram:
    if not tolerance > 0:
        return f
    rows, _ = f.manager.store.export([f.node])
    influences = np.zeros(len(f.manager.layout.owners))
    transfer.measure_influences(rows, influences)
    slight = [
        x
        for x in f.support
        if influences[x.encoding.level :][: len(x.encoding.bits)].sum() <= tolerance
    ]
    f = f.max(slight) if upwards else f.min(slight)
    return f.map(lambda leaves: _to_extremes(leaves, _LEAF_SHARE * tolerance, upwards))


def _to_extremes(leaves: Floats, width: float, upwards: bool) -> Floats:
    """Each becomes the greatest, or the least, of those in its stretch of that width."""
    order = np.argsort(-leaves if upwards else leaves)
    stretches = np.floor(leaves[order] / width)
    is_first = np.append(True, stretches[1:] != stretches[:-1])
    result = np.empty_like(leaves)
    result[order] = leaves[order][is_first][is_first.cumsum() - 1]
    return result
