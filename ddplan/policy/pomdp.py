"""The policy of a POMDP: the action of the best alpha vector."""

import weakref
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ddplan.add import Condition, Diagram
from ddplan.model import Model, ModelError
from ddplan.model.arrays.beliefs.export import Listed, as_diagram
from ddplan.model.diagrams.best_vector import BestVector
from ddplan.model.model import Seen
from ddplan.policy.base import Decision, Policy
from ddplan.policy.belief import Belief, BeliefTracker
from ddplan.policy.iterates import Iterates
from ddplan.policy.listed_vectors import ListedVectors
from ddplan.policy.locking import exclusive

_STAGES_KEPT_READY = 256


class AlphaVector(NamedTuple):
    """A lower bound, in each state, on the reward of a plan that begins with `action`."""

    action: int
    values: Diagram


class _Stage(NamedTuple):
    vectors: list[tuple[int, Diagram | Listed]]
    best: BestVector
    answers: "weakref.WeakKeyDictionary[Diagram, tuple[float, int]]"


class PomdpPolicy(Policy):
    """With a horizon, the vectors are indexed by steps to go, which a `Belief` counts.

    No vector exceeds the backup of the next step's vectors under its action. That is why always
    taking the action of the best one earns at least that one's value.
    """

    def __init__(
        self,
        model: Model,
        searched: Mapping[int | None, Sequence[tuple[int, Diagram | Listed]]],
        blind: Mapping[int, Iterates[Any]],
    ) -> None:
        """`searched` has actions with their vectors. `blind` has the values of repeating an action,
        which give a vector at every stage. Listed ones become diagrams only if they must."""
        super().__init__(model)
        self.searched, self.blind = dict(searched), dict(blind)
        self._is_blind_converted = False
        self.tracker = BeliefTracker(model)
        self._listed: dict[int | None, ListedVectors] = {}
        self._stages: dict[tuple[int | None, int], _Stage] = {}

    @property
    def only_action(self) -> int | None:
        """The action that it always takes, if there is one; it then needs no belief."""
        actions = {a for vectors in self.searched.values() for a, _ in vectors} | {*self.blind}
        return None if len(actions) > 1 else min(actions, default=0)

    def start(self, seen: Seen = None) -> Belief:
        """The first belief, given the start values of any observed variables."""
        return self.tracker.start(seen)

    @exclusive
    def action(self, belief: Belief) -> str:
        return self.model.actions[self._chosen(belief)].name

    @exclusive
    def decide(self, belief: Belief) -> Decision:
        """The action, with a lower bound on each action's value from one step of look-ahead."""
        steps, bayes, dynamics = self._steps_left(belief), self.tracker.filter, self._dynamics
        after = None if steps is None else steps - 1
        if self.tracker.arrays and (weights := self.tracker.weights(belief)):
            found = self.tracker.arrays.action_values(weights, self.listed(after).table)
            return self._decision(self._chosen(belief), dict(enumerate(found)))
        values = {}
        for action in range(len(self.model.actions)):
            branches = bayes.posteriors(belief.diagram, action).items()
            future = sum(chance * self._best(b, after)[0] for b, (chance, _) in branches)
            reward = belief.diagram.dot(dynamics.reward(action), bayes.scope)
            values[action] = reward + dynamics.discount * future
        return self._decision(self._chosen(belief), values)

    @exclusive
    def vectors(self, steps_to_go: int | None = None) -> list[AlphaVector]:
        steps = self.checked_steps(steps_to_go, least=0)
        if searched := self.searched.get(steps):
            self.searched[steps] = [(action, as_diagram(f)) for action, f in searched]
        return [AlphaVector(action, as_diagram(f)) for action, f in self.held(steps)]

    @exclusive
    def held(self, steps: int | None) -> list[tuple[int, Diagram | Listed]]:
        """The `vectors`, with those that are listed left so."""
        if not self._is_blind_converted:
            self.blind = {a: values.converted(as_diagram) for a, values in self.blind.items()}
            self._is_blind_converted = True
        blind = [(action, values.below(steps)) for action, values in self.blind.items()]
        floor = self.model.manager.constant(self.model.value_range(steps)[0])
        return [*self.searched.get(steps, ()), *blind] or [(0, floor)]

    @exclusive
    def mask(self, vector: AlphaVector, steps_to_go: int | None = None) -> Condition:
        """The states of which a vector says more than that any policy earns, as a `dd` function."""
        return vector.values > self.model.value_range(self.checked_steps(steps_to_go, least=0))[0]

    @exclusive
    def listed(self, steps_to_go: int | None) -> ListedVectors:
        """For a tracker that has `arrays`."""
        assert self.tracker.arrays
        if steps_to_go not in self._listed:
            vectors = self.held(steps_to_go)
            self._listed[steps_to_go] = ListedVectors(self.tracker.arrays, vectors)
        return self._listed[steps_to_go]

    def _chosen(self, belief: Belief) -> int:
        steps = self._steps_left(belief)
        if weights := self.tracker.weights(belief):
            return int(self.listed(steps).best_actions(weights.block, weights.chances[None])[0])
        return self._best(belief.diagram, steps)[1]

    def _steps_left(self, belief: Belief) -> int | None:
        if belief.model.manager is not self.model.manager:
            raise ModelError("the belief is of another model than the policy's")
        horizon = self.model.horizon
        return self.checked_steps(None if horizon is None else horizon - belief.steps_taken)

    def _best(self, belief: Diagram, steps: int | None) -> tuple[float, int]:
        key = steps, self.model.manager.layout.version
        if key not in self._stages:
            if len(self._stages) == _STAGES_KEPT_READY:
                self._stages.clear()
            vectors, floor = self.held(steps), self.model.value_range(steps)[0]
            best = BestVector(self.model, [f for _, f in vectors], floor)
            self._stages[key] = _Stage(vectors, best, weakref.WeakKeyDictionary())
        vectors, best, answers = self._stages[key]
        answer = answers.get(belief)
        if answer is None:
            value, position = best(belief)
            answer = answers[belief] = value, vectors[position][0]
        return answer
