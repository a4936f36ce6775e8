"""A digest of what a model means, the same in any process and under any variable order.

Saved policies hold it, so what goes into it is part of the policy file's format.
"""

import hashlib
import json
from collections.abc import Sequence

import numpy as np

from ddplan.add import Diagram
from ddplan.add.kernels.tables import LEAF
from ddplan.model import Model

_PRIME = 2**31 - 1
_KEPT_BITS = 24
"""Of each number, so that rounding in how a model was read makes no difference."""


def fingerprint(model: Model) -> str:
    """Covers the names, the tables, the rewards and the start, but no discount or horizon."""
    manager = model.manager
    barriers = {a: manager.indicator(a.available) for a in model.actions if a.available is not None}
    diagrams = [*model.start.values(), *model.terminal_rewards, *barriers.values()]
    for action in model.actions:
        diagrams += [*action.tables.values(), *(term.values for term in action.rewards)]
    diagrams = list(dict.fromkeys(diagrams))
    hashes = dict(zip(diagrams, _hashes(model, diagrams), strict=True))
    description = [
        model.objective,
        [
            [x.name, [str(value) for value in x.values]]
            for x in (*model.states, *model.observations)
        ],
        [x.name for x in model.observed],
        sorted(hashes[f] for f in model.start.values()),
        sorted(hashes[f] for f in model.terminal_rewards),
        [
            [
                action.name,
                sorted([x.name, hashes[table]] for x, table in action.tables.items()),
                sorted(hashes[term.values] for term in action.rewards),
                hashes[barriers[action]] if action in barriers else None,
            ]
            for action in model.actions
        ],
    ]
    return hashlib.sha256(json.dumps(description).encode()).hexdigest()


def _hashes(model: Model, diagrams: Sequence[Diagram]) -> list[list[int]]:
    """A function of bits extends to just one polynomial of degree one in each. Its value, modulo a
    prime, at two points that are fixed by the bits' names, does not depend on their order."""
    layout = model.manager.layout
    rows, roots = model.manager.store.export([f.node for f in diagrams])
    values = np.zeros((len(rows), 2), np.int64)
    order = np.argsort(-rows["level"])
    for nodes in np.split(order, np.flatnonzero(np.diff(rows["level"][order])) + 1):
        if len(nodes) == 0:
            continue
        level = rows["level"][nodes[0]]
        if level == LEAF:
            fraction, exponent = np.frexp(rows["value"][nodes])
            rounded = np.ldexp(np.rint(fraction * 2**_KEPT_BITS), exponent - _KEPT_BITS)
            bits = rounded.view(np.int64)[:, None]
            values[nodes] = (bits % _PRIME + (bits >> 31) % _PRIME * _point("")) % _PRIME
        else:
            low, high = values[rows["low"][nodes]], values[rows["high"][nodes]]
            values[nodes] = (low + _point(layout.bit_at(level)) * (high - low)) % _PRIME
    return list(values[roots].tolist())


def _point(name: str) -> np.ndarray[tuple[int], np.dtype[np.int64]]:
    digest = hashlib.sha256(name.encode(errors="backslashreplace")).digest()
    return np.frombuffer(digest[:8], "<u4").astype(np.int64) % _PRIME
