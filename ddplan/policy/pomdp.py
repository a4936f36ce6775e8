"""The policy of a POMDP: the action of the best alpha vector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Generic

from ddplan.add import Condition
from ddplan.model.representation import BeliefSpace, F
from ddplan.policy.belief import Belief, Seen
from ddplan.policy.decision import Decision, checked_steps
from ddplan.policy.iterates import Iterates


@dataclass(eq=False)
class AlphaVector(Generic[F]):
    """A lower bound, in each state, on the reward of a plan that begins with `action`."""

    action: int
    values: F
    belief: int | None = None
    """The belief whose support it is masked to. Elsewhere it holds what any policy earns."""


def blind_vectors(blind: Mapping[int, Iterates[F]], steps: int | None) -> list[AlphaVector[F]]:
    """What repeating each action earns, at least."""
    return [
        AlphaVector(action, iterates.nearest(steps)[0] + iterates.offsets(steps)[0])
        for action, iterates in blind.items()
        if iterates.count or steps == 0
    ]


class PomdpPolicy(Generic[F]):
    """With a horizon, the vectors are indexed by steps to go, which a `Belief` counts.

    No vector exceeds the backup of the next step's vectors under its action. That is why always
    taking the action of the best one earns at least that one's value.
    """

    def __init__(
        self,
        space: BeliefSpace[F],
        searched: Mapping[int | None, Sequence[AlphaVector[F]]],
        blind: Mapping[int, Iterates[F]],
    ) -> None:
        self.model = space.model
        self._space = space
        self._searched = searched
        self._blind = blind

    def start(self, seen: Seen = None) -> Belief:
        """The first belief, given the start values of any observed variables."""
        return Belief.first(self._space, seen)

    def action(self, belief: Belief) -> str:
        return self.model.actions[self._best(belief.number, self._steps(belief))[1]].name

    def decide(self, belief: Belief) -> Decision:
        """The action, with a lower bound on each action's value from one step of look-ahead."""
        space, steps = self._space, self._steps(belief)
        after = None if steps is None else steps - 1
        values = {}
        for action in range(len(self.model.actions)):
            chances, beliefs, _ = space.successors(belief.number, action)
            future = float(chances @ [self._best(successor, after)[0] for successor in beliefs])
            values[action] = space.expected_reward(belief.number, action) + space.discount * future
        return Decision.of(self.model, self._best(belief.number, steps)[1], values)

    def vectors(self, steps_to_go: int | None = None) -> list[AlphaVector[F]]:
        steps = checked_steps(self.model.horizon, steps_to_go, least=0)
        vectors = [*self._searched.get(steps, ()), *blind_vectors(self._blind, steps)]
        return vectors or [AlphaVector(0, self._space.constant(self.model.value_range(steps)[0]))]

    def mask(self, vector: AlphaVector[F]) -> Condition:
        """The states that a vector was computed for, as a `dd` function."""
        if vector.belief is None:
            return self.model.manager.bdd.true
        return self._space.belief_diagram(vector.belief).nonzero()

    def _steps(self, belief: Belief) -> int | None:
        if belief.space is not self._space:
            raise ValueError("the belief comes from another policy's `start`")
        horizon = self.model.horizon
        return checked_steps(horizon, None if horizon is None else horizon - belief.steps_taken)

    def _best(self, belief: int, steps: int | None) -> tuple[float, int]:
        vectors = self.vectors(steps)
        values = [self._space.expected_value(belief, vector.values) for vector in vectors]
        return max(values), vectors[values.index(max(values))].action
