"""One step of look-ahead on a value function, as a policy takes it."""

import contextlib
import functools

from ddplan import add
from ddplan.add import Diagram
from ddplan.model.diagrams.dynamics import DiagramDynamics
from ddplan.model.diagrams.rewards import Rewards
from ddplan.model.diagrams.step import Steps
from ddplan.model.model import Model
from ddplan.model.representation import Assignment

_WORK_FOR_ALL_STATES = 1 << 20


class Lookahead:
    def __init__(self, model: Model, reachable: Diagram | None) -> None:
        self._model = model
        self._dynamics = DiagramDynamics(model, reachable)
        self._rewards = Rewards(self._dynamics.steps)
        self._actions = range(len(model.actions))
        self._regressed: tuple[Diagram | None, list[Diagram]] = (None, [])

    def best_actions(self, values: Diagram) -> Diagram:
        return self._dynamics.best_actions(values)

    def action_values(self, values: Diagram, state: Assignment) -> dict[int, float]:
        """Of the available actions at one state. The reward's terms stay apart, since a solve may
        have ended because their sum would not fit."""
        value_at, rewards = functools.cache(lambda f: f.evaluate(state)), self._rewards
        discount = self._dynamics.discount
        return {
            action: sum(map(value_at, rewards.terms[action])) + discount * value_at(future)
            for action, future in enumerate(self._futures(values, state))
            if value_at(rewards.barriers[action]) == 0
        }

    def _futures(self, values: Diagram, state: Assignment) -> list[Diagram]:
        """Expectations that are right at `state`: at every state, where that is cheap."""
        manager = self._model.manager
        if self._regressed[0] is not values:
            self._regressed = values, []
            with contextlib.suppress(add.OverBudgetError), manager.budget(_WORK_FOR_ALL_STATES):
                steps = self._dynamics.steps
                self._regressed = values, [steps[a].regress(values) for a in self._actions]
        if self._regressed[1]:
            return self._regressed[1]
        here = add.product(manager[x].indicator(value) for x, value in state.items())
        steps = Steps(self._model, here)
        return [steps[action].regress(values) for action in self._actions]
