"""An action's tables from one block to the next, with the known variables' values put in."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ddplan.add import Diagram, Variable
from ddplan.model.arrays.beliefs.chain import BATCH, Query, Route
from ddplan.model.arrays.beliefs.factors import Axes, Factor, product, size, split
from ddplan.model.arrays.beliefs.variable_blocks import Codes, VariableBlocks, number
from ddplan.model.model import Model

_LARGEST_MERGED, _LARGEST_SLICED = 1 << 16, 1 << 19


class Passage(NamedTuple):
    """P(the next block, the state in it, the observations | the state in this block)."""

    block: int
    factors: tuple[Factor, ...]
    for_picking: tuple[Factor, ...]
    """The same product, in the factors that suit a query with picked sights."""
    before: Axes
    after: Axes
    """A variable that keeps its value has the same axis in both."""
    sights: Axes
    """The observations that can tell anything."""
    blind: tuple[Factor, ...]
    """The distributions of the others."""

    def factors_for(self, query: str) -> tuple[Factor, ...]:
        return self.for_picking if query in ("picked", "filter") else self.factors

    def queries(self) -> dict[str, Query]:
        """What is asked of it. Forward, the first array is a belief; `BATCH` runs over the picked
        sights, or over vectors. To regress, the first says which vector follows each sight."""
        before, after, sights = self.before, self.after, self.sights
        return {
            "joint": Query(before, sights + after),
            "chances": Query(before, sights),
            "prediction": Query(before, after),
            "picked": Query(before, (BATCH, *after), picked=sights),
            "filter": Query((BATCH, *before), (BATCH, *after), picked=sights),
            "scores": Query(before, (BATCH, *sights), second=(BATCH, *after)),
            "regress": Query((BATCH, *sights), before, second=(BATCH, *after)),
            "informed": Query((BATCH, *after), (BATCH, *sights, *before)),
        }


class Passages:
    def __init__(self, model: Model, blocks: VariableBlocks) -> None:
        self._model, self._blocks = model, blocks
        self._current = {x.next: x for x in model.states}
        self._wanted = {*self._current, *model.observations}
        self._tables: dict[int, dict[Variable, Diagram]] = {}
        self._route = functools.cache(Route)
        self._dense = functools.cache(_dense)
        self._slices: dict[object, Factor] = {}
        self._distinct: dict[object, Factor] = {}
        self._merged: dict[object, Factor] = {}
        self._splits: dict[int, list[Factor]] = {}

    def leaving(self, block: int, action: int) -> Iterator[Passage]:
        """One for each block that may follow."""
        if action not in self._tables:
            own = self._model.actions[action]
            self._tables[action] = own.outcomes_behind(self._wanted, self._current)
        tables, before = self._tables[action], self._blocks.free(block)
        for fixed in self._known_outcomes(action, dict(self._blocks.fixed(block))):
            factors = {y: self._sliced(table, y, fixed) for y, table in tables.items()}
            if all(factor.values.any() for factor in factors.values()):
                yield self._passage(before, factors, fixed)

    def route(self, passage: Passage, query: str) -> Route:
        axes = tuple(factor.axes for factor in passage.factors_for(query))
        return self._route(axes, passage.queries()[query])

    def _known_outcomes(self, action: int, fixed: dict[Variable, int]) -> Iterator[Codes]:
        """`fixed`, with each setting of the known variables' next values that the tables allow."""
        tables, known = self._tables[action], self._blocks.known
        outcomes = [y for y in tables if self._current.get(y) in known]
        outcomes += [x.next for x in known if x.next not in tables]
        pending = [(0, fixed)]
        while pending:
            done, codes = pending.pop()
            if done == len(outcomes):
                yield codes
                continue
            y = outcomes[done]
            possible: Sequence[int] = range(y.size)
            if y in tables:
                axes, values = self._sliced(tables[y], y, codes)
                others = tuple(axis for axis, x in enumerate(axes) if x is not y)
                possible = np.flatnonzero(values.any(others)).tolist()
            elif self._current[y] in codes:
                possible = [codes[self._current[y]]]
            pending += [(done + 1, codes | {y: code}) for code in possible]

    def _sliced(self, table: Diagram, outcome: Variable, fixed: Codes) -> Factor:
        """It loses each parent that no longer matters. Equal results are one object."""
        axes, values = self._dense(table, outcome)
        key = table, outcome, *(codes := [fixed.get(x) for x in axes])  # type: ignore[call-overload]
        if key not in self._slices:
            values = values[(*(slice(None) if code is None else code for code in codes), ...)]
            left = [x for x in axes if x not in fixed]
            for axis in reversed(range(len(left))):
                first = values.take([0], axis)
                if left[axis] is not outcome and (values == first).all():
                    values = first.squeeze(axis)
                    del left[axis]
            self._slices[key] = self._interned(Factor(tuple(left), np.array(values, order="C")))
        return self._slices[key]

    def _interned(self, factor: Factor) -> Factor:
        return self._distinct.setdefault((factor.axes, factor.values.tobytes()), factor)

    def _passage(
        self, before: tuple[Variable, ...], factors: dict[Variable, Factor], fixed: Codes
    ) -> Passage:
        known, observations = self._blocks.known, self._model.observations
        read: set[object] = set()
        needed: dict[Variable, Factor] = {}
        for y, factor in reversed(factors.items()):
            parents = [x for x in factor.axes if x is not y]
            if y in fixed:
                is_needed = bool((factor.values != 1).any())
            elif y in self._current:
                is_kept = parents == [self._current[y]] and _is_identity(factor)
                is_needed = not is_kept or y in read
            else:
                is_needed = y in read or (y in observations and bool(parents))
            if is_needed:
                needed[y] = factor
                read.update(parents)
        made = [part for factor in reversed(needed.values()) for part in self._split(factor)]
        # A variable that was hidden at the start, and is left alone, is what the next block says.
        shown = [x for x in before if x in known and x.next not in factors]
        made += [self._interned(Factor((x,), np.eye(x.size)[fixed[x.next]])) for x in shown]
        after = tuple(x.next if x.next in needed else x for x in before if x not in known)
        block = number({x: fixed[x.next] for x in known}, known)
        sights = tuple(o for o in observations if o in needed)
        blind = tuple(factors[o] for o in observations if o not in needed)
        plain, for_picking = (self._without_transients(made, picks) for picks in (False, True))
        return Passage(block, plain, for_picking, before, after, sights, blind)

    def _without_transients(self, factors: list[Factor], for_picking: bool) -> tuple[Factor, ...]:
        """Sum them out once and for all, where that leaves a small table. Only a slice of a table
        is used for picked sights, so then it may be larger; and the variables with few values go
        last, since they may be all that joins two parts of the model."""
        limit = _LARGEST_SLICED if for_picking else _LARGEST_MERGED
        while True:
            options = []
            for y in self._model.transient:
                if readers := [factor for factor in factors if y in factor.axes]:
                    axes = dict.fromkeys(x for factor in readers for x in factor.axes if x is not y)
                    options.append((readers, tuple(axes), y))
            small = (option for option in options if size(option[1]) <= limit)
            best = min(small, key=lambda o: (-o[2].size * for_picking, size(o[1])), default=None)
            if best is None:
                return tuple(factors)
            readers, kept, y = best
            if (key := (y, *map(id, readers))) not in self._merged:
                self._merged[key] = Factor(kept, product(readers, kept))
            factors = [*(factor for factor in factors if y not in factor.axes), self._merged[key]]

    def _split(self, factor: Factor) -> list[Factor]:
        if id(factor) not in self._splits:
            self._splits[id(factor)] = split(factor)
        return self._splits[id(factor)]


def _dense(table: Diagram, outcome: Variable) -> Factor:
    axes = (*(x for x in table.support if x is not outcome), outcome)
    return Factor(axes, table.to_numpy(axes))


def _is_identity(factor: Factor) -> bool:
    return np.array_equal(factor.values, np.eye(len(factor.values)))
