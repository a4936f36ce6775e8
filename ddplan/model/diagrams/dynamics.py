"""Bellman backups on diagrams."""

import functools
import math
from collections import Counter
from collections.abc import Sequence

from ddplan import add
from ddplan.add import Diagram, Scope, Substitution
from ddplan.add.kernels import pointwise, reduction
from ddplan.model.arrays.states import count_states
from ddplan.model.diagrams.step import Steps
from ddplan.model.model import Model
from ddplan.model.representation import Assignment

_FEW_REACHABLE = 4


class DiagramDynamics:
    """Implements `representation.Dynamics`."""

    name = "diagram"
    resolution = add.RESOLUTION

    def __init__(self, model: Model, reachable: Diagram | None = None) -> None:
        """Given `reachable`, values are right only there."""
        assert model.discount is not None
        self.model = model
        self.reachable = reachable
        self._care = _worth_constraining(model, reachable)
        self.discount = model.discount
        self.manager = model.manager
        self.steps = Steps(model, self._care)
        self._rewards: dict[int, Diagram] = {}
        self._last_regressed: tuple[Diagram | None, list[Diagram]] = (None, [])

    @property
    def work(self) -> int:
        return self.manager.work

    def reward(self, action: int) -> Diagram:
        """The expected reward, or −inf where the action is not available."""
        if action not in self._rewards:
            shared, own = self._split_rewards
            self._rewards[action] = shared + own[action]
        return self._rewards[action]

    def constant(self, value: float) -> Diagram:
        return self.manager.constant(value)

    def last_values(self) -> Diagram:
        terms = () if self.model.horizon is None else self.model.terminal_rewards
        return add.total([self.constant(0), *map(self._constrained, terms)])

    def action_values(self, values: Diagram, action: int) -> Diagram:
        future = self.steps[action].regress(values * self.discount)
        return self._constrained(self.reward(action) + future)

    def backup(self, values: Diagram) -> Diagram:
        shared, own = self._split_rewards
        discounted = values * self.discount
        each = (r + self.steps[action].regress(discounted) for action, r in enumerate(own))
        return self._constrained(shared + functools.reduce(Diagram.maximum, each))

    def minimum(self, f: Diagram, g: Diagram) -> Diagram:
        return f.minimum(g)

    def maximum(self, functions: Sequence[Diagram]) -> Diagram:
        return add.maximum(*functions)

    def difference_range(self, f: Diagram, g: Diagram) -> tuple[float, float]:
        return self._least_difference(f, g, -math.inf), -self._least_difference(g, f, -math.inf)

    def dominates(self, f: Diagram, g: Diagram) -> bool:
        return self._least_difference(f, g, 0.0) >= 0

    def start_value(self, values: Diagram) -> float:
        independent, joint = self._start
        values = independent(values)
        for distribution, scope in joint:
            values = values.multiply_sum(distribution, scope)
        return float(values)

    def action_values_at(self, values: Diagram, state: Assignment) -> dict[int, float]:
        """`action_values` of the available actions at one state. The reward's terms stay apart,
        since a solve may have ended because their sum would not fit."""
        actions = self.model.actions
        if self._last_regressed[0] is not values:
            self._last_regressed = (
                values,
                [self.steps[a].regress(values) for a in range(len(actions))],
            )
        value_at = functools.cache(lambda f: f.evaluate(state))
        return {
            action: sum(map(value_at, self._terms[action])) + self.discount * value_at(future)
            for action, future in enumerate(self._last_regressed[1])
            if value_at(self._barriers[action]) == 0
        }

    def to_diagram(self, f: Diagram) -> Diagram:
        return f

    def _constrained(self, f: Diagram) -> Diagram:
        return f if self._care is None else f.constrain(self._care)

    def _least_difference(self, f: Diagram, g: Diagram, cutoff: float) -> float:
        return self.manager.store.run(reduction.least, pointwise.SUBTRACT, f.node, g.node, cutoff)

    @functools.cached_property
    def _terms(self) -> list[list[Diagram]]:
        """Each action's reward terms, as expectations given the state."""
        states = set(self.model.states)
        looks_ahead = functools.cache(lambda term: not states.issuperset(term.support))
        return [
            [
                self.steps[index].expected(term.values) if looks_ahead(term.values) else term.values
                for term in action.rewards
            ]
            for index, action in enumerate(self.model.actions)
        ]

    @functools.cached_property
    def _barriers(self) -> list[Diagram]:
        zero = self.constant(0)
        regions = (action.available for action in self.model.actions)
        return [zero if r is None else add.where(r, zero, -math.inf) for r in regions]

    @functools.cached_property
    def _split_rewards(self) -> tuple[Diagram, list[Diagram]]:
        """What every action pays, which a backup adds once, and what each pays besides."""
        counts = [Counter(terms) for terms in self._terms]
        common = functools.reduce(Counter.__and__, counts)
        constrained = functools.cache(self._constrained)
        own = [
            add.total(map(constrained, [barrier, *(count - common).elements()]))
            for barrier, count in zip(self._barriers, counts, strict=True)
        ]
        return add.total([self.constant(0), *map(constrained, common.elements())]), own

    @functools.cached_property
    def _start(self) -> tuple[Substitution, list[tuple[Diagram, Scope]]]:
        groups = self.model.start.items()
        alone = {group[0]: (table, group[0]) for group, table in groups if len(group) == 1}
        joint = [(table, Scope(self.manager, group)) for group, table in groups if len(group) > 1]
        return Substitution(self.manager, draw=alone), joint


def _worth_constraining(model: Model, reachable: Diagram | None) -> Diagram | None:
    """Constraining lets each unreachable state copy a reachable one, so that values differ in no
    more states than can be reached. But it ties variables together that were independent."""
    is_few = _FEW_REACHABLE * count_states(model, reachable) <= model.state_count
    return reachable if is_few else None
