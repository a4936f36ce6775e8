"""Combining diagrams value by value: terminal case, cache, split, reduce."""

import numpy as np

from ddplan.add.kernels.jit import Integers, inline, kernel
from ddplan.add.kernels.nodes import cell, decision, leaf, split
from ddplan.add.kernels.tables import LEAF, NONE, ONE, ZERO, Tables, cache_line, claim, holds

# Negative, so that in a cache key an operator cannot be mistaken for a node. Those from ADD down
# to EQUAL commute.
ADD, MULTIPLY, MAXIMUM, MINIMUM, UNEQUAL, EQUAL = range(-1, -7, -1)
SUBTRACT, DIVIDE, POWER, LESS, AT_MOST, COIN = range(-7, -13, -1)
FIRST_UNUSED_OPERATOR = -13


@inline
def _calculate(operator: int, x: float, y: float) -> float:
    if operator == ADD:
        return x + y
    if operator == MULTIPLY:
        return x * y
    if operator == MAXIMUM:
        return x if x > y or x != x else y
    if operator == MINIMUM:
        return x if x < y or x != x else y
    if operator == SUBTRACT:
        return x - y
    if operator == DIVIDE:
        return x / y
    if operator == POWER:
        return np.power(x, y)
    if operator == COIN:  # See `blend`. x weighs the high side and y the low.
        if x == 0 or y == 0:
            return 0.0 if x == 0 else 1.0
        return x / (x + y) if x <= y else -y / (x + y)
    if operator == LESS:
        return 1.0 if x < y else 0.0
    if operator == AT_MOST:
        return 1.0 if x <= y else 0.0
    return 1.0 if (x == y) == (operator == EQUAL) else 0.0


@inline
def _shortcut(operator: int, f: int, g: int) -> int:
    """The result where it needs no walk, else NONE. If the operator commutes, f <= g."""
    if operator == ADD:
        return g if f == ZERO else NONE
    if operator == MULTIPLY:
        return ZERO if f == ZERO else g if f == ONE else NONE
    if operator == MAXIMUM or operator == MINIMUM:  # noqa: SIM109
        return f if f == g else NONE
    if operator == SUBTRACT:
        return f if g == ZERO else NONE
    if operator == DIVIDE:
        return f if g == ONE else NONE
    return NONE


@kernel
def apply(store: Tables, operator: int, f: int, g: int) -> int:
    if operator >= EQUAL and f > g:
        f, g = g, f
    result = _shortcut(operator, f, g)
    if result != NONE:
        return result
    level = min(store.nodes[f].level, store.nodes[g].level)
    if level == LEAF:
        return leaf(store, _calculate(operator, store.nodes[f].value, store.nodes[g].value))
    entry = store.node_results[cache_line(store, f, g, operator)]
    if holds(entry, f, g, operator):
        return int(entry.result)
    f_low, f_high = split(store, f, level)
    g_low, g_high = split(store, g, level)
    low = apply(store, operator, f_low, g_low)
    result = decision(store, level, low, apply(store, operator, f_high, g_high))
    claim(store, entry, f, g, operator)
    entry.result = result
    return result


@kernel
def blend(store: Tables, coin: int, high: int, low: int) -> int:
    """The average of `high` and `low`, weighed by `coin`; for a 0/1 coin, if-then-else.

    A coin's leaf is the chance of `high`, or, if negative, minus the chance of `low`. Holding
    the rarer side keeps a chance of 1e-20 from being lost in 1 - p.
    """
    if coin == ONE or high == low:
        return high
    if coin == ZERO:
        return low
    top = store.nodes[coin]
    below = min(store.nodes[high].level, store.nodes[low].level)
    level = min(top.level, below)
    if level == LEAF:
        rare, common = store.nodes[high].value, store.nodes[low].value
        if top.value < 0:
            rare, common = common, rare
        return leaf(store, abs(top.value) * rare + (1 - abs(top.value)) * common)
    if level < below and top.low == ZERO and top.high == ONE:
        return cell(store, level, low, high)
    entry = store.node_results[cache_line(store, coin, high, low)]
    if holds(entry, coin, high, low):
        return int(entry.result)
    coin_clear, coin_set = split(store, coin, level)
    high_clear, high_set = split(store, high, level)
    low_clear, low_set = split(store, low, level)
    clear = blend(store, coin_clear, high_clear, low_clear)
    result = decision(store, level, clear, blend(store, coin_set, high_set, low_set))
    claim(store, entry, coin, high, low)
    entry.result = result
    return result


@inline
def branch(store: Tables, level: int, low: int, high: int) -> int:
    """Decide on the bit at `level` between two diagrams that may test any bits themselves."""
    if level < store.nodes[low].level and level < store.nodes[high].level:
        return decision(store, level, low, high)
    return blend(store, cell(store, level, ZERO, ONE), high, low)


@kernel
def select(store: Tables, level: int, bits: int, cases: Integers, code: int) -> int:
    """Choose among `cases`, from `code` on, by the `bits` bits that start at `level`."""
    if bits == 0 or code >= len(cases) - 1:
        return int(cases[min(code, len(cases) - 1)])
    low = select(store, level + 1, bits - 1, cases, code)
    high = select(store, level + 1, bits - 1, cases, code + (1 << (bits - 1)))
    return branch(store, level, low, high)
