"""State variables that the value does not depend on, and the model without them."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping

from ddplan.add import Diagram, Variable
from ddplan.model.model import Model


def irrelevant(model: Model) -> tuple[Variable, ...]:
    """Those that no reward, observation or constraint depends on, even through others. An observed
    variable is an observation too, and stays if it can tell something of a hidden one that does."""
    now = {x.next: x for x in model.states}
    parents = parents_of(model)
    read = {now.get(x, x) for f in model.stakes() for x in f.support}
    kept = ancestors([*read, *model.observations], parents)

    seen = {*model.observed, *model.observations}
    # The start, too, can make one variable tell of another.
    causes = parents | {x: parents[x].union(group) for group in model.start for x in group}
    while informers := [
        x
        for x in model.observed
        if x not in kept and not (kept - seen).isdisjoint(ancestors([x], causes, kept & seen))
    ]:
        kept |= ancestors(informers, parents)
    if kept.isdisjoint(seen):  # A model in which nothing is seen would pass for an MDP.
        kept |= ancestors(model.observed[:1], parents)
    return tuple(x for x in model.states if x not in kept)


def transient(model: Model) -> tuple[Variable, ...]:
    """Those whose current value nothing reads. A variable that an action leaves alone reads itself,
    and an observed one is read at the start if it says anything there of a hidden one."""
    diagrams = [*model.stakes(), *(table for _, table in _distinct_tables(model))]
    read = {x for f in diagrams for x in f.support}
    observed = set(model.observed)
    read.update(x for g in model.start if not observed.issuperset(g) for x in observed & set(g))
    unread = {x: x.next for x in model.states if x not in read}
    return tuple(x for x, y in unread.items() if all(y in a.tables for a in model.actions))


def without(model: Model, variables: Collection[Variable]) -> Model:
    if not variables:
        return model
    outcomes = {x.next for x in variables}
    actions = [
        dataclasses.replace(a, tables={x: f for x, f in a.tables.items() if x not in outcomes})
        for a in model.actions
    ]
    return dataclasses.replace(_forgetting(model, variables), actions=tuple(actions))


def summed_within_step(model: Model, variables: Collection[Variable]) -> Model:
    """Their tables stay. What is left of an observed one is an observation."""
    if not variables:
        return model
    return dataclasses.replace(
        _forgetting(model, variables),
        observations=(*model.observations, *(x.next for x in variables if x in model.observed)),
        transient=tuple(x.next for x in variables if x not in model.observed),
    )


def _forgetting(model: Model, variables: Collection[Variable]) -> Model:
    gone = set(variables)
    start = {
        kept: table.sum(gone.intersection(group)) if kept != group else table
        for group, table in model.start.items()
        if (kept := tuple(x for x in group if x not in gone))
    }
    states, observed = (
        tuple(x for x in listed if x not in gone) for listed in (model.states, model.observed)
    )
    return dataclasses.replace(model, states=states, observed=observed, start=start)


def _distinct_tables(model: Model) -> set[tuple[Variable, Diagram]]:
    return {pair for action in model.actions for pair in action.tables.items()}


def parents_of(model: Model) -> dict[Variable, set[Variable]]:
    """What each variable's tables read, now or next, under any action."""
    now = {x.next: x for x in model.states}
    outcomes = *model.states, *model.observations, *model.transient
    parents: dict[Variable, set[Variable]] = {x: set() for x in outcomes}
    for outcome, table in _distinct_tables(model):
        parents[now.get(outcome, outcome)].update(now.get(x, x) for x in table.support)
    return parents


def ancestors(
    variables: Iterable[Variable],
    parents: Mapping[Variable, set[Variable]],
    barriers: Collection[Variable] = (),
) -> set[Variable]:
    found, pending = set(), list(variables)
    while pending:
        if (x := pending.pop()) not in found and x not in barriers:
            found.add(x)
            pending += parents[x]
    return found
