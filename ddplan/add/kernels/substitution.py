"""Replacing variables, all at once, by constants, other variables or random outcomes.

A *plan* says how. Each of its steps tosses a coin (see `blend`) for the bit at one level, and goes
on to one of two steps, since a later bit of a variable depends on the earlier ones. A step is two
nodes, (level, coin, fork) and fork = (the variable's last level, if clear, if set). Being nodes,
plans that end alike share their tail, and so share every cached result on it.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add.kernels.jit import inline, kernel, records
from ddplan.add.kernels.nodes import cell, children, decision, split
from ddplan.add.kernels.pointwise import ADD, COIN, FIRST_UNUSED_OPERATOR, apply, blend, branch
from ddplan.add.kernels.reduction import eliminate
from ddplan.add.kernels.tables import LEAF, ONE, ZERO, Tables, cache_line, claim, holds

END = ONE
_SUBSTITUTE, _CONSTRAIN = FIRST_UNUSED_OPERATOR, FIRST_UNUSED_OPERATOR - 1

FIX, RENAME, DRAW = range(3)
RULE = np.dtype(
    [
        ("level", "i8"),  # The first level of the variable to replace.
        ("bits", "i8"),
        ("kind", "i8"),
        ("source", "i8"),  # FIX: a code. RENAME: the other variable's first level. DRAW: a table.
        ("outcomes", "i8"),  # DRAW: the scope of the variable that the table is a distribution of.
    ]
)
Rules = Annotated[NDArray[Any], records(RULE)]


@inline
def _step(store: Tables, level: int, last_level: int, coin: int, clear: int, set_: int) -> int:
    return cell(store, level, coin, cell(store, last_level, clear, set_))


@kernel
def substitute(store: Tables, f: int, plan: int) -> int:
    """The expectation of `f` over the plan's coins: one memoised walk, with no joint table."""
    level = store.nodes[f].level
    if level == LEAF:
        return f
    while plan != END and store.nodes[store.nodes[plan].high].level < level:
        plan = store.nodes[store.nodes[plan].high].low  # f ignores this variable.
    if plan == END:
        return f
    entry = store.node_results[cache_line(store, f, plan, _SUBSTITUTE)]
    if holds(entry, f, plan, _SUBSTITUTE):
        return int(entry.result)
    step = store.nodes[plan]
    low, high = split(store, f, min(level, step.level))
    if level < step.level:
        result = branch(store, level, substitute(store, low, plan), substitute(store, high, plan))
    else:
        coin, fork = children(store, plan)
        if_clear, if_set = children(store, fork)
        low = ZERO if coin == ONE else substitute(store, low, if_clear)
        high = ZERO if coin == ZERO else substitute(store, high, if_set)
        result = blend(store, coin, high, low)
    claim(store, entry, f, plan, _SUBSTITUTE)
    entry.result = result
    return result


@kernel
def constrain(store: Tables, f: int, care: int) -> int:
    """Coudert and Madre's cofactor: a branch that leaves `care` is replaced by its sibling."""
    if store.nodes[f].level == LEAF or store.nodes[care].level == LEAF:
        return f
    entry = store.node_results[cache_line(store, f, care, _CONSTRAIN)]
    if holds(entry, f, care, _CONSTRAIN):
        return int(entry.result)
    level = min(store.nodes[f].level, store.nodes[care].level)
    f_low, f_high = split(store, f, level)
    care_low, care_high = split(store, care, level)
    if care_low == ZERO:
        result = constrain(store, f_high, care_high)
    else:
        result = constrain(store, f_low, care_low)
        if care_high != ZERO:
            result = decision(store, level, result, constrain(store, f_high, care_high))
    claim(store, entry, f, care, _CONSTRAIN)
    entry.result = result
    return result


@kernel
def _draw(store: Tables, table: int, outcomes: int, level: int, last_level: int, rest: int) -> int:
    """The steps that draw the bits from `level` on as `table` distributes its `outcomes`."""
    if level > last_level or table == ZERO:
        return rest
    bit = store.nodes[outcomes].level
    low_outcomes, high_outcomes = children(store, outcomes)
    low = substitute(store, table, _step(store, bit, bit, ZERO, END, END))
    high = ZERO
    if high_outcomes != ZERO:
        high = substitute(store, table, _step(store, bit, bit, ONE, END, END))
    low_mass = eliminate(store, ADD, low, ONE, low_outcomes)
    coin = apply(store, COIN, eliminate(store, ADD, high, ONE, high_outcomes), low_mass)
    clear = _draw(store, low, low_outcomes, level + 1, last_level, rest)
    set_ = _draw(store, high, high_outcomes, level + 1, last_level, rest)
    return _step(store, level, last_level, coin, clear, set_)


@kernel
def make_plan(store: Tables, rules: Rules) -> int:
    """`rules` ascend by level."""
    plan = END
    for position in range(len(rules) - 1, -1, -1):
        rule = rules[position]
        last_level = rule.level + rule.bits - 1
        if rule.kind == DRAW:
            plan = _draw(store, rule.source, rule.outcomes, rule.level, last_level, plan)
            continue
        for bit in range(rule.bits):
            if rule.kind == FIX:
                coin = ONE if (rule.source >> bit) & 1 else ZERO
            else:
                coin = cell(store, rule.source + rule.bits - 1 - bit, ZERO, ONE)
            plan = _step(store, last_level - bit, last_level - bit, coin, plan, plan)
    return plan
