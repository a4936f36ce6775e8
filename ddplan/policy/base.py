"""What the two kinds of policy share."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from ddplan.model import Model, ModelError
from ddplan.model.diagrams import DiagramDynamics


@dataclass(frozen=True)
class Decision:
    action: str
    choices: Mapping[str, Hashable]
    """The value of each action variable."""
    values: Mapping[str, float]
    """The value of each available action; its cost, in a cost model."""


class Policy:
    def __init__(self, model: Model) -> None:
        self.model = model
        """With the discount and the horizon that the policy is for."""
        self.declared = model.discount, model.horizon
        """Those that the model had before a solve replaced them."""
        self.bounds = -math.inf, math.inf
        """The `lower` and `upper` of the solve that made it."""
        self._dynamics = DiagramDynamics(model)

    def _decision(self, chosen: int, rewards: Mapping[int, float]) -> Decision:
        actions, sign = self.model.actions, self.model.sign
        values = {actions[a].name: sign * value + 0.0 for a, value in rewards.items()}
        return Decision(actions[chosen].name, actions[chosen].choices, values)

    def checked_steps(self, steps_to_go: int | None, least: int = 1) -> int | None:
        """By default, a whole horizon is still to go. Without one, the policy ignores the time."""
        horizon = self.model.horizon
        if horizon is None:
            return None
        steps = horizon if steps_to_go is None else steps_to_go
        if not least <= steps <= horizon:
            raise ModelError(f"the steps to go must be from {least} to the horizon, {horizon}")
        return steps
