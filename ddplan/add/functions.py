"""Operations on several diagrams."""

import functools
from collections.abc import Callable, Iterable, Sequence

from ddplan.add.conditions import Condition
from ddplan.add.diagram import Diagram, Operand
from ddplan.add.kernels import pointwise
from ddplan.add.kernels.tables import ZERO
from ddplan.add.manager import Manager


def where(condition: Condition | Diagram, f: Operand, g: Operand) -> Diagram:
    """`f` where the condition holds, and `g` elsewhere. A diagram holds where it is not zero."""
    manager = _manager([condition, f, g])
    if isinstance(condition, Diagram):
        coin = manager.compute(pointwise.apply, pointwise.UNEQUAL, condition.node, ZERO)
    else:
        coin = manager.indicator(condition)
    f, g = manager.lift(f), manager.lift(g)
    return manager.compute(pointwise.blend, coin.node, f.node, g.node)


def maximum(*operands: Operand) -> Diagram:
    return _fold(Diagram.maximum, operands)


def minimum(*operands: Operand) -> Diagram:
    return _fold(Diagram.minimum, operands)


def total(terms: Iterable[Operand]) -> Diagram:
    """Like `sum`, but pairwise, which is far cheaper for many terms."""
    return _fold(Diagram.__add__, list(terms))


def product(factors: Iterable[Operand]) -> Diagram:
    return _fold(Diagram.__mul__, list(factors))


def argmax(options: Sequence[Operand]) -> Diagram:
    """The position of the first greatest option, at each assignment. NaN is the greatest."""
    manager = _manager(options)
    best, position = manager.lift(options[0]), manager.constant(0)
    for index, option in enumerate(options[1:], 1):
        raised = best.maximum(option)
        # Only NaN is unequal to itself.
        changed = manager.compute(pointwise.apply, pointwise.UNEQUAL, raised.node, best.node)
        is_number = manager.compute(pointwise.apply, pointwise.EQUAL, best.node, best.node)
        best, position = raised, where(changed * is_number, index, position)
    return position


def _fold(combine: Callable[[Diagram, Diagram], Diagram], operands: Sequence[Operand]) -> Diagram:
    manager = _manager(operands)
    layer = [manager.lift(operand) for operand in operands]
    while len(layer) > 1:
        layer = [functools.reduce(combine, layer[i : i + 2]) for i in range(0, len(layer), 2)]
    return layer[0]


def _manager(operands: Sequence[Operand]) -> Manager:
    for operand in operands:
        if isinstance(operand, Diagram):
            return operand.manager
    for operand in operands:
        if (manager := Manager.owning(operand)) is not None:
            return manager
    raise TypeError("expected a diagram or a condition; for `x == ...`, write `x.eq(...)`")
