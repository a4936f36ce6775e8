"""The blocks of a model whose states are all listed, by the values of its known variables."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np

from ddplan.add import Variable
from ddplan.add.kernels.jit import Integers
from ddplan.model.arrays.beliefs.factors import size
from ddplan.model.arrays.states import StateList
from ddplan.model.reduction.observed import Known

Codes = Mapping[Variable, int]


class VariableBlocks:
    """Implements `blocks.Blocks`: one for each assignment of the known variables. If fewer are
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

    @functools.cached_property
    def sizes(self) -> Integers:
        sizes = np.full(self.count, self.largest)
        sizes[: self.disjoint_count] = size(self._variables) // self.disjoint_count
        return sizes

    def place_first(self, supports: Sequence[Integers]) -> None:
        states = (_codes(int(support[0]), self._variables) for support in supports)
        self.first_blocks = [self._first_offset + number(codes, self._at_start) for codes in states]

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
