"""An action's tables from one block to the next, with the known variables' values put in."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ddplan.add import Diagram, Variable
from ddplan.add.kernels.jit import Integers
from ddplan.model.arrays.beliefs.chain import Axes, ExtraAxis, Factor, size
from ddplan.model.arrays.states import StateList
from ddplan.model.model import Model
from ddplan.model.reduction.observed import Known

Codes = Mapping[Variable, int]
_SMALL_TABLE = 256
_WORTH_SPLITTING = 8


class VariableBlocks:
    """Implements `vectors.Blocks`: one for each assignment of the known variables. If fewer are
    known at the start, there is one more for each assignment of those."""

    def __init__(self, states: StateList, known: Known) -> None:
        self._variables = states.variables
        self.known = [x for x in states.variables if x in known.after_a_step]
        self._at_start = [x for x in states.variables if x in known.at_start]
        self.disjoint_count = size(self.known)
        self._first_offset = self.disjoint_count * (self._at_start != self.known)
        self.count = self._first_offset + size(self._at_start)
        self.largest = states.count // size(self._at_start)
        self.first_blocks: list[int] = []

    def place_first(self, supports: Sequence[Integers]) -> None:
        self.first_blocks = [self.first_block(int(support[0])) for support in supports]

    def first_block(self, state: int) -> int:
        return self._first_offset + number(_codes(state, self._variables), self._at_start)

    def fixed(self, block: int) -> Codes:
        if block < self.disjoint_count:
            return _codes(block, self.known)
        return _codes(block - self._first_offset, self._at_start)

    def free(self, block: int) -> tuple[Variable, ...]:
        fixed = self.known if block < self.disjoint_count else self._at_start
        return tuple(x for x in self._variables if x not in fixed)

    def members(self, block: int) -> Integers:
        fixed = self.fixed(block)
        return self._numbers[(*(fixed.get(x, slice(None)) for x in self._variables), ...)].ravel()

    @functools.cached_property
    def _numbers(self) -> Integers:
        return np.arange(size(self._variables)).reshape([x.size for x in self._variables])


def number(codes: Codes, variables: Sequence[Variable]) -> int:
    return functools.reduce(lambda total, x: total * x.size + codes[x], variables, 0)


def _codes(number: int, variables: Sequence[Variable]) -> dict[Variable, int]:
    codes = {}
    for x in reversed(variables):
        number, codes[x] = divmod(number, x.size)
    return codes


class Passage(NamedTuple):
    """P(the next block, the state in it, the observations | the state in this block)."""

    block: int
    factors: tuple[Factor, ...]
    before: Axes
    after: Axes
    """A variable that keeps its value has the same axis in both."""
    sights: Axes
    """The observations that can tell anything."""


class Passages:
    def __init__(self, model: Model, blocks: VariableBlocks) -> None:
        self._model, self._blocks = model, blocks
        self._current = {x.next: x for x in model.states}
        self._wanted = {*self._current, *model.observations}
        self.tables = functools.cache(self._tables)
        self._dense = functools.cache(lambda f: Factor(tuple(f.support), f.to_numpy()))
        self._slices: dict[object, Factor] = {}
        self._distinct: dict[object, Factor] = {}
        self._splits: dict[int, list[Factor]] = {}

    def leaving(self, block: int, action: int) -> Iterator[Passage]:
        """One for each block that may follow."""
        before = self._blocks.free(block)
        for fixed in self._known_outcomes(action, dict(self._blocks.fixed(block))):
            tables = self.tables(action)
            factors = {y: self._sliced(table, y, fixed) for y, table in tables.items()}
            if all(factor.values.any() for factor in factors.values()):
                yield self._passage(before, factors, fixed)

    def _tables(self, action: int) -> dict[Variable, Diagram]:
        return self._model.actions[action].outcomes_behind(self._wanted, self._current)

    def _known_outcomes(self, action: int, fixed: dict[Variable, int]) -> Iterator[Codes]:
        """`fixed`, with each setting of the known variables' next values that the tables allow."""
        tables, known = self.tables(action), self._blocks.known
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
        axes, values = self._dense(table)
        if outcome not in axes:
            axes, values = (*axes, outcome), values[..., None].repeat(outcome.size, -1)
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
        return Passage(
            block, tuple(made), before, after, tuple(o for o in observations if o in needed)
        )

    def _split(self, factor: Factor) -> list[Factor]:
        if id(factor) not in self._splits:
            self._splits[id(factor)] = _train(factor)
        return self._splits[id(factor)]


def _is_identity(factor: Factor) -> bool:
    return np.array_equal(factor.values, np.eye(len(factor.values)))


def _train(factor: Factor) -> list[Factor]:
    """A table that reads many variables, but only a summary such as "any of them" or their count,
    as a chain of small ones that pass the summary along. Its values are the distinct tables that
    remain once the variables so far are given, as in a diagram."""
    if factor.values.size <= _SMALL_TABLE or len(factor.axes) < 4:
        return [factor]
    parts, summary, rest = list[Factor](), tuple[ExtraAxis, ...](), factor.values
    for position, x in enumerate(factor.axes[:-1]):
        rows = np.ascontiguousarray(rest).reshape(-1, size(factor.axes[position + 1 :]))
        kinds: dict[bytes, int] = {}
        kind_of = np.array([kinds.setdefault(row.tobytes(), len(kinds)) for row in rows])
        if _WORTH_SPLITTING * len(rows) * len(kinds) > factor.values.size:
            return [factor]
        axes = (*summary, x, following := ExtraAxis(len(kinds)))
        parts.append(Factor(axes, np.eye(len(kinds))[kind_of].reshape([y.size for y in axes])))
        summary, rest = (following,), rows[np.unique(kind_of, return_index=True)[1]]
    parts.append(Factor((*summary, factor.axes[-1]), rest))
    total = math.fsum(part.values.size for part in parts)
    return parts if _WORTH_SPLITTING * total <= factor.values.size else [factor]
