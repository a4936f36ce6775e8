"""State variables whose values the agent of a POMDP always knows, though none may be declared so.

They index the bounds and stay out of the belief. Where there are no variables to go by, as in a
flat file, the sparse step finds the same structure among the listed states.
"""

import functools
import math
from typing import Any, NamedTuple

from ddplan import add
from ddplan.add import Diagram, Variable
from ddplan.model.model import Action, Model
from ddplan.model.reduction.reduced import Reduced


class Known(NamedTuple):
    after_a_step: tuple[Variable, ...]
    at_start: tuple[Variable, ...]
    """Those of them that are declared observed, or that the declared ones then determine."""


def known_variables(reduced: Reduced) -> Known:
    """The largest set such that, under every action, each one is shown by an observation or follows
    for certain from what is known: the observations, and the other known variables."""
    model = reduced.model
    if "observed" in reduced.skipped:
        return Known(model.observed, model.observed)
    tables = _Tables(model)
    certain = {*model.observed, *_certain_at_start(model)}
    known = set(model.states)
    while True:
        facts = {*model.observations, *(known & certain), *(x.next for x in known)}
        lost = {
            x
            for x in known.difference(model.observed)
            if not all(tables.tell(action, x, facts) for action in model.actions)
        }
        if not lost:
            found = tuple(x for x in model.states if x in known)
            return Known(found, tuple(x for x in found if x in certain))
        known -= lost


def describe(reduced: Reduced) -> dict[str, Any]:
    """The variables found to be observed, and the blocks of states that beliefs stay within."""
    from ddplan.model.arrays.beliefs.lowering import count_blocks  # It loads kernels.

    model, known = reduced.model, known_variables(reduced).after_a_step
    indices = math.prod(x.size for x in known)
    count, largest = count_blocks(reduced) or (indices, model.state_count // indices)
    return {
        "found_observed": [x.name for x in known if x not in model.observed],
        "blocks": count,
        "largest_block": largest,
    }


class _Tables:
    """Actions share most of their tables, so each is examined once."""

    def __init__(self, model: Model) -> None:
        self._observations = model.observations
        self._reads = functools.cache(lambda table: set(table.support))
        self._is_certain = functools.cache(_is_single)
        self._shows = functools.cache(self._determines)

    def tell(self, action: Action, x: Variable, facts: set[Variable]) -> bool:
        """Whether the value of `x` after the action follows from the `facts` and what is seen."""
        table = action.tables.get(x.next)
        if table is None and x in facts:
            return True
        if table is not None and self._reads(table) <= facts and self._is_certain(table, x.next):
            return True
        return any(self._shows(action.tables[o], o, x.next) for o in self._observations)

    def _determines(self, sensor: Diagram, observation: Variable, x: Variable) -> bool:
        reads = self._reads(sensor)
        return x in reads and _is_single(sensor.max(reads - {observation, x}), x)


def _is_single(weights: Diagram, x: Variable) -> bool:
    """Whether, whatever the other variables are, at most one value of `x` has any weight."""
    return add.where(weights, 1, 0).sum(x).max() <= 1


def _certain_at_start(model: Model) -> list[Variable]:
    return [
        x
        for group, table in model.start.items()
        for x in group
        if _is_single(table.max([y for y in group if y is not x and y not in model.observed]), x)
    ]
