"""The states that can be reached from the start, by image computation on `dd`'s functions."""

import functools
import math
from typing import NamedTuple

from ddplan.add import Condition, Diagram, Variable
from ddplan.add.backends import and_exists
from ddplan.model.model import Action, Model
from ddplan.model.schedule import forward_schedule

_LEAST_BUDGET, _BUDGET = 1 << 18, 1 << 22
"""In nodes that operations return. Between these, it follows what leaving states out could save."""
_SLOWNESS = {"cudd": 1, "autoref": 16}
_NODES_OF_A_CALL = 32
_COST_OF_CONVERTING = 16
_LARGEST_FUNCTION = 1 << 16
"""An operation of `dd` cannot be stopped once it has begun."""
_CLUSTER_NODES = 256
"""An action's tables are conjoined up to this size. All of them together can be exponential."""


class _GaveUpError(Exception):
    pass


class _Image(NamedTuple):
    clusters: list[tuple[Condition, list[str]]]
    """Each with the bits that no later one mentions."""
    unprime: dict[str, str]


def reachable_states(model: Model) -> Diagram | None:
    """As 0 and 1; or None, if finding them takes more than the budget."""
    try:
        return model.manager.indicator(_Search(model).run())
    except _GaveUpError:
        return None


class _Search:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._bdd = model.manager.bdd
        self._slowness = _SLOWNESS[model.manager.layout.backend]
        self._left = min(max(4 * model.state_count * len(model.actions), _LEAST_BUDGET), _BUDGET)
        self._now = {x.next: x for x in model.states}
        self._possible = functools.cache(self._where_possible)

    def run(self) -> Condition:
        bdd = self._bdd
        reached = bdd.true
        for table in reversed([*self._model.start.values()]):
            reached = self._paid(reached & self._possible(table))
        if reached == bdd.true:
            return reached
        tables = {table for action in self._model.actions for table in action.tables.values()}
        self._pay(_COST_OF_CONVERTING * sum(table.node_count for table in tables))
        images = [self._image(action) for action in self._model.actions]
        frontier = reached
        while frontier != bdd.false and reached != bdd.true:
            for image in images:  # Each goes on from what the earlier ones found: fewer rounds.
                frontier |= self._successors(frontier, image)
            frontier &= ~reached
            reached = self._paid(reached | frontier)
        return reached

    def _successors(self, states: Condition, image: _Image) -> Condition:
        for relation, bits in image.clusters:
            states = self._paid(and_exists(states, relation, bits))
        return self._bdd.let(image.unprime, states) if image.unprime else states

    def _image(self, action: Action) -> _Image:
        tables = action.outcomes_behind(self._now, self._now)
        moved = {y: self._now[y] for y in tables if y in self._now}
        reads = {y: [x for x in table.support if x is not y] for y, table in tables.items()}
        summed = [*moved.values(), *(y for y in tables if y not in moved)]
        clusters: list[tuple[Condition, list[str]]] = []
        size = 0
        for outcome, done in forward_schedule(reads, summed):
            relation = self._possible(tables[outcome]) if outcome else self._bdd.true
            bits = _bits(done)
            if clusters and max(size, len(relation)) <= _CLUSTER_NODES:
                earlier, earlier_bits = clusters.pop()
                relation, bits = self._paid(earlier & relation), earlier_bits + bits
            clusters.append((relation, bits))
            size = len(relation)
        return _Image(clusters, dict(zip(_bits([*moved]), _bits([*moved.values()]), strict=True)))

    def _where_possible(self, table: Diagram) -> Condition:
        if table.min() > 0:
            return self._bdd.true
        return self._paid(table.nonzero())

    def _paid(self, f: Condition) -> Condition:
        size = self._slowness * len(f)
        self._pay(size + _NODES_OF_A_CALL if size <= _LARGEST_FUNCTION else math.inf)
        return f

    def _pay(self, cost: float) -> None:
        if cost > self._left:
            raise _GaveUpError
        self._left -= int(cost)
        self._model.manager.checkpoint(cost)


def _bits(variables: list[Variable]) -> list[str]:
    return [bit for x in variables for bit in x.encoding.bits]
