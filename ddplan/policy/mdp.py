"""The policy of an MDP: greedy on a value function."""

from ddplan import add
from ddplan.add import Condition, Diagram
from ddplan.model import Model, ModelError
from ddplan.model.representation import Assignment
from ddplan.policy.base import Decision, Policy
from ddplan.policy.iterates import Iterates
from ddplan.policy.locking import exclusive


class MdpPolicy(Policy):
    """With a horizon, pass `steps_to_go`; it defaults to the whole horizon.

    `iterates` is None if the solve ended before its first backup. The policy then takes the best
    immediate reward.
    """

    def __init__(self, model: Model, iterates: Iterates[Diagram] | None) -> None:
        super().__init__(model)
        self.iterates = iterates
        self._greedy: dict[Diagram, Diagram] = {}

    @exclusive
    def action(self, state: Assignment, steps_to_go: int | None = None) -> str:
        if self.iterates is None:
            return self.decide(state, steps_to_go).action
        state = self.model.checked_sight(state, at_start=False)
        return self.model.actions[int(self.action_diagram(steps_to_go).evaluate(state))].name

    @exclusive
    def decide(self, state: Assignment, steps_to_go: int | None = None) -> Decision:
        state, steps = self.model.checked_sight(state, at_start=False), self._steps(steps_to_go)
        values = self._dynamics.action_values_at(self._looks_at(steps), state)
        chosen = max(values, key=values.__getitem__)
        if self.iterates is not None:  # So that a tie goes the same way everywhere.
            chosen = self.model.action_index(self.action(state, steps_to_go))
        shift = self._shift(steps)
        return self._decision(chosen, {a: value + shift for a, value in values.items()})

    @exclusive
    def value_diagram(self, steps_to_go: int | None = None) -> Diagram:
        """The value of every state; its cost, in a cost model. If the solve converged to a
        precision, each is within half of it of the optimal one."""
        steps = self._steps(steps_to_go, least=0)
        if self.iterates is None:
            raise ModelError("the solve ended before it had a value function")
        [values] = self.iterates.nearest(steps)
        return (values + self._shift(steps)) * self.model.sign

    @exclusive
    def action_diagram(self, steps_to_go: int | None = None) -> Diagram:
        """The action of every state, as its position in `model.actions`."""
        future = self._looks_at(self._steps(steps_to_go))
        if future not in self._greedy:
            dynamics, actions = self._dynamics, range(len(self.model.actions))
            options = [dynamics.action_values(future, a) for a in actions]
            self._greedy[future] = add.argmax(options)
        return self._greedy[future]

    @exclusive
    def region(self, action: str, steps_to_go: int | None = None) -> Condition:
        """The states in which the policy takes `action`, as a `dd` function."""
        return self.action_diagram(steps_to_go).eq(self.model.action_index(action))

    def _looks_at(self, steps: int | None) -> Diagram:
        if self.iterates is None:
            return self._dynamics.constant(0)
        return self.iterates.before(steps)[0]

    def _shift(self, steps: int | None) -> float:
        return 0.0 if self.iterates is None else sum(self.iterates.offsets(steps)) / 2
