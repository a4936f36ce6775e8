"""The reward as a sum of parts, each with a value function of its own.

A repeated action's value is the sum of its parts' values. And if each part may choose its own
actions, the sum of their best values bounds the optimal one from above.
"""

import functools
import math
from collections.abc import Hashable, Iterable

from ddplan import add
from ddplan.add import Diagram, Variable
from ddplan.model.diagrams.rewards import Rewards
from ddplan.model.diagrams.step import Steps
from ddplan.model.model import Model
from ddplan.model.reduction.variables import ancestors, parents_of

_SMALL_WORLD = 1 << 12
"""Terms that depend, however indirectly, on the same variables are one part if those have this
few assignments. Otherwise terms are one part if they read the same variables."""


class Parts:
    def __init__(self, model: Model) -> None:
        assert model.discount is not None
        self._discount = model.discount
        self._steps = Steps(model)
        self._parents = parents_of(model)
        ends = () if model.horizon is None else model.terminal_rewards
        grouped = [self._grouped(terms) for terms in (*Rewards(self._steps).terms, ends)]
        keys = dict.fromkeys(key for groups in grouped for key in groups)
        zero = model.manager.constant(0)
        by_part = [[groups.get(key, zero) for groups in grouped] for key in keys]
        self._rewards = [rewards[:-1] for rewards in by_part]
        for action in range(len(model.actions)):  # So that no backup's budget pays for compiling.
            self._steps[action].regress(zero)
        self.last_values = tuple(rewards[-1] for rewards in by_part)

    def stand_ins(self, part: int, values: Diagram) -> list[int]:
        """For each action, the first that has the same backup of this part."""
        effects = zip(self._rewards[part], self._steps.stand_ins(values), strict=True)
        firsts: dict[Hashable, int] = {}
        return [firsts.setdefault(effect, action) for action, effect in enumerate(effects)]

    def backup(self, part: int, values: Diagram, action: int | None) -> Diagram:
        """Given None, the best over all actions, available or not."""
        actions = {*self.stand_ins(part, values)} if action is None else {action}
        discounted = values * self._discount
        options = (self._rewards[part][a] + self._steps[a].regress(discounted) for a in actions)
        return functools.reduce(Diagram.maximum, options)

    def _grouped(self, terms: Iterable[Diagram]) -> dict[frozenset[Variable], Diagram]:
        groups: dict[frozenset[Variable], list[Diagram]] = {}
        for term in terms:
            world = ancestors(term.support, self._parents)
            is_small = math.prod(x.size for x in world) <= _SMALL_WORLD
            groups.setdefault(frozenset(world if is_small else term.support), []).append(term)
        return {key: add.total(group) for key, group in groups.items()}
