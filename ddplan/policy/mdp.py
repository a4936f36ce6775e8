"""The policy of an MDP: greedy on a value function."""

import functools
import math

from ddplan import add
from ddplan.add import Condition, Diagram
from ddplan.model import Model, ModelError, UnreachableStateError
from ddplan.model.diagrams.lookahead import Lookahead
from ddplan.model.representation import Assignment
from ddplan.model.tables import describe
from ddplan.policy.base import Decision, Policy
from ddplan.policy.locking import exclusive
from ddplan.policy.solution import Solution

NO_ACTION = -1


class MdpPolicy(Policy):
    """With a horizon, pass `steps_to_go`; it defaults to the whole horizon.

    It covers the states in `reachable()`. If the solve ended before its first backup, it takes the
    best immediate reward.
    """

    def __init__(self, model: Model, solution: Solution) -> None:
        super().__init__(model)
        self.solution = solution
        self._rules: dict[int, Diagram] = {}
        self._future = functools.lru_cache(1)(functools.partial(_iterate, solution))

    @property
    def has_rule(self) -> bool:
        """Whether the solve has shown that a diagram of every state's action is affordable."""
        return self.solution.iterates is not None and len(self.solution.iterates.history[0]) == 1

    @exclusive
    def action(self, state: Assignment, steps_to_go: int | None = None) -> str:
        if not self.has_rule:
            return self.decide(state, steps_to_go).action
        named = self._named(state)
        chosen = int(self.rule(steps_to_go).evaluate(named))
        if chosen == NO_ACTION:
            raise unreachable(named)
        return self.model.actions[chosen].name

    @exclusive
    def decide(self, state: Assignment, steps_to_go: int | None = None) -> Decision:
        named, steps = self._named(state), self.checked_steps(steps_to_go)
        self.check_covers(named)
        found = self._lookahead.action_values(self._future(self._stage(steps)), named)
        values = {action: value for action, value in enumerate(found) if value > -math.inf}
        chosen = max(values, key=values.__getitem__)
        if self.has_rule:  # So that a tie goes the same way everywhere.
            chosen = self.model.action_index(self.action(state, steps_to_go))
        shift = self._shift(steps)
        return self._decision(chosen, {a: value + shift for a, value in values.items()})

    @exclusive
    def check_covers(self, state: Assignment) -> None:
        reachable = self.solution.reachable
        if reachable is not None and not reachable.evaluate(named := self._named(state)):
            raise unreachable(named)

    @exclusive
    def reachable(self) -> Condition:
        """The states that the policy covers, as a `dd` function. No action leads out of them."""
        return self._shown(self._covering(self.solution.model.manager.constant(1), 0)).nonzero()

    @exclusive
    def value_diagram(self, steps_to_go: int | None = None) -> Diagram:
        """The value of every state, or NaN if it is not covered; its cost, in a cost model. If the
        solve converged to a precision, each is within half of it of the optimal one."""
        steps = self.checked_steps(steps_to_go, least=0)
        if self.solution.iterates is None:
            raise ModelError("the solve ended before it had a value function")
        values = add.total(map(self.solution.diagram, self.solution.iterates.nearest(steps)))
        values = (values + self._shift(steps)) * self.model.sign
        return self._shown(self._covering(values, math.nan))

    @exclusive
    def action_diagram(self, steps_to_go: int | None = None) -> Diagram:
        """The action of every state, as its position in `model.actions`, or −1 if not covered."""
        return self._shown(self.rule(steps_to_go))

    @exclusive
    def region(self, action: str, steps_to_go: int | None = None) -> Condition:
        """The states in which the policy takes `action`, as a `dd` function."""
        return self.action_diagram(steps_to_go).eq(self.model.action_index(action))

    @exclusive
    def rule(self, steps_to_go: int | None = None) -> Diagram:
        """`action_diagram` in the solver's own manager, whose order may make it far smaller."""
        stage, solution = self._stage(self.checked_steps(steps_to_go)), self.solution
        if stage not in self._rules:
            if solution.choices is None:
                rule = self._lookahead.best_actions(self._future(stage))
            else:
                rule = solution.diagram(solution.choices[stage])
            self._rules[stage] = self._covering(rule, NO_ACTION)
        return self._rules[stage]

    @exclusive
    def action_terms(self, steps_to_go: int | None = None) -> list[list[Diagram]]:
        """In the solver's own manager. The policy takes the action whose terms sum to most."""
        return self._lookahead.terms(self._future(self._stage(self.checked_steps(steps_to_go))))

    @functools.cached_property
    def _lookahead(self) -> Lookahead:
        return Lookahead(self.solution.model, self.solution.reachable)

    def _named(self, state: Assignment) -> Assignment:
        return {x.name: v for x, v in self.model.checked_sight(state, at_start=False).items()}

    def _stage(self, steps: int | None) -> int:
        """The position of the iterate that the policy is then greedy on."""
        iterates = self.solution.iterates
        return 0 if steps is None or iterates is None else min(steps, iterates.count) - 1

    def _shift(self, steps: int | None) -> float:
        if self.solution.iterates is None:
            return 0.0
        below, above = self.solution.iterates.offsets(steps)
        return below if self.solution.is_merged else (below + above) / 2

    def _covering(self, f: Diagram, elsewhere: float) -> Diagram:
        reachable = self.solution.reachable
        return f if reachable is None else add.where(reachable, f, elsewhere)

    def _shown(self, f: Diagram) -> Diagram:
        return self.model.manager.copy_of(f)


def unreachable(state: Assignment) -> UnreachableStateError:
    return UnreachableStateError(
        f"the policy has no action{describe(state)}: that state cannot be reached from its "
        "model's start; solve for all states (--all-states, or all_states=True)"
    )


def _iterate(solution: Solution, position: int) -> tuple[Diagram, ...]:
    if solution.iterates is None:
        return (solution.model.manager.constant(0),)
    return tuple(map(solution.diagram, solution.iterates.history[position]))
