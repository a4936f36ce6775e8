"""The policy of an MDP: greedy on a value function."""

from typing import Generic

from ddplan import add
from ddplan.add import Condition, Diagram
from ddplan.model import ModelError
from ddplan.model.representation import Assignment, Dynamics, F
from ddplan.policy.decision import Decision, checked_steps
from ddplan.policy.iterates import Iterates


class MdpPolicy(Generic[F]):
    """With a horizon, pass `steps_to_go`; it defaults to the whole horizon.

    `iterates` is None if the solve ended before its first backup. The policy then takes the best
    immediate reward.
    """

    def __init__(self, dynamics: Dynamics[F], iterates: Iterates[F] | None) -> None:
        self.model = dynamics.model
        self._dynamics = dynamics
        self._iterates = iterates
        self._action_diagram: tuple[F, Diagram] | None = None

    def action(self, state: Assignment, steps_to_go: int | None = None) -> str:
        return self.decide(state, steps_to_go).action

    def decide(self, state: Assignment, steps_to_go: int | None = None) -> Decision:
        steps = checked_steps(self.model.horizon, steps_to_go)
        values = self._dynamics.action_values_at(self._looks_at(steps), state)
        chosen = max(values, key=values.__getitem__)
        shift = self._shift(steps)
        return Decision.of(self.model, chosen, {a: value + shift for a, value in values.items()})

    def value_diagram(self, steps_to_go: int | None = None) -> Diagram:
        """The value of every state; its cost, in a cost model. If the solve converged to a
        precision, each is within half of it of the optimal one."""
        steps = checked_steps(self.model.horizon, steps_to_go, least=0)
        if self._iterates is None:
            raise ModelError("the solve ended before it had a value function")
        [values] = self._iterates.nearest(steps)
        return (self._dynamics.to_diagram(values) + self._shift(steps)) * self.model.sign

    def action_diagram(self, steps_to_go: int | None = None) -> Diagram:
        """The action of every state, as its position in `model.actions`."""
        future = self._looks_at(checked_steps(self.model.horizon, steps_to_go))
        if self._action_diagram is None or self._action_diagram[0] is not future:
            dynamics, actions = self._dynamics, range(len(self.model.actions))
            options = [dynamics.to_diagram(dynamics.action_values(future, a)) for a in actions]
            self._action_diagram = future, add.argmax(options)
        return self._action_diagram[1]

    def region(self, action: str, steps_to_go: int | None = None) -> Condition:
        """The states in which the policy takes `action`, as a `dd` function."""
        return self.action_diagram(steps_to_go).eq(self.model.action_index(action))

    def _looks_at(self, steps: int | None) -> F:
        if self._iterates is None:
            return self._dynamics.constant(0)
        return self._iterates.before(steps)[0]

    def _shift(self, steps: int | None) -> float:
        return 0.0 if self._iterates is None else sum(self._iterates.offsets(steps)) / 2
