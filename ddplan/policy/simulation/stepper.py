"""One episode, a step at a time, for a caller that chooses the actions."""

import numpy as np
from numpy.typing import NDArray

from ddplan.model import Model
from ddplan.policy.simulation import kernels
from ddplan.policy.simulation.episodes import new_batch
from ddplan.policy.simulation.world import World


class Stepper:
    def __init__(self, model: Model) -> None:
        with model.manager.lock:
            self.world = World(model, pays_terminal=True)
        self.world.finish()
        self._batch = new_batch(self.world, np.zeros(1, np.uint64), 0, 0)
        self._batch.queues[0] = 0
        self._start_and_end = len(model.actions)
        self.codes: NDArray[np.int32] = self._batch.codes[:, 0]
        """By slot of the world. It changes in place."""

    def reset(self, seed: int) -> None:
        self._batch.random[0] = seed
        self.step(self._start_and_end)

    def step(self, action: int) -> float:
        """Returns the reward."""
        return kernels.step_alone(self.world.machine, self._batch, action, True)

    def terminal_reward(self) -> float:
        return kernels.step_alone(self.world.machine, self._batch, self._start_and_end, False)

    def available(self) -> NDArray[np.int8]:
        """1 for each action that may be taken now."""
        flags = np.empty(self._start_and_end, np.int64)
        kernels.list_available(self.world.machine, self._batch, flags)
        return flags.astype(np.int8)
