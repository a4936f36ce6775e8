"""Summing a product of tables against an array, as a chain of matrix products.

One array runs through the chain. Each link multiplies it by a table, and sums out the axes that no
later one has. Small tables that follow one another are multiplied together beforehand, until the
matrices are large enough for BLAS.
"""

import functools
import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ddplan.add.kernels.jit import Floats, Integers

_LARGEST_GROUP = 1 << 13
_WORK_OF_A_LINK = 200
_WORK_OF_AN_ENTRY = 0.05
_WORK_OF_A_PRODUCT = 0.003


class Axis(Hashable, Protocol):
    @property
    def size(self) -> int: ...


Axes = tuple[Axis, ...]


class ExtraAxis:
    """One that is no variable of the model."""

    def __init__(self, size: int) -> None:
        self.size = size


BATCH = ExtraAxis(16)
"""Its length is known only when a chain is run; its `size` is a usual one, to plan for."""


class Factor(NamedTuple):
    axes: Axes
    values: Floats


class Query(NamedTuple):
    """What is given, and what is wanted, apart from the constant tables."""

    first: Axes
    output: Axes
    second: Axes | None = None
    """The axes of one more array that is given."""
    picked: Axes = ()
    """These give way to `BATCH`, along which each has a given value."""


class _Arrangement(NamedTuple):
    """Turns an array into a stack of matrices."""

    shape: tuple[int, ...]
    order: tuple[int, ...]
    stacked: tuple[int, ...]

    @classmethod
    def of(cls, axes: Axes, groups: Sequence[Axes]) -> "_Arrangement":
        order = tuple(axes.index(x) for group in groups for x in group)
        lengths = (-1 if BATCH in group else size(group) for group in groups)
        return cls(tuple(-1 if x is BATCH else x.size for x in axes), order, tuple(lengths))

    def __call__(self, array: Floats) -> Floats:
        return array.reshape(self.shape).transpose(self.order).reshape(self.stacked)


class _Link(NamedTuple):
    members: tuple[int, ...]
    """The tables that make its matrices; none if the second array does."""
    picked: Axes
    axes: Axes
    """Of their product, after the picked ones."""
    table: _Arrangement
    running: _Arrangement
    sums: bool


class Route:
    """The order and the grouping for tables with these axes, whatever their numbers."""

    def __init__(self, tables: tuple[Axes, ...], query: Query) -> None:
        self._query = query
        given = [query.first, *tables, query.second or ()]
        mentions = Counter(x for axes in (*given, query.output) for x in axes)
        self.padding = [(x,) for x in (*query.first, *query.output) if mentions[x] == 1]
        """Tables of ones, to sum out an axis that no other has, or to bring one in."""
        self.padding = [axes for axes in self.padding if axes != (BATCH,)]
        self._tables = [*tables, *self.padding]
        self._seen = [self._as_seen(axes) for axes in self._tables]
        self._seen += [set(query.second)] if query.second is not None else []
        orders = [self._order(is_eager) for is_eager in {False, query.second is not None}]
        self.work, self.peak, self.links, self.last = min(
            map(self._linked, orders), key=lambda r: r[0]
        )

    def _as_seen(self, axes: Iterable[Axis]) -> set[Axis]:
        return {BATCH if x in self._query.picked else x for x in axes}

    def _order(self, is_eager: bool) -> list[int]:
        """Take the table that leaves the smallest array, and of equals the one that brings an axis
        nearest to being summed. If it `is_eager`, the second array goes in as soon as its axes are
        all there."""
        seen, axes, order = self._seen, set(self._query.first), list[int]()
        mentions = Counter(x for each in (*seen, self._query.output) for x in each)
        left, kept = list(range(len(seen))), set(self._query.output)

        def rank(index: int) -> tuple[float, int]:
            if is_eager and index == len(self._tables) and seen[index] - {BATCH} <= axes:
                return 0, 0
            done = [x for x in seen[index] if mentions[x] == 1]
            waiting = (mentions[x] for x in seen[index] if x not in kept)
            return size(seen[index] - axes) / size(done), min(waiting, default=len(seen))

        while left:
            order.append(chosen := min(left, key=rank))
            left.remove(chosen)
            mentions.subtract(seen[chosen])
            axes = {x for x in axes | seen[chosen] if mentions[x]}
        return order

    def _linked(self, order: list[int]) -> tuple[float, int, list[_Link], _Arrangement]:
        later = [set(self._query.output)]
        for index in reversed(order):
            later.append(later[-1] | self._seen[index])
        later.reverse()  # At each position, the axes that are wanted from there on.
        axes, links, start, total, peak = self._query.first, [], 0, 0.0, 1
        while start < len(order):
            end = start + 1
            work = self._work(axes, order[start:end], later[end])
            while end < len(order) and self._may_merge(
                axes, order[start : end + 1], later[end + 1]
            ):
                middle = self._after(axes, order[start:end], later[end])
                merged = self._work(axes, order[start : end + 1], later[end + 1])
                if merged > work + self._work(middle, order[end : end + 1], later[end + 1]):
                    break
                end, work = end + 1, merged
            link, axes = self._link(axes, order[start:end], later[end])
            links.append(link)
            start, total, peak = end, total + work, max(peak, size(axes))
        return total, peak, links, _Arrangement.of(axes, [self._query.output])

    def _after(self, axes: Collection[Axis], members: list[int], later: set[Axis]) -> set[Axis]:
        return later.intersection(set(axes).union(*(self._seen[index] for index in members)))

    def _work(self, axes: Collection[Axis], members: list[int], later: set[Axis]) -> float:
        after = self._after(axes, members, later)
        entries = _WORK_OF_AN_ENTRY * (size(axes) + size(after))
        return _WORK_OF_A_LINK + entries + _WORK_OF_A_PRODUCT * size(after.union(axes))

    def _may_merge(self, axes: Axes, members: list[int], later: set[Axis]) -> bool:
        if len(self._tables) in members:
            return False
        own = {x for index in members for x in self._tables[index]}
        return size(own & later.union(axes, self._query.picked)) <= _LARGEST_GROUP

    def _link(self, axes: Axes, members: list[int], later: set[Axis]) -> tuple[_Link, Axes]:
        picked: Axes = ()
        if members == [len(self._tables)]:
            own, members = self._query.second or (), []
            stored = own
        else:
            every = dict.fromkeys(x for index in members for x in self._tables[index])
            picked = tuple(x for x in every if x in self._query.picked)
            stored = tuple(x for x in every if x not in picked and (x in axes or x in later))
            own = (BATCH, *stored) if picked else stored
        shared = tuple(x for x in axes if x in own and x in later)
        summed = tuple(x for x in axes if x in own and x not in later)
        rest = tuple(x for x in axes if x not in own)
        new = tuple(x for x in own if x not in axes)
        table = _Arrangement.of(own, [shared, new, summed])
        running = _Arrangement.of(axes, [shared, summed, rest])
        link = _Link(tuple(members), picked, stored, table, running, bool(summed))
        return link, shared + new + rest


route = functools.lru_cache(1 << 12)(Route)


class Chain:
    def __init__(self, factors: Sequence[Factor], way: Route) -> None:
        self.route = way
        factors = [*factors, *(Factor(axes, np.ones(size(axes))) for axes in way.padding)]
        self._tables: list[Floats | None] = []
        for link in way.links:
            table = None
            if link.members:
                table = _product(
                    [factors[index] for index in link.members], link.picked + link.axes
                )
                table = np.ascontiguousarray(table if link.picked else link.table(table))
            self._tables.append(table)

    def __call__(
        self, first: Floats, second: Floats | None = None, codes: Mapping[Axis, Integers] = {}
    ) -> Floats:
        """The output, flat. `codes` has the values of the picked axes."""
        running = first
        for link, table in zip(self.route.links, self._tables, strict=True):
            if table is None:
                assert second is not None
                table = link.table(second)
            elif link.picked:
                table = link.table(table[tuple(codes[x] for x in link.picked)])
            matrices = link.running(running)
            running = table @ matrices if link.sums else table * matrices
        return self.route.last(running)


def size(axes: Iterable[Axis]) -> int:
    return math.prod([x.size for x in axes])


def _product(factors: list[Factor], output: Axes) -> Floats:
    """With every axis that is not in `output` summed out, as soon as it can be."""
    axes: Axes = ()
    values = np.ones(())
    for position, factor in enumerate(factors, 1):
        every = list(dict.fromkeys(axes + factor.axes))
        wanted = {*output, *(x for later in factors[position:] for x in later.axes)}
        kept = output if position == len(factors) else tuple(x for x in every if x in wanted)
        ours, theirs, result = (
            [every.index(x) for x in each] for each in (axes, factor.axes, kept)
        )
        axes, values = kept, np.einsum(values, ours, factor.values, theirs, result)  # type: ignore[arg-type]
    return values
