"""Sums and extremes over variables.

A *scope* lists the assignments to sum over. It is a chain of nodes with one for every bit of the
summed variables, ending in ONE; a branch into a variable's spare codes leads to ZERO.
"""

import numpy as np

from ddplan.add.kernels.jit import Floats, IntegerRows, Integers, inline, kernel
from ddplan.add.kernels.nodes import cell, children, decision, split
from ddplan.add.kernels.pointwise import ADD, DIVIDE, MULTIPLY, apply
from ddplan.add.kernels.tables import (
    LEAF,
    ONE,
    ZERO,
    Tables,
    begin_operation,
    cache_line,
    claim,
    holds,
)


class UncoveredError(Exception):
    """A diagram reads a bit outside the scope."""


@kernel
def make_scope(store: Tables, levels: Integers, last_code: Integers, is_last: Integers) -> int:
    """`levels` ascend. For each, `last_code` is that bit of its variable's last value, and
    `is_last` says whether it is the variable's last bit."""
    free = bounded = ONE  # What remains if the bits so far are below, or equal, the last code's.
    for position in range(len(levels) - 1, -1, -1):
        if is_last[position]:
            free = bounded
        if last_code[position]:
            bounded = cell(store, levels[position], free, bounded)
        else:
            bounded = cell(store, levels[position], bounded, ZERO)
        free = cell(store, levels[position], free, free)
    return bounded


@kernel
def eliminate(store: Tables, operator: int, f: int, g: int, scope: int) -> int:
    """Fold f × g over `scope` with ADD; or fold f with MAXIMUM or MINIMUM, g being ONE."""
    if f == ZERO or g == ZERO:
        return ZERO
    if scope == ONE:
        return apply(store, MULTIPLY, f, g)
    key = g if operator == ADD else operator
    entry = store.node_results[cache_line(store, ~f, key, scope)]
    if holds(entry, ~f, key, scope):
        return int(entry.result)
    summed = store.nodes[scope]
    level = min(store.nodes[f].level, store.nodes[g].level, summed.level)
    f_low, f_high = split(store, f, level)
    g_low, g_high = split(store, g, level)
    scope_low, scope_high = split(store, scope, level)
    result = eliminate(store, operator, f_low, g_low, scope_low)
    if scope_high != ZERO:
        high = eliminate(store, operator, f_high, g_high, scope_high)
        if level == summed.level:
            result = apply(store, operator, result, high)
        else:
            result = decision(store, level, result, high)
    claim(store, entry, ~f, key, scope)
    entry.result = result
    return result


@inline
def _leaf_product(store: Tables, f: int, g: int) -> float:
    if f == ZERO or g == ZERO:
        return 0.0
    if store.nodes[f].level != LEAF or store.nodes[g].level != LEAF:
        raise UncoveredError
    return float(store.nodes[f].value * store.nodes[g].value)


@inline
def _dot_of_last_bit(store: Tables, f: int, g: int, scope: int) -> float:
    if scope == ZERO:
        return 0.0
    last = store.nodes[scope]
    f_low, f_high = split(store, f, last.level)
    g_low, g_high = split(store, g, last.level)
    high = 0.0 if last.high == ZERO else _leaf_product(store, f_high, g_high)
    return _leaf_product(store, f_low, g_low) + high


@kernel
def dot(store: Tables, f: int, g: int, scope: int) -> float:
    """The sum of f × g over `scope`, which covers every bit of both."""
    if f == ZERO or g == ZERO or scope == ZERO:
        return 0.0
    level = store.nodes[scope].level
    if min(store.nodes[f].level, store.nodes[g].level) < level:
        raise UncoveredError
    if scope == ONE:
        return _leaf_product(store, f, g)
    scope_low, scope_high = children(store, scope)
    if scope_low != ONE and store.nodes[scope_low].low == ONE:
        # Three quarters of a tree lie on its last two bits, where a cache costs more than it saves.
        f_low, f_high = split(store, f, level)
        g_low, g_high = split(store, g, level)
        low = _dot_of_last_bit(store, f_low, g_low, scope_low)
        return low + _dot_of_last_bit(store, f_high, g_high, scope_high)
    factor = 1.0  # A finite constant is taken out, so that all of them share one cached sum.
    if store.nodes[f].level == LEAF and np.isfinite(store.nodes[f].value):
        factor, f = store.nodes[f].value, ONE
    if store.nodes[g].level == LEAF and np.isfinite(store.nodes[g].value):
        factor, g = factor * store.nodes[g].value, ONE
    entry = store.number_results[cache_line(store, f, g, scope)]
    if holds(entry, f, g, scope):
        return float(factor * entry.result)
    f_low, f_high = split(store, f, level)
    g_low, g_high = split(store, g, level)
    result = dot(store, f_low, g_low, scope_low) + dot(store, f_high, g_high, scope_high)
    claim(store, entry, f, g, scope)
    entry.result = result
    return factor * result


@kernel
def least(store: Tables, operator: int, f: int, g: int, cutoff: float) -> float:
    """The least value of f - g (SUBTRACT), or of f / g where g is not 0 (DIVIDE).

    The walk ends at the first value under `cutoff`, or NaN, and returns that one.
    """
    if operator == DIVIDE and g == ZERO:
        return np.inf
    level = min(store.nodes[f].level, store.nodes[g].level)
    if level == LEAF:
        x, y = store.nodes[f].value, store.nodes[g].value
        return float(x / y if operator == DIVIDE else x - y)
    entry = store.number_results[cache_line(store, f, g, operator)]
    if holds(entry, f, g, operator):
        return float(entry.result)
    f_low, f_high = split(store, f, level)
    g_low, g_high = split(store, g, level)
    low = least(store, operator, f_low, g_low, cutoff)
    if not low >= cutoff:
        return low
    high = least(store, operator, f_high, g_high, cutoff)
    if not high >= cutoff:
        return high
    claim(store, entry, f, g, operator)
    entry.result = min(low, high)
    return min(low, high)


@kernel
def sample(
    store: Tables, f: int, scope: int, columns: Integers, draws: Floats, codes: IntegerRows
) -> None:
    """Draw each row of `codes` in proportion to `f`. The bit at a level belongs to the variable
    in `columns[level]`. `draws` has a uniform number for each bit of each row."""
    drawn = 0
    for row in range(len(codes)):
        begin_operation(store)
        for column in range(codes.shape[1]):
            codes[row, column] = 0
        node, rest = f, scope
        while rest != ONE:
            summed = store.nodes[rest]
            low, high = split(store, node, summed.level)
            low_mass = dot(store, low, ONE, summed.low)
            high_mass = dot(store, high, ONE, summed.high)
            is_set = low_mass == 0 or draws[drawn] * (low_mass + high_mass) < high_mass
            drawn += 1
            column = columns[summed.level]
            codes[row, column] = 2 * codes[row, column] + is_set
            node, rest = (high, summed.high) if is_set else (low, summed.low)
