"""A copy of a model in a manager of its own, with the variables in an order that suits it.

A user's manager is never reordered unasked, so a solver that wants another order needs a copy.
"""

import dataclasses
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram, Manager, OverBudgetError, Variable
from ddplan.model.model import Action, Model, Reward

_MOST_VARIABLES = 400
"""The search is cubic in them."""
_CLEAR_GAIN = 0.95
"""The modeller's order stays unless another's width is under this share of its own."""
_COPYING_WORK = 20
"""For each node of the model. An order under which the tables grow more than that is no good."""
_POLISHING_ROUNDS = 8


def copy_in_good_order(model: Model, manager: Manager) -> Model:
    """`manager` is empty."""
    declared = sorted(model.states, key=lambda x: x.encoding.level)
    order = _narrow_order(model, declared)
    declare(manager, order)
    if order == declared:
        return copy_into(model, manager)
    nodes = sum(f.node_count for f in _diagrams(model))
    try:
        with manager.budget(_COPYING_WORK * nodes + 10**5):
            return copy_into(model, manager)
    except OverBudgetError:
        manager.reorder([manager[y.name] for x in declared for y in (x, x.next)])
        return copy_into(model, manager)


def declare(manager: Manager, states: Sequence[Variable]) -> None:
    for x in states:
        manager.variable(x.name, x.values, primed=True)


def copy_into(model: Model, manager: Manager) -> Model:
    """An MDP, in a manager that has its variables."""
    diagrams = _diagrams(model)
    copy = dict(zip(diagrams, manager.copies_of(diagrams), strict=True))
    own = {y: manager[y.name] for x in model.states for y in (x, x.next)}
    regions = {
        region: copy[model.manager.indicator(region)].nonzero()
        for region in {action.available for action in model.actions} - {None}
    }
    actions = [
        Action(
            action.name,
            action.choices,
            {own[x]: copy[table] for x, table in action.tables.items()},
            tuple(Reward(term.name, copy[term.values]) for term in action.rewards),
            regions.get(action.available),
        )
        for action in model.actions
    ]
    return dataclasses.replace(
        model,
        manager=manager,
        states=tuple(own[x] for x in model.states),
        actions=tuple(actions),
        start={tuple(own[x] for x in group): copy[f] for group, f in model.start.items()},
        terminal_rewards=tuple(copy[f] for f in model.terminal_rewards),
    )


def _diagrams(model: Model) -> list[Diagram]:
    tables = (table for action in model.actions for table in action.tables.values())
    return list(dict.fromkeys([*model.start.values(), *tables, *model.stakes()]))


def _narrow_order(model: Model, declared: list[Variable]) -> list[Variable]:
    """Variables that one table or reward reads should lie close together. The Fiedler vector of
    that graph gives a first order, and moving each to the middle of its tables polishes it."""
    if not 2 < len(declared) <= _MOST_VARIABLES:
        return declared
    column = {y: position for position, x in enumerate(declared) for y in (x, x.next)}
    groups = {frozenset(column[x] for x in f.support) for f in _diagrams(model)}
    groups = {group for group in groups if len(group) > 1}
    if not groups:
        return declared
    members = np.zeros((len(groups), len(declared)))
    for row, group in zip(members, sorted(map(sorted, groups)), strict=True):
        row[group] = 1
    bits = np.array([len(x.encoding.bits) for x in declared])
    shares = members / members.sum(1, keepdims=True)
    ties = shares.T @ shares
    linked = members.T @ members > 0
    # A faint tie between all pairs would merge the eigenvectors of separate parts; ties along the
    # declared order keep the parts apart and in that order.
    ties += 1e-6 * (np.eye(len(ties), k=1) + np.eye(len(ties), k=-1))
    places = np.linalg.eigh(np.diag(ties.sum(1)) - ties)[1][:, 1]
    places *= -1 if places[0] > places[-1] else 1
    orders = []
    for _ in range(_POLISHING_ROUNDS):
        orders.append(np.argsort(places.round(9), kind="stable"))
        ranks = orders[-1].argsort()
        places = (members.T @ (shares @ ranks) + ranks) / (members.sum(0) + 1)
    best = min(orders, key=lambda order: _width(linked, bits, order))
    usual = _width(linked, bits, np.arange(len(declared)))
    is_better = _width(linked, bits, best) < _CLEAR_GAIN * usual
    return [declared[position] for position in best] if is_better else declared


def _width(linked: NDArray[np.bool_], bits: NDArray[np.int64], order: NDArray[np.intp]) -> int:
    """Summed over the cuts in the order: the bits on one side that are linked to the other, taking
    the side with fewer. A diagram's width there tends to be exponential in that."""
    places = np.arange(len(order))
    near = linked[order][:, order] | (places == places[:, None])
    first, last = near.argmax(1), places[-1] - near[:, ::-1].argmax(1)
    cuts = places[:, None]
    above = ((places <= cuts) & (cuts < last)) @ bits[order]
    below = ((first <= cuts) & (cuts < places)) @ bits[order]
    return int(np.minimum(above, below).sum())
