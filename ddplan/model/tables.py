"""Turning a table, in any of the forms that users write, into a diagram."""

import enum
import functools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ddplan.add import RESOLUTION, Diagram, Manager, Variable, where

MAX_LISTED_ROWS = 1 << 20
_ROUNDING = 16 * RESOLUTION


class Row(enum.Enum):
    UNIFORM = "every value is equally likely"
    KEEP = "the variable keeps its value"


UNIFORM, KEEP = Row.UNIFORM, Row.KEEP


def identity(variable: Variable) -> Diagram:
    """The table under which a state variable keeps its value."""
    return same(variable, variable.next)


def same(first: Variable, second: Variable) -> Diagram:
    """1 where two variables of one size have the values at the same position."""
    manager, codes = first.manager, np.arange(first.size)
    table = manager.constant(1)
    for shift in range(len(first.encoding.bits)):  # Each bit doubles it, so the last costs half.
        ours, theirs = (manager.from_numpy(codes >> shift & 1, [x]) for x in (first, second))
        table *= where(ours, theirs, 1 - theirs)
    return table


def conditionals(joint: Diagram, outcomes: Sequence[Variable]) -> list[tuple[Variable, Diagram]]:
    """Each outcome's table, given the outcomes before it that it depends on. The first table keeps
    the sum of `joint`, so that a wrong one is still found."""
    factors = []
    for outcome in outcomes[:0:-1]:
        earlier = joint.sum(outcome)
        alone = joint.sum([x for x in joint.support if x is not outcome])
        alone = where(alone.sum(outcome), alone / alone.sum(outcome), 1 / outcome.size)
        is_independent = (abs(alone * earlier - joint) - _ROUNDING * joint).max() <= 0
        table = alone if is_independent else where(earlier, joint / earlier, alone)
        factors.append((outcome, table))
        joint = earlier
    return [(outcomes[0], joint), *reversed(factors)]


def numbers(manager: Manager, table: Any, given: Sequence[Variable]) -> Diagram:
    """A number for each assignment of `given`."""
    if isinstance(table, np.ndarray):
        return manager.from_numpy(table, given)
    return _by_parents(table, given, manager.lift)


def distribution(
    table: Any, given: Sequence[Variable], outcome: Variable, current: Variable | None = None
) -> Diagram:
    """A distribution of `outcome` for each assignment of `given`. `current` is what KEEP keeps."""
    if isinstance(table, np.ndarray):
        return outcome.manager.from_numpy(table, [*given, outcome])
    return _by_parents(table, given, functools.partial(_row, outcome, current))


def _row(outcome: Variable, current: Variable | None, row: Any) -> Diagram:
    manager = outcome.manager
    if row is UNIFORM:
        return manager.constant(1 / outcome.size)
    if row is KEEP:
        if current is None:
            raise ValueError("only a transition can KEEP a value")
        return identity(current)
    if isinstance(row, Mapping):
        return outcome.select(row, default=0)
    if isinstance(row, str) or is_value(outcome, row):
        return outcome.indicator(row)
    if isinstance(row, Sequence | np.ndarray):
        return outcome.select(list(row))
    is_boolean = outcome.size == 2 and all(isinstance(value, bool) for value in outcome.values)
    if not is_boolean and (row is None or isinstance(row, int | float)):
        return outcome.indicator(row)  # Raises, and names the values that there are.
    table = manager.lift(row)
    if is_boolean and outcome not in table.support:
        return outcome.select({True: table, False: 1 - table})
    return table


def is_value(variable: Variable, candidate: Any) -> bool:
    try:
        return candidate in variable.encoding.codes
    except TypeError:  # It cannot be hashed.
        return False


def _by_parents(table: Any, given: Sequence[Variable], row: Callable[[Any], Diagram]) -> Diagram:
    if len(set(given)) < len(given):
        raise ValueError("`given` names a variable twice")
    if callable(table) and math.prod(parent.size for parent in given) > MAX_LISTED_ROWS:
        raise ValueError(
            f"a function of these parents has over {MAX_LISTED_ROWS:,} rows to list; "
            "write the table as a diagram expression"
        )

    def descend(part: Any, values: tuple[Hashable, ...]) -> Diagram:
        if len(values) < len(given):
            parent = given[len(values)]
            cases = _cases(part, parent, values)
            if cases is not None:
                pairs = zip(parent.values, cases, strict=True)
                return parent.select([descend(case, (*values, value)) for value, case in pairs])
        elif callable(part):
            part = part(*values)
        try:
            return row(part)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{error}{_where(given, values)}") from None

    def _cases(part: Any, parent: Variable, values: tuple[Hashable, ...]) -> Sequence[Any] | None:
        """`part` for each value of `parent`; None if it is one row for all of them."""
        if callable(part):
            return [part] * parent.size
        if isinstance(part, list | np.ndarray):
            if len(part) != parent.size:
                raise ValueError(f"{parent.name!r} has {parent.size} values, not {len(part)}")
            return list(part)
        if not isinstance(part, Mapping):
            return None
        nested = _nested(part, parent)
        for value in parent.values:
            if value not in nested and ... not in nested:
                raise ValueError(f"there is no entry{_where(given, (*values, value))}")
        return [nested.get(value, nested.get(...)) for value in parent.values]

    return descend(table, ())


def _nested(entries: Mapping[Any, Any], parent: Variable) -> dict[Any, Any]:
    """Turn keys that are tuples of values into one more level of dicts."""
    nested: dict[Any, Any] = {}
    groups: dict[Any, dict[Any, Any]] = {}
    for key, entry in entries.items():
        if isinstance(key, tuple) and len(key) > 1 and not is_value(parent, key):
            groups.setdefault(key[0], {})[key[1:] if len(key) > 2 else key[1]] = entry
        else:
            nested[key] = entry
    for key, group in groups.items():
        if key in nested and key is not ...:
            raise ValueError(f"there are two entries for {parent.name} = {key}")
        fallback = {...: nested[...]} if ... in nested else {}
        groups[key] = fallback | groups.get(..., {}) | group
    nested |= groups
    for key in nested.keys() - {...}:
        parent.index(key)
    return nested


def _where(given: Sequence[Variable], values: tuple[Hashable, ...]) -> str:
    return describe({parent.name: value for parent, value in zip(given, values, strict=False)})


def describe(assignment: Mapping[str, Hashable]) -> str:
    """The end of a message: " where x = a, y = b"."""
    pairs = [f"{name} = {value}" for name, value in assignment.items()]
    shown = ", ".join(pairs[:12]) + (", ..." if len(pairs) > 12 else "")
    return f" where {shown}" if pairs else ""
