"""Translation between `dd`'s Boolean functions and rows of 0/1 diagrams, and sifting by `dd`."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ddplan.add.backends import new_bdd
from ddplan.add.kernels.tables import LEAF
from ddplan.add.kernels.transfer import ROW
from ddplan.add.layout import Encoding, Layout

Condition: TypeAlias = Any
"""A `Function` of `dd.cudd` or `dd.autoref`."""


def has_code(bdd: Any, encoding: Encoding, code: int) -> Condition:
    """Where the variable has this code, or, for the last one, any spare code."""
    condition = bdd.true
    is_last = code == len(encoding.values) - 1
    for bit, is_set in encoding.bit_values(code).items():  # From the least significant.
        literal = bdd.var(bit)
        if is_set:
            condition = literal & condition
        else:
            condition = literal | condition if is_last else ~literal & condition
    return condition


def from_rows(layout: Layout, rows: NDArray[Any]) -> Condition:
    """Where the diagram in `rows` is not zero."""
    bdd = layout.bdd
    made: list[Condition] = []
    for level, low, high, value in rows.tolist():
        if level == LEAF:
            made.append(bdd.true if value else bdd.false)
        else:
            made.append(bdd.ite(bdd.var(layout.bit_at(level)), made[high], made[low]))
    return made[-1]


def to_rows(layout: Layout, condition: Condition) -> tuple[NDArray[Any], int]:
    """The 0/1 diagram of `condition`, and its root's row."""
    bdd = layout.bdd
    condition = _repeat_last_values(layout, condition)
    rows = [(LEAF, 0, 0, 0.0), (LEAF, 0, 0, 1.0)]
    position = {int(bdd.false): 0, int(bdd.true): 1}
    pending = [condition]
    while pending:
        node = pending[-1]
        if int(node) in position:
            pending.pop()
            continue
        children = (~node.low, ~node.high) if node.negated else (node.low, node.high)
        missing = [child for child in children if int(child) not in position]
        if missing:
            pending += missing
        else:
            position[int(node)] = len(rows)
            low, high = (position[int(child)] for child in children)
            rows.append((layout.levels[node.var], low, high, 0.0))
    return np.array(rows, ROW), position[int(condition)]


def _repeat_last_values(layout: Layout, condition: Condition) -> Condition:
    """A function written on raw bits may say anything about spare codes."""
    bdd = layout.bdd
    bits = bdd.support(condition)
    if foreign := sorted(bit for bit in bits if bit not in layout.levels):
        raise ValueError(f"the condition reads {foreign[0]!r}, which is no variable's bit")
    for encoding in {layout.owners[layout.levels[bit]] for bit in bits}:
        if encoding.has_spare_codes:
            last = len(encoding.values) - 1
            at_last = bdd.let(encoding.bit_values(last), condition)
            condition = bdd.ite(has_code(bdd, encoding, last), at_last, condition)
    return condition


def sifted_order(layout: Layout, rows: NDArray[Any], roots: list[int]) -> list[Encoding]:
    """An order that `dd`'s sifting finds good for these diagrams.

    Sifting sees a copy in which each leaf is a cube on some extra bits. It moves single bits, so
    a variable then goes to the mean level of its own.
    """
    bdd = new_bdd(layout.backend)
    width = int(np.count_nonzero(rows["level"] == LEAF)).bit_length()
    extra = Encoding("leaf", tuple(range(1 << width)), 0)
    bdd.declare(*map(str, range(len(layout.owners))), *extra.bits)
    made: list[Condition] = []
    codes = iter(range(1 << width))
    for level, low, high, _ in rows.tolist():
        if level == LEAF:
            made.append(bdd.cube(extra.bit_values(next(codes))))
        else:
            made.append(bdd.ite(bdd.var(str(level)), made[high], made[low]))
    made = [made[root] for root in roots]
    bdd.reorder()

    def mean_level(encoding: Encoding) -> float:
        levels = range(encoding.level, encoding.level + len(encoding.bits))
        return sum(bdd.level_of_var(str(level)) for level in levels) / max(len(levels), 1)

    return sorted(layout.encodings.values(), key=mean_level)
