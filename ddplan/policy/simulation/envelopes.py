"""A tree over a policy's vectors, in which the best at a belief is found without trying them all.

A node has, for each child, the greatest value in each state of any vector under it. If that
envelope is worth less at a belief than a vector already found, so is everything under it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

FAN_OUT = 16


class Forest(NamedTuple):
    roots: list[int]
    envelopes: NDArray[np.float64]
    """By node, state and child; −inf where there is no child."""
    children: NDArray[np.int64]
    """By node and child: a node, or the complement of a vector's position among all of them."""


def forest_of(tables: Iterable[NDArray[np.float64]]) -> Forest:
    """A tree for each table, which has a row for each vector."""
    roots, envelopes, children, nodes, vectors = [], [], [], 0, 0
    for table in tables:
        order = _alike_together(table, np.arange(len(table)))
        layer, names = table[order], ~(vectors + order)
        while True:
            spare = -len(layer) % FAN_OUT
            layer = np.pad(layer, [(0, spare), (0, 0)], constant_values=-np.inf)
            groups = layer.reshape(-1, FAN_OUT, table.shape[1])
            envelopes.append(groups.transpose(0, 2, 1))
            children.append(np.pad(names, (0, spare)))
            layer, names = groups.max(1), np.arange(nodes, nodes + len(groups))
            nodes += len(groups)
            if len(groups) == 1:
                break
        roots.append(nodes - 1)
        vectors += len(table)
    return Forest(roots, np.concatenate(envelopes, axis=None), np.concatenate(children))


def _alike_together(table: NDArray[np.float64], rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """Halve the rows across the direction in which they differ most, at a boundary of the nodes."""
    if len(rows) <= FAN_OUT:
        return rows
    sample = table[rows[:: -(-len(rows) // FAN_OUT**2)]]
    sample = sample - sample.mean(0)
    sample /= abs(sample).max() or 1
    direction = sample[np.square(sample).sum(1).argmax()]
    for _ in range(3):  # The power method.
        direction = sample @ direction @ sample
    rows = rows[(table[rows] @ direction).argsort(kind="stable")]
    unit = FAN_OUT
    while unit * FAN_OUT < len(rows):
        unit *= FAN_OUT
    half = -(-len(rows) // unit) // 2 * unit
    return np.concatenate([_alike_together(table, part) for part in (rows[:half], rows[half:])])
