"""Summing a product of tables against an array, as a chain of matrix products.

One array runs through the chain. Each link multiplies it by a table, and sums out the axes that no
later one has. Small tables that follow one another are multiplied together beforehand, until the
matrices are large enough for BLAS.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ddplan.add.kernels.jit import Floats, Integers
from ddplan.model.arrays.beliefs.factors import Axes, Axis, ExtraAxis, Factor, product, size

_LARGEST_GROUP, _LARGEST_ON_THE_WAY = 1 << 13, 1 << 18
"""In entries of the product of some tables."""
_WORK_OF_A_LINK = 200
_WORK_OF_AN_ENTRY = 0.05
_WORK_OF_A_PRODUCT = 0.003


BATCH = ExtraAxis(16)
"""Its length is known only when a chain is run; its `size` is a usual one, to plan for."""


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
        orders = [self._order(by_axis) for by_axis in (False, True)]
        if query.second is not None:
            orders += [self._with_second_early(order) for order in orders]
        self.work, groups = min(map(self._grouped, dict.fromkeys(map(tuple, orders))))
        self.links, self.peak, axes = list[_Link](), 1, query.first
        for position, members in enumerate(groups, 1):
            later = set(query.output).union(*(self._seen[i] for g in groups[position:] for i in g))
            link, axes = self._link(axes, members, later)
            self.links.append(link)
            self.peak = max(self.peak, size(axes))
        self.last = _Arrangement.of(axes, [query.output])

    def _as_seen(self, axes: Iterable[Axis]) -> set[Axis]:
        return {BATCH if x in self._query.picked else x for x in axes}

    def _order(self, by_axis: bool) -> list[int]:
        """Take the table that leaves the smallest array, and of equals the one that brings an axis
        nearest to being summed. Or, `by_axis`, so choose all the tables that one axis waits for."""
        seen, axes, order = self._seen, set(self._query.first), list[int]()
        kept, left = set(self._query.output), list(range(len(seen)))
        readers: dict[Axis, list[int]] = {}
        for index, own in enumerate([*self._tables, self._query.second or ()]):
            for x in dict.fromkeys(BATCH if x in self._query.picked else x for x in own):
                readers.setdefault(x, []).append(index)

        def rank(move: list[int]) -> tuple[float, int]:
            own = set().union(*(seen[index] for index in move))
            waiting = {x: sum(i not in move for i in readers[x]) for x in own - kept}
            done = [x for x, count in waiting.items() if not count]
            return size(own - axes) / size(done), min(waiting.values(), default=len(seen))

        while left:
            moves = [each for x, each in readers.items() if by_axis and each and x not in kept]
            move = list(min(moves or [[index] for index in left], key=rank))
            while move:
                order.append(chosen := min(move, key=lambda index: rank([index])))
                for each in (move, left, *(readers[x] for x in seen[chosen])):
                    each.remove(chosen)
                axes = {x for x in axes | seen[chosen] if x in kept or readers.get(x)}
        return order

    def _with_second_early(self, order: list[int]) -> list[int]:
        """The second array goes in as soon as its axes are all there."""
        second = len(self._tables)
        rest = [index for index in order if index != second]
        missing, position = self._seen[second] - {BATCH, *self._query.first}, 0
        while missing and position < len(rest):
            missing, position = missing - self._seen[rest[position]], position + 1
        return [*rest[:position], second, *rest[position:]]

    def _grouped(self, order: tuple[int, ...]) -> tuple[float, list[tuple[int, ...]]]:
        """The cheapest way to cut the order into links, by dynamic programming, and its work."""
        later = [set(self._query.output)]
        for index in reversed(order):
            later.insert(0, later[0] | self._seen[index])
        running = [set(self._query.first)]  # Like `later`, at each cut.
        for index, wanted in zip(order, later[1:], strict=True):
            running.append((running[-1] | self._seen[index]) & wanted)
        sizes = [size(axes) for axes in running]
        best = [(0.0, list[tuple[int, ...]]())] + [(math.inf, [])] * len(order)
        for start in range(len(order)):
            given, own = running[start].union(self._query.picked), set[Axis]()
            for end in range(start + 1, len(order) + 1):
                is_second = order[end - 1] == len(self._tables)
                own.update(() if is_second else self._tables[order[end - 1]])
                stored = size(own & (given | later[end])) if end > start + 1 else 0
                if (is_second and end > start + 1) or stored > _LARGEST_ON_THE_WAY:
                    break
                work = _WORK_OF_A_LINK + _WORK_OF_AN_ENTRY * (sizes[start] + sizes[end])
                work += best[start][0] + _WORK_OF_A_PRODUCT * size(running[start] | running[end])
                if stored <= _LARGEST_GROUP and work < best[end][0]:
                    best[end] = work, [*best[start][1], order[start:end]]
                if is_second:
                    break
        return best[-1]

    def _link(self, axes: Axes, members: Sequence[int], later: set[Axis]) -> tuple[_Link, Axes]:
        picked: Axes = ()
        if len(self._tables) in members:
            own, members = self._query.second or (), ()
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


class Chain:
    def __init__(self, factors: Sequence[Factor], way: Route) -> None:
        self.route = way
        factors = [*factors, *(Factor(axes, np.ones(size(axes))) for axes in way.padding)]
        self._tables: list[Floats | None] = []
        for link in way.links:
            table = None
            if link.members:
                table = product([factors[index] for index in link.members], link.picked + link.axes)
                table = np.ascontiguousarray(table if link.picked else link.table(table))
            self._tables.append(table)
        self.bytes = sum(table.nbytes for table in self._tables if table is not None)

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
