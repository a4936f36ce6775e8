"""Summing transient outcomes out of a step's tables beforehand, where that leaves small ones."""

import functools
import math
from collections.abc import Sequence

from ddplan import add
from ddplan.add import Diagram, Variable

_LARGEST = 1 << 17


class Presummer:
    """The last reader of an outcome takes the product in place of its table, and the others are
    left with 1. So the results are no longer distributions, but their product is the same."""

    def __init__(self, transient: Sequence[Variable]) -> None:
        self._transient = transient
        self._product = functools.cache(_summed_product)

    def __call__(
        self, tables: dict[Variable, Diagram], largest: int = _LARGEST
    ) -> dict[Variable, Diagram]:
        while True:
            options = []
            for y in (y for y in self._transient if y in tables):
                readers = [x for x, table in tables.items() if x is not y and y in table.support]
                axes = {x for own in (y, *readers) for x in (own, *tables[own].support)} - {y}
                if readers and (size := math.prod(x.size for x in axes)) <= largest:
                    options.append((size, y, readers))
            if not options:
                return tables
            # Those with few values go last, since they may be all that joins two parts.
            _, y, readers = min(options, key=lambda option: (-option[1].size, option[0]))
            merged = self._product(y, tuple(tables[x] for x in (y, *readers)))
            rest = dict.fromkeys(readers, merged.manager.constant(1)) | {readers[-1]: merged}
            tables = {x: rest.get(x, table) for x, table in tables.items() if x is not y}


def _summed_product(outcome: Variable, tables: tuple[Diagram, ...]) -> Diagram:
    return tables[0].multiply_sum(add.product(tables[1:]), outcome)
