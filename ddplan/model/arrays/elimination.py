"""Planning a backup as contractions of the value array, one outcome at a time.

A contraction sums an outcome's axis away against its table, and brings in axes for the table's
parents. Actions that begin with the same contractions share them, so the plan is a tree.
"""

import heapq
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ddplan.add import Diagram, Variable
from ddplan.model.model import Model
from ddplan.model.presumming import Presummer

_Move = tuple[Variable, Diagram | None]
"""An outcome with its table; or with None, if its variable keeps its value."""
_ENTRIES_FOR_A_CANDIDATE = 2000
"""The search for an order looks at one candidate for this many entries that a backup computes."""
_WIDEST_BEAM = 400


@dataclass
class Branch:
    """What some actions do next to the array that they share."""

    kept: list[Variable]
    """First, the axes of these outcomes become those of their variables, which costs nothing."""
    actions: list[int] = field(default_factory=list)
    """Those that are then done."""
    contractions: list[tuple[Variable, Diagram, "Branch"]] = field(default_factory=list)
    forks: list["Branch"] = field(default_factory=list)


class Plan:
    def __init__(self, model: Model, to_beat: float = math.inf) -> None:
        """`to_beat` is the number of products that another way of backing up would cost."""
        self.model = model
        self.current = {x.next: x for x in model.states}
        tables = [action.outcomes_behind(self.current, self.current) for action in model.actions]
        tables = list(map(Presummer(model.transient), tables))
        self.order = _Search(self.current, tables).best_order(to_beat)
        self.root = _branch({a: _moves(self.order, self.current, t) for a, t in enumerate(tables)})
        sizes = list(self._sizes(self.root, set(self.current)))
        self.peak = max((size for size, _ in sizes), default=1)
        """The entries of the largest array."""
        self.products = sum(size * terms for size, terms in sizes)
        """The multiplications in one backup."""
        self.contraction_count = len(sizes)

    def _sizes(self, branch: Branch, axes: set[Variable]) -> Iterator[tuple[int, int]]:
        axes = axes.difference(branch.kept).union(self.current[y] for y in branch.kept)
        for outcome, table, rest in branch.contractions:
            after = axes.union(table.support) - {outcome}
            yield math.prod(x.size for x in after), outcome.size
            yield from self._sizes(rest, after)
        for fork in branch.forks:
            yield from self._sizes(fork, axes)


def _moves(
    order: Sequence[Variable], nexts: Collection[Variable], tables: Mapping[Variable, Diagram]
) -> list[_Move]:
    """As near to `order` as can be, with each outcome after those whose tables read it."""
    readers: dict[Variable, list[Variable]] = {y: [] for y in tables}
    for outcome, table in tables.items():
        for parent in table.support:
            if parent in readers and parent is not outcome:
                readers[parent].append(outcome)
    moves: dict[Variable, Diagram | None] = {}

    def take(outcome: Variable) -> None:
        if outcome not in moves:
            for reader in readers.get(outcome, ()):
                take(reader)
            moves[outcome] = tables.get(outcome)

    for outcome in order:
        if outcome in tables or outcome in nexts:
            take(outcome)
    return list(moves.items())


def _branch(pending: Mapping[int, list[_Move]]) -> Branch:
    first, *others = ({y for y, table in moves if table is None} for moves in pending.values())
    kept = first.intersection(*others)
    branch = Branch(sorted(kept, key=lambda y: y.encoding.level))
    groups: dict[_Move, dict[int, list[_Move]]] = {}
    for action, moves in pending.items():
        if left := [move for move in moves if move[0] not in kept]:
            groups.setdefault(left[0], {})[action] = left
        else:
            branch.actions.append(action)
    for (outcome, table), group in groups.items():
        if table is None:
            branch.forks.append(_branch(group))
        else:
            rest = _branch({action: moves[1:] for action, moves in group.items()})
            branch.contractions.append((outcome, table, rest))
    return branch


class _Search:
    """Beam search over the sets of outcomes that are gone. Sets of axes are bit masks."""

    def __init__(
        self, current: Mapping[Variable, Variable], tables: Sequence[Mapping[Variable, Diagram]]
    ) -> None:
        self._outcomes = list(dict.fromkeys([*current, *(y for own in tables for y in own)]))
        bit = {x: 1 << i for i, x in enumerate([*self._outcomes, *current.values()])}
        self._first = sum(bit[y] for y in current)
        self._by_size: dict[int, int] = {}
        for x, own_bit in bit.items():
            self._by_size[x.size] = self._by_size.get(x.size, 0) | own_bit
        self._action_count = len(tables)
        self._parents, self._rivals = [], []
        for y in self._outcomes:
            variants = {own.get(y) for own in tables}
            read = {x for table in variants if table is not None for x in table.support}
            read |= {current[y]} if None in variants and y in current else set()
            self._parents.append(sum(bit[x] for x in read - {y}))
            self._rivals.append(len(variants) - 1)
        self._readers = [
            sum(1 << i for i, parents in enumerate(self._parents) if parents & bit[y])
            for y in self._outcomes
        ]

    def best_order(self, to_beat: float) -> list[Variable]:
        """The effort is in proportion to what a better order could save."""
        found = self._beam(1)
        candidates = min(found[0], to_beat) // _ENTRIES_FOR_A_CANDIDATE
        width = int(candidates) // max(len(self._outcomes), 1) ** 2
        if width > 1:
            found = min(found, self._beam(min(width, _WIDEST_BEAM)))
        return [self._outcomes[i] for i in found[1]]

    def _beam(self, width: int) -> tuple[int, tuple[int, ...]]:
        count = len(self._outcomes)
        # Each is (its promise, cost so far, order, outcomes left, axes, arrays side by side).
        beam = [(0, 0, tuple[int, ...](), (1 << count) - 1, self._first, 1)]
        for _ in range(count):
            best: dict[int, tuple[int, int, tuple[int, ...], int, int, int]] = {}
            for _, cost, order, left, axes, arrays in beam:
                waiting = [i for i in range(count) if left >> i & 1]
                for i in [i for i in waiting if not self._readers[i] & left] or waiting:
                    after, rest = (axes | self._parents[i]) & ~(1 << i), left & ~(1 << i)
                    more = min(arrays + self._rivals[i], self._action_count)
                    step = more * self._size(after)
                    if rest not in best or cost + step < best[rest][1]:
                        best[rest] = cost + 3 * step, cost + step, (*order, i), rest, after, more
            beam = heapq.nsmallest(width, best.values())
        return beam[0][1:3]

    def _size(self, axes: int) -> int:
        size = 1
        for values, mask in self._by_size.items():
            size *= values ** (axes & mask).bit_count()
        return size
