"""What an RDDL expression comes to, and the operations on that.

A truth value is 0 or 1, and an object is its position in its type. What no fluent changes stays a
plain number, so that most of a quantifier's cases cost no diagram.
"""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ddplan import add
from ddplan.add import Diagram, Manager
from ddplan.model import ModelError

Certain = float | Diagram
Chances = dict[float, Certain]
"""A random value: the probability of each outcome. Different draws are independent."""
Value = Certain | Chances
MAX_OUTCOMES = 1000

_UNARY: dict[str, Callable[[Any], Any]] = {
    **{name: getattr(np, name) for name in ("abs", "round", "floor", "ceil", "exp", "sqrt")},
    **{name: getattr(np, name) for name in ("cos", "sin", "tan", "cosh", "sinh", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("cos", "sin", "tan")},
    "sgn": np.sign,
    "ln": np.log,
    "~": np.logical_not,
}
_BINARY: dict[str, tuple[Callable[..., Any], Callable[..., Any] | None]] = {
    # On numbers; and on diagrams, where those have the operation.
    "+": (operator.add, operator.add),
    "-": (operator.sub, operator.sub),
    "*": (operator.mul, operator.mul),
    "/": (np.divide, operator.truediv),
    "<": (operator.lt, operator.lt),
    "<=": (operator.le, operator.le),
    ">": (operator.gt, operator.gt),
    ">=": (operator.ge, operator.ge),
    "==": (operator.eq, Diagram.eq),
    "~=": (operator.ne, Diagram.ne),
    "min": (min, Diagram.minimum),
    "max": (max, Diagram.maximum),
    "pow": (np.power, operator.pow),
    "div": (np.floor_divide, None),
    "mod": (np.mod, None),
    "fmod": (np.mod, None),
    "hypot": (np.hypot, None),
    "log": (lambda x, base: np.log(x) / np.log(base), None),
}


def apply(name: str, *operands: Value) -> Value:
    if name not in (_UNARY if len(operands) == 1 else _BINARY) or len(operands) > 2:
        raise ModelError(f"the function {name} of {len(operands)} arguments is not supported")
    if any(isinstance(operand, dict) for operand in operands):
        return by_cases(operands, lambda *outcomes: apply(name, *outcomes))
    first: Any = operands[0]
    if len(operands) == 1:
        return first.map(_UNARY[name]) if isinstance(first, Diagram) else float(_UNARY[name](first))
    on_numbers, on_diagrams = _BINARY[name]
    manager = _manager(operands)
    if manager is None:
        return float(on_numbers(*operands))
    if on_diagrams is None:
        return by_cases(operands, on_numbers)
    return manager.lift(on_diagrams(*map(manager.lift, operands)))


def by_cases(operands: Iterable[Value], case: Callable[..., Value]) -> Value:
    """The value of `case` at the operands' outcomes, whichever those are."""
    operands = list(operands)
    each = [chances_of(operand) for operand in operands]
    if math.prod(map(len, each)) > MAX_OUTCOMES**2:
        raise ModelError(f"an expression has over {MAX_OUTCOMES**2:,} cases")
    weighted = [
        (math.prod(chance for _, chance in pairs), case(*(outcome for outcome, _ in pairs)))
        for pairs in itertools.product(*(chances.items() for chances in each))
    ]
    if not any(isinstance(value, dict) for value in (*operands, *(v for _, v in weighted))):
        return total([weight * value for weight, value in weighted])  # type: ignore[operator]
    mixed: dict[float, list[Certain]] = {}
    for weight, value in weighted:
        for outcome, chance in chances_of(value).items():
            mixed.setdefault(outcome, []).append(weight * chance)
    return {outcome: total(chances) for outcome, chances in mixed.items()}


def chances_of(value: Value) -> Chances:
    if isinstance(value, dict):
        return value
    if not isinstance(value, Diagram):
        return {float(value): 1.0}
    outcomes = value.leaves.tolist()
    if outcomes == [0, 1]:
        return {0.0: 1 - value, 1.0: value}
    if len(outcomes) > MAX_OUTCOMES:
        raise ModelError(f"a random or discrete expression has over {MAX_OUTCOMES:,} values")
    return {outcome: value.manager.indicator(value.eq(outcome)) for outcome in outcomes}


def expectation(value: Value) -> Certain:
    if not isinstance(value, dict):
        return value
    return total([outcome * chance for outcome, chance in value.items()])


def total(terms: list[Certain]) -> Certain:
    return add.total(terms) if _manager(terms) else math.fsum(terms)  # type: ignore[arg-type]


def folded(name: str, operands: list[Value]) -> Value:
    """In pairs, which is far cheaper for many diagrams. There is at least one."""
    while len(operands) > 1:
        pairs = (operands[first : first + 2] for first in range(0, len(operands), 2))
        operands = [functools.reduce(functools.partial(apply, name), pair) for pair in pairs]
    return operands[0]


def _manager(operands: Iterable[Any]) -> Manager | None:
    return next((operand.manager for operand in operands if isinstance(operand, Diagram)), None)
