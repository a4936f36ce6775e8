"""A policy's answer."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from ddplan.model import Model, ModelError


@dataclass(frozen=True)
class Decision:
    action: str
    choices: Mapping[str, Hashable]
    """The value of each action variable."""
    values: Mapping[str, float]
    """The value of each available action; its cost, in a cost model."""

    @staticmethod
    def of(model: Model, chosen: int, rewards: Mapping[int, float]) -> "Decision":
        values = {model.actions[a].name: model.sign * value + 0.0 for a, value in rewards.items()}
        return Decision(model.actions[chosen].name, model.actions[chosen].choices, values)


def checked_steps(horizon: int | None, steps_to_go: int | None, least: int = 1) -> int | None:
    """By default, a whole horizon is still to go. Without one, the policy ignores the time."""
    if horizon is None:
        return None
    steps = horizon if steps_to_go is None else steps_to_go
    if not least <= steps <= horizon:
        raise ModelError(f"the steps to go must be from {least} to the horizon, {horizon}")
    return steps
