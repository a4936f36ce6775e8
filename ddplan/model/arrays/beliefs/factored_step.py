"""The step factor by factor, for models whose flat joint would be dense.

With many observations, only their probabilities are computed for all of them. Beliefs are made for
the likeliest, in one batch, and the rest are lumped.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ddplan.add.kernels.jit import Floats, Integers
from ddplan.add.kernels.structs import address_of, view
from ddplan.model.arrays.beliefs.chain import BATCH, Chain
from ddplan.model.arrays.beliefs.factors import Axis, size
from ddplan.model.arrays.beliefs.kernels.table import (
    NO_SIGHT,
    ROW,
    ListedBelief,
    Table,
)
from ddplan.model.arrays.beliefs.passages import Passage, Passages
from ddplan.model.arrays.beliefs.step import chances_of, followed_vectors
from ddplan.model.arrays.beliefs.variable_blocks import VariableBlocks
from ddplan.model.arrays.operator import reserve
from ddplan.model.belief_graph.records import Edge
from ddplan.model.model import Model

_BYTES_OF_CHAINS = 1 << 28
_WORK_OF_PLANNING = 4000
"""For each factor, of a passage or of a chain."""
_LARGEST_BATCH, _CACHED_BATCH = 1 << 22, 1 << 16
"""In entries of one array."""


class _Way(NamedTuple):
    passage: Passage
    kind: int
    """The same for passages that have the same tables, which then share their chains."""


class FactoredStep:
    """Implements `step.JointStep`."""

    def __init__(self, model: Model, blocks: VariableBlocks, passages: Passages) -> None:
        self.blocks = blocks
        self._model, self._passages = model, passages
        self._leaving: dict[tuple[int, int], list[_Way]] = {}
        self._chains: dict[tuple[int, str], Chain] = {}
        self._bytes = 0
        self._kinds: dict[object, int] = {}
        self._sizes = functools.cache(lambda block: size(blocks.free(block)))
        self._weights: list[Floats] = []

    def serve(self, table: Table) -> None:
        self._table = table
        table.spread, table.regress = self._spread, self._regress

    def _spread(self, belief: ListedBelief, action: int, width: int) -> int:
        self._table.rows = rows = self._rows_after(*chances_of(belief), action, width)
        return len(rows)

    def _rows_after(self, block: int, chances: Floats, action: int, width: int) -> NDArray[Any]:
        ways = self._ways(block, action)
        if sum(size(passage.sights) for passage, _ in ways) <= width:
            return self._rows(
                [(way.passage, self._run(way, "joint", chances), False) for way in ways]
            )
        each = [self._run(way, "chances", chances) for way in ways]
        listed, lumps = [], []
        for way, own, chosen in zip(ways, each, likeliest(each, width), strict=True):
            weights = self._picked(way, chances, chosen)
            listed.append((way.passage, weights, False))
            if len(chosen) < np.count_nonzero(own):
                rest = self._run(way, "prediction", chances) - weights.sum(0)
                lumps.append((way.passage, np.maximum(rest, 0, out=rest), True))
        return self._rows(listed + lumps)

    def _regress(self, edge: Edge, address: int) -> None:
        """Each sight, even one in a lump, gets the best of all the followed vectors."""
        block, chances = chances_of(ListedBelief(edge.source))
        options, floor = followed_vectors(self._table)
        total = view(address, np.float64, len(chances))
        total[:] = 0
        for way in self._ways(block, edge.action):
            to, sight_count = way.passage.block, size(way.passage.sights)
            vectors = np.array(options.get(to) or [np.full(self._sizes(to), floor)])
            best = np.zeros(sight_count, np.int64)
            if len(vectors) > 1:
                parts = self._batches(way, "scores", len(vectors))
                scores = [self._run(way, "scores", chances, vectors[part]) for part in parts]
                best = np.concatenate(scores).reshape(-1, sight_count).argmax(0)
            used = np.flatnonzero(np.bincount(best))
            for part in self._batches(way, "regress", len(used)):
                follows = (best == used[part, None]).astype(np.float64)
                total += self._run(way, "regress", follows, vectors[used[part]])

    def inform(self, bounds: Sequence[Floats]) -> list[Floats]:
        stacked, futures = np.array(bounds), [np.zeros(len(bounds[0])) for _ in bounds]
        for block in range(self.blocks.disjoint_count):
            members = self.blocks.members(block)
            for action, future in enumerate(futures):
                for way in self._ways(block, action):
                    vectors = stacked[:, self.blocks.members(way.passage.block)]
                    parts = self._batches(way, "informed", len(vectors))
                    best = functools.reduce(
                        np.maximum, (self._best(way, vectors[p]) for p in parts)
                    )
                    future[members] += best.reshape(-1, len(members)).sum(0)
        return futures

    def informed_work(self) -> float:
        return self._informed_work

    @functools.cached_property
    def _informed_work(self) -> float:
        actions = range(len(self._model.actions))
        block = self._ways(self.blocks.first_blocks[0], 0)[0].passage.block
        routes = [
            self._passages.route(way.passage, "informed")
            for a in actions
            for way in self._ways(block, a)
        ]
        if max(each.peak for each in routes) > BATCH.size * _LARGEST_BATCH:
            return math.inf
        batches = max(len(actions) / BATCH.size, 1)
        return self.blocks.disjoint_count * batches * sum(each.work for each in routes)

    def _ways(self, block: int, action: int) -> list[_Way]:
        if (block, action) not in self._leaving:
            ways: list[_Way] = []
            for passage in self._passages.leaving(block, action):
                self._model.manager.checkpoint(_WORK_OF_PLANNING)
                key = (*map(id, passage.factors), passage.before, passage.after, passage.sights)
                ways.append(_Way(passage, self._kinds.setdefault(key, len(self._kinds))))
            self._leaving[block, action] = ways
        return self._leaving[block, action]

    def _chain(self, way: _Way, query: str) -> Chain:
        passage, kind = way
        if (kind, query) not in self._chains:
            if self._bytes > _BYTES_OF_CHAINS:
                self._chains, self._bytes = {}, 0
            self._model.manager.checkpoint(_WORK_OF_PLANNING * len(passage.factors))
            route = self._passages.route(passage, query)
            self._chains[kind, query] = Chain(passage.factors_for(query), route)
            self._bytes += self._chains[kind, query].bytes
        return self._chains[kind, query]

    def _run(
        self,
        way: _Way,
        query: str,
        first: Floats,
        second: Floats | None = None,
        codes: Mapping[Axis, Integers] = {},
    ) -> Floats:
        chain = self._chain(way, query)
        self._model.manager.checkpoint(chain.route.work)
        reserve(chain.route.peak * 8)
        return chain(first, second, codes)

    def _batches(self, way: _Way, query: str, count: int) -> list[slice]:
        entries = _CACHED_BATCH if query == "filter" else _LARGEST_BATCH
        length = max(entries * BATCH.size // self._chain(way, query).route.peak, 1)
        return [slice(start, start + length) for start in range(0, count, length)]

    def _best(self, way: _Way, vectors: Floats) -> Floats:
        """The greatest expectation of any of them, by sight and state."""
        return self._run(way, "informed", vectors).reshape(len(vectors), -1).max(0)

    def _picked(self, way: _Way, chances: Floats, chosen: Integers) -> Floats:
        """A row for each of the chosen sights."""
        sights, length = way.passage.sights, self._sizes(way.passage.block)
        if not len(chosen):
            return np.zeros((0, length))
        if not sights:
            return self._run(way, "prediction", chances)[None]
        made = []
        for part in self._batches(way, "picked", len(chosen)):
            codes = np.unravel_index(chosen[part], [o.size for o in sights])
            made.append(
                self._run(way, "picked", chances, codes=dict(zip(sights, codes, strict=True)))
            )
        return np.concatenate(made).reshape(-1, length)

    def _rows(self, parts: Sequence[tuple[Passage, Floats, bool]]) -> NDArray[Any]:
        self._weights = [np.ascontiguousarray(weights) for _, weights, _ in parts]
        rows = []
        for (passage, _, is_lump), weights in zip(parts, self._weights, strict=True):
            length, first = self._sizes(passage.block), address_of(weights)
            addresses = range(first, first + weights.nbytes, 8 * length)
            rows += [(address, length, passage.block, is_lump, NO_SIGHT) for address in addresses]
        return np.array(rows, ROW)


def likeliest(each: Sequence[Floats], width: int) -> list[Integers]:
    """The positions, in each array, of the `width` greatest non-zero entries of them all."""
    chances = np.concatenate(each)
    chosen = np.argpartition(-chances, min(width, len(chances) - 1))[:width]
    chosen = chosen[np.argsort(-chances[chosen], kind="stable")]
    chosen = chosen[chances[chosen] > 0]
    ends = np.cumsum([len(own) for own in each]).tolist()
    return [
        chosen[(end - len(own) <= chosen) & (chosen < end)] - (end - len(own))
        for own, end in zip(each, ends, strict=True)
    ]
