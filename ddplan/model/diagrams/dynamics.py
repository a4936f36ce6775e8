"""Bellman backups on diagrams."""

import functools
import math
from collections.abc import Iterator, Sequence

from ddplan import add
from ddplan.add import Diagram, Scope, Substitution
from ddplan.add.kernels import pointwise, reduction
from ddplan.model.diagrams.freezing import frozen_backup
from ddplan.model.diagrams.rewards import Rewards
from ddplan.model.diagrams.step import Steps, worth_constraining
from ddplan.model.model import Model
from ddplan.model.representation import Frozen

_SETTLED_GROWTH = 1.03


class DiagramDynamics:
    """Implements `representation.Dynamics`."""

    name = "diagram"
    resolution = add.RESOLUTION

    def __init__(self, model: Model, reachable: Diagram | None = None) -> None:
        """Given `reachable`, values are right only there."""
        assert model.discount is not None
        self.model = model
        self.reachable = reachable
        self.discount = model.discount
        self.manager = model.manager
        self.steps = Steps(model, worth_constraining(model, reachable))
        self._may_freeze = True
        self._rewards: dict[int, Diagram] = {}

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
        return add.total([self.constant(0), *map(self.steps.constrained, terms)])

    def action_values(self, values: Diagram, action: int) -> Diagram:
        future = self.steps[action].regress(values * self.discount)
        return self.steps.constrained(self.reward(action) + future)

    def backup(self, values: Diagram) -> Diagram:
        best = functools.reduce(Diagram.maximum, self._options(values))
        return self.steps.constrained(self._split_rewards[0] + best)

    def best_actions(self, values: Diagram) -> Diagram:
        return add.argmax(list(self._options(values)))

    def improve(self, values: Diagram) -> tuple[Diagram, None]:
        return self.backup(values), None

    def freeze(self, old: Diagram, new: Diagram, choices: None) -> Frozen[Diagram] | None:
        if not self._may_freeze or new.node_count > _SETTLED_GROWTH * old.node_count:
            return None
        walks = [self.steps[action].backward for action in range(len(self.model.actions))]
        frozen = None
        if all(len(passes) == 1 for passes in walks):
            fused = [passes[0] for passes in walks]
            frozen = frozen_backup(new, self.steps.care, fused, self._split_rewards, self.discount)
        self._may_freeze = frozen is not None
        return frozen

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

    def _options(self, values: Diagram) -> Iterator[Diagram]:
        """Each action's value, but for the reward that they share."""
        discounted = values * self.discount
        for action, own in enumerate(self._split_rewards[1]):
            yield own + self.steps[action].regress(discounted)

    def _least_difference(self, f: Diagram, g: Diagram, cutoff: float) -> float:
        return self.manager.store.run(reduction.least, pointwise.SUBTRACT, f.node, g.node, cutoff)

    @functools.cached_property
    def _split_rewards(self) -> tuple[Diagram, list[Diagram]]:
        return Rewards(self.steps).split()

    @functools.cached_property
    def _start(self) -> tuple[Substitution, list[tuple[Diagram, Scope]]]:
        groups = self.model.start.items()
        alone = {group[0]: (table, group[0]) for group, table in groups if len(group) == 1}
        joint = [(table, Scope(self.manager, group)) for group, table in groups if len(group) > 1]
        return Substitution(self.manager, draw=alone), joint
