"""Treating a group of variables as one, whose values are theirs in order, the last fastest."""

import functools
import itertools
import math
from collections.abc import Hashable, Sequence

from ddplan import add
from ddplan.add import Diagram, Variable
from ddplan.add.layout import MAX_VALUES
from ddplan.formats.writing.draft import Draft

MAX_ENTRIES = 10_000_000
Group = Sequence[Variable]


def size_of(group: Group) -> int:
    return math.prod(variable.size for variable in group)


def values_of(group: Group) -> Sequence[Hashable]:
    if len(group) == 1:
        return group[0].values
    return list(itertools.product(*(variable.values for variable in group)))


def joint_tables(draft: Draft, given: Group, outcomes: Group) -> list[Diagram]:
    """Each step's distribution of several outcomes. Before anything is multiplied out, the entries
    are counted, with a row for every value of the group `given` wherever any of it is read."""
    one = draft.manager.constant(1)
    factors = [tuple(step.tables[outcome] for outcome in outcomes) for step in draft.steps]
    if len(outcomes) == 1:
        return [table for [table] in factors]
    count = 0.0
    for tables in factors[:1] if len(set(factors)) == 1 else factors:
        read = set(outcomes).union(*map(draft.support, tables))
        possible = add.product([one, *(add.where(table, 1, 0) for table in tables)])
        count += possible.dot(1, read if read.isdisjoint(given) else read.union(given))
        if count > MAX_ENTRIES:
            raise add.TooManyEntriesError
    product = functools.cache(lambda tables: add.product([one, *tables]))
    return [product(tables) for tables in factors]


def merge(draft: Draft, group: Group) -> None:
    """Put one variable in the place of several observations, or of several state variables that
    are all observed or all hidden."""
    if size_of(group) > MAX_VALUES:
        raise add.TooManyEntriesError
    are_states = group[0] in draft.states
    merged = draft.declare("_".join(x.name for x in group), values_of(group), primed=are_states)
    parts = {merged: group}
    if are_states:
        parts[merged.next] = [x.next for x in group]
    outcome, outcomes = list(parts.items())[-1]
    replaced = set().union(*parts.values())

    def recoded(f: Diagram) -> Diagram:
        if replaced.isdisjoint(draft.support(f)):
            return f
        columns = {x: [x] for x in f.support if x not in replaced} | parts
        codes, values = f.to_entries(columns.values(), wildcards=True, limit=MAX_ENTRIES)
        return draft.manager.from_entries(list(columns), codes, values)

    for step, joint in zip(draft.steps, joint_tables(draft, group, outcomes), strict=True):
        step.tables = {x: table for x, table in step.tables.items() if x not in replaced}
        step.tables[outcome] = joint
    draft.rewrite(recoded)

    def substituted(variables: Group) -> list[Variable]:
        return list(dict.fromkeys(merged if x in replaced else x for x in variables))

    if together := [members for members in draft.start if replaced.intersection(members)]:
        start = add.product([draft.start.pop(members) for members in together])
        draft.start[tuple(substituted(sum(together, ())))] = recoded(start)
    draft.states, draft.observed = substituted(draft.states), substituted(draft.observed)
    draft.observations = substituted(draft.observations)
