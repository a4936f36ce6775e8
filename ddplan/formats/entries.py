"""A table as Cassandra and POMDPX files give one: entries, of which the later override."""

import dataclasses
from collections.abc import Collection, Hashable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ddplan.add import ANY, Diagram, Manager, Variable, where

EACH = -2
"""A code that runs through a variable's values, the last such variable fastest."""
_LONG = 256
"""From this many numbers on, an entry is cheaper as an array than number by number."""


@dataclasses.dataclass(frozen=True)
class Entries:
    """Entry i applies where the variables have `codes[i]`. It is the diagram `cases[i]`, if there
    is one, or else as many of the `numbers`, from `firsts[i]` on, as its EACH codes call for."""

    manager: Manager
    variables: Sequence[Variable]
    codes: NDArray[np.int64]
    firsts: NDArray[np.int64]
    numbers: NDArray[np.float64]
    cases: Mapping[int, Diagram]

    def diagram(self) -> Diagram:
        sizes = np.array([variable.size for variable in self.variables], np.int64)
        is_listed = self.codes == EACH
        is_listed[list(self.cases)] = False
        counts = np.where(is_listed, sizes, 1).prod(axis=1)
        cases = dict(self.cases)
        for entry in np.flatnonzero(counts >= _LONG).tolist():
            block = self.numbers[self.firsts[entry] :][: counts[entry]]
            axes = [x for x, listed in zip(self.variables, is_listed[entry], strict=True) if listed]
            cases[entry] = self.manager.from_numpy(block.reshape([x.size for x in axes]), axes)
            counts[entry], is_listed[entry] = 1, False

        starts = counts.cumsum() - counts
        owners = np.arange(len(counts)).repeat(counts)
        offsets = np.arange(len(owners)) - starts[owners]
        values = self.numbers[self.firsts[owners] + offsets]
        codes = np.maximum(self.codes, ANY)[owners]
        for column in np.flatnonzero(is_listed.any(axis=0))[::-1]:
            rows = is_listed[owners, column]
            offsets[rows], codes[rows, column] = np.divmod(offsets[rows], sizes[column])
        placed = {int(starts[entry]): case for entry, case in cases.items()}
        return self.manager.from_entries(self.variables, codes, values, placed)

    def diagram_within(self, region: Diagram, is_apart: NDArray[np.bool_]) -> Diagram:
        """The diagram where `region` is not 0, and 0 elsewhere. Entries for rows and entries for
        columns make a node for each pair, unless one kind is kept apart until both are cut down."""
        values, ranks = [], []
        for chosen in (np.flatnonzero(is_apart), np.flatnonzero(~is_apart)):
            codes = self.codes[chosen]
            cases = {i: self.cases[e] for i, e in enumerate(chosen.tolist()) if e in self.cases}
            part = dataclasses.replace(self, codes=codes, firsts=self.firsts[chosen], cases=cases)
            values.append(where(region, part.diagram(), 0))
            rank = self.manager.from_entries(self.variables, np.maximum(codes, ANY), chosen + 1)
            ranks.append(where(region, rank, 0))
        return where((ranks[0] - ranks[1]).maximum(0), *values)

    def find(self, place: Mapping[str, Hashable], outcomes: Collection[Variable]) -> int | None:
        """The position in `numbers` of the last word on `place`, or on any outcome of its row."""
        wanted = [x.index(place[x.name]) if x.name in place else 0 for x in self.variables]
        is_free = np.array([x in outcomes and x.name not in place for x in self.variables], bool)
        matching = np.flatnonzero(((self.codes == wanted) | (self.codes < 0) | is_free).all(axis=1))
        if not len(matching):
            return None
        entry, offset = int(matching[-1]), 0
        for variable, code, position in zip(self.variables, self.codes[entry], wanted, strict=True):
            if code == EACH and entry not in self.cases:
                offset = offset * variable.size + position
        return int(self.firsts[entry]) + offset
