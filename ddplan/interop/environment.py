"""A model as a Gymnasium environment. Importing this needs the extra `gym`."""

from typing import Any

import numpy as np

from ddplan.model import Model, ModelError
from ddplan.model.errors import needs_extra
from ddplan.policy.simulation.stepper import Stepper

with needs_extra("gym", "a Gymnasium environment"):
    import gymnasium
    from gymnasium import spaces

STEPS_TO_GO = "steps to go"
Observation = dict[str, np.int64]


class Environment(gymnasium.Env):  # type: ignore[misc]
    """An action is a position in `model.actions`. An observation has the position of the value of
    each variable that the agent sees; before the first step, an observation variable has one past
    its last. `info` has that by name as `seen`, the true `state`, and an `action_mask`.

    A reward is minus the cost in a cost model. A horizon terminates the episode, so the observation
    then has the `steps to go`. The last step also pays the discounted terminal reward. An action
    that is not available changes nothing, and pays the least that any step could.
    """

    def __init__(self, model: Model) -> None:
        self.model, self._stepper = model, Stepper(model)
        self._slots = {x: self._stepper.world.slots[x.name] for x in model.sights(at_start=False)}
        sizes = {x.name: x.size + (x in model.observations) for x in self._slots}
        sizes |= {} if model.horizon is None else {STEPS_TO_GO: model.horizon + 1}
        self.action_space = spaces.Discrete(len(model.actions))
        self.observation_space = spaces.Dict(
            {name: spaces.Discrete(n) for name, n in sizes.items()}
        )
        self._least_reward = min(sum(r.values.min() for r in a.rewards) for a in model.actions)
        self._steps_taken: int | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._stepper.reset(int(self.np_random.integers(2**63)))
        self._steps_taken = 0
        return self._situation()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._steps_taken is None or self._steps_taken == self.model.horizon:
            raise gymnasium.error.ResetNeeded("call `reset` to begin an episode")
        if not self.action_space.contains(action):
            count = len(self.model.actions)
            raise ModelError(f"an action is a number from 0 to {count - 1}, not {action!r}")
        is_available = self._available[action]
        reward = self._stepper.step(int(action)) if is_available else float(self._least_reward)
        self._steps_taken += 1
        is_over = self._steps_taken == self.model.horizon
        if is_over:
            discount = 1 if self.model.discount is None else self.model.discount
            reward += discount * self._stepper.terminal_reward()
        observation, info = self._situation()
        return observation, reward, is_over, False, info

    def _situation(self) -> tuple[Observation, dict[str, Any]]:
        model, world, codes = self.model, self._stepper.world, self._stepper.codes.tolist()
        seen = model.sights(at_start=self._steps_taken == 0)
        observation = {x.name: np.int64(x.size) for x in model.observations}
        observation |= {x.name: np.int64(codes[self._slots[x]]) for x in seen}
        if model.horizon is not None:
            observation[STEPS_TO_GO] = np.int64(model.horizon - (self._steps_taken or 0))
        self._available = self._stepper.available()
        info = {"seen": world.read(codes, seen), "state": world.read(codes, model.states)}
        return observation, {**info, "action_mask": self._available.copy()}
