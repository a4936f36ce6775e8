"""Going through the listed states in order, one bit at a time, and keeping their key."""

from ddplan.add.kernels.jit import inline, kernel
from ddplan.add.kernels.nodes import children, split
from ddplan.add.kernels.reduction import dot
from ddplan.add.kernels.tables import ONE, ZERO, HaltedError, Tables
from ddplan.model.arrays.row_layout import Lister, find


@inline
def _set_bit(lister: Lister, depth: int, value: int) -> None:
    bit = lister.bits[depth]
    change = (value - lister.settings[bit.level]) * bit.weight
    lister.settings[bit.level] = value
    lister.variables[bit.variable].code += change
    lister.key += change * lister.variables[bit.variable].multiplier


@inline
def _take(store: Tables, lister: Lister, depth: int, value: int) -> bool:
    """Give a bit this value, if any listed state has it so."""
    bit, below = lister.bits[depth], lister.bits[depth + 1]
    scope, care = children(store, bit.scope)[value], split(store, bit.care, bit.level)[value]
    if scope == ZERO or care == ZERO:
        return False
    below.scope, below.care = scope, care
    _set_bit(lister, depth, value)
    return True


@kernel
def descend(store: Tables, lister: Lister, depth: int) -> None:
    """Set the bits from `depth` on, to the first state that there is."""
    for below in range(depth, lister.bit_count):
        if not _take(store, lister, below, 0):
            _take(store, lister, below, 1)


@inline
def go_to(store: Tables, lister: Lister, state: float) -> None:
    for depth in range(lister.bit_count):
        before = 0.0
        if _take(store, lister, depth, 0):
            before = dot(store, lister.bits[depth + 1].care, ONE, lister.bits[depth + 1].scope)
        if state >= before:
            _take(store, lister, depth, 1)
            state -= before


@inline
def advance(store: Tables, lister: Lister) -> None:
    depth = lister.bit_count - 1
    while depth >= 0 and (
        lister.settings[lister.bits[depth].level] or not _take(store, lister, depth, 1)
    ):
        depth -= 1
    descend(store, lister, depth + 1)
    lister.changed = depth


@kernel
def number_states(store: Tables, lister: Lister, count: int) -> bool:
    """Enter every state under its key. False if two have the same."""
    descend(store, lister, 0)
    for state in range(count):
        place = find(lister.state_places, lister.state_mask, lister.key, 0)
        if store.halted:
            raise HaltedError
        if place.number:
            return False
        place.key, place.number = lister.key, state + 1
        advance(store, lister)
    return True
