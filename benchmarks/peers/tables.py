"""An MDP's tables, in the form that both peers start from."""

import functools
import operator
from collections import Counter
from typing import NamedTuple

import numpy as np

from ddplan.add import Diagram, Variable
from ddplan.model import Action, Model


class Table(NamedTuple):
    """How one variable changes. Variables are given by their positions in the model."""

    variable: int
    parents: tuple[int, ...]
    diagram: Diagram

    def chances(self, model: Model) -> np.ndarray:
        """With an axis for each parent, and a last one for the outcome."""
        axes = [*(model.states[i] for i in self.parents), model.states[self.variable].next]
        return self.diagram.to_numpy(axes)


def check_supported(model: Model) -> None:
    diagrams = {(x, f) for action in model.actions for x, f in action.tables.items()}
    diagrams |= {(None, term.values) for action in model.actions for term in action.rewards}
    if (
        model.is_pomdp
        or model.terminal_rewards
        or (model.horizon is not None and model.discount != 1)
        or any(len(group) > 1 for group in model.start)
        or any(action.available is not None for action in model.actions)
        or any(set(f.support) - {outcome, *model.states} for outcome, f in diagrams)
    ):
        raise ValueError(f"{model.name} uses something that the peers are not written for")


def changes(model: Model) -> list[list[Table]]:
    """For each action, the tables of the variables that it may change."""
    positions = {x: i for i, x in enumerate(model.states)}

    @functools.cache
    def table(x: Variable, f: Diagram) -> Table | None:
        parents = tuple(sorted(positions[y] for y in f.support if y is not x.next))
        made = Table(positions[x], parents, f)
        keeps = parents == (positions[x],) and np.array_equal(made.chances(model), np.eye(x.size))
        return None if keeps else made

    def changed(action: Action) -> list[Table]:
        tables = (table(x, action.tables[x.next]) for x in model.states if x.next in action.tables)
        return [made for made in tables if made]

    return [changed(action) for action in model.actions]


def start_chances(model: Model) -> list[np.ndarray]:
    return [model.start[x,].to_numpy([x]) for x in model.states]


def split_rewards(model: Model) -> tuple[list[Diagram], list[list[Diagram]]]:
    """The terms that every action pays; and for each action, the rest of its own."""
    terms = [Counter(term.values for term in action.rewards) for action in model.actions]
    common = functools.reduce(operator.and_, terms)
    return list(common.elements()), [list((own - common).elements()) for own in terms]
