"""One step of look-ahead on a value function, as a policy takes it.

The function is the sum of some parts. They stay apart, and so do the reward's terms, since a solve
may have ended because their sum would not fit.
"""

import contextlib
import functools

from ddplan import add
from ddplan.add import Diagram
from ddplan.model.diagrams.dynamics import DiagramDynamics
from ddplan.model.diagrams.rewards import Rewards
from ddplan.model.diagrams.step import Steps
from ddplan.model.model import Model
from ddplan.model.reduction import variables
from ddplan.model.representation import Assignment

_WORK_FOR_ALL_STATES = 1 << 20


class Lookahead:
    def __init__(self, model: Model, reachable: Diagram | None) -> None:
        self._model = model = variables.summed_within_step(model, variables.transient(model))
        self._whole = DiagramDynamics(model, reachable)
        self._steps = Steps(model)
        self._rewards = Rewards(self._steps)
        self._parts: tuple[Diagram, ...] = ()
        self._terms: list[list[Diagram]] = []
        self._spent = self._next_try = 0

    def best_actions(self, parts: tuple[Diagram, ...]) -> Diagram:
        return self._whole.best_actions(add.total(parts))

    def terms(self, parts: tuple[Diagram, ...], steps: Steps | None = None) -> list[list[Diagram]]:
        """For each action, diagrams whose sum is its value, or −inf where it is not available."""
        if steps is None:  # Constraining would tie the parts' variables together.
            steps = self._whole.steps if len(parts) == 1 else self._steps
        paid = zip(self._rewards.terms, self._rewards.barriers, strict=True)
        terms = [[*rewards, barrier] for rewards, barrier in paid]
        for f in parts:
            discounted, stand_ins = f * self._whole.discount, steps.stand_ins(f)
            futures = {action: steps[action].regress(discounted) for action in set(stand_ins)}
            for own, action in zip(terms, stand_ins, strict=True):
                own.append(futures[action])
        return terms

    def action_values(self, parts: tuple[Diagram, ...], state: Assignment) -> list[float]:
        """The terms are found for every state if that is cheap, or costs no more than has been
        spent on single states; and otherwise for this one."""
        manager = self._model.manager
        if self._parts != parts:
            self._parts, self._terms, self._spent, self._next_try = parts, [], 0, 0
        if not self._terms and self._spent >= self._next_try:
            self._next_try = budget = max(2 * self._spent, _WORK_FOR_ALL_STATES)
            with contextlib.suppress(add.OverBudgetError), manager.budget(budget):
                self._terms = self.terms(parts)
        if not (terms := self._terms):
            began = manager.work
            here = add.product(manager[x].indicator(value) for x, value in state.items())
            terms = self.terms(parts, Steps(self._model, here))
            self._spent += manager.work - began
        value_at = functools.cache(lambda f: f.evaluate(state))
        return [sum(map(value_at, own)) for own in terms]
