"""Driving an agent whose beliefs are arrays, and rarely repeat."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ddplan.policy.locking import exclusive
from ddplan.policy.pomdp import PomdpPolicy
from ddplan.policy.simulation import kernels
from ddplan.policy.simulation.driver import Driver
from ddplan.policy.simulation.world import World

_BELIEF_ENTRIES = 1 << 24
_FIRST_BATCH = 1024
_SHARE_AT_FIRST = 32
"""A time limit acts between batches, so with large beliefs the first is well under the largest."""


class ByArrays(Driver):
    """Updates together the beliefs that lie in one block and took one action."""

    def __init__(self, world: World, policy: PomdpPolicy, actions: NDArray[np.int64]) -> None:
        super().__init__(world)
        assert policy.tracker.arrays
        self.model, self._policy, self._world_actions = policy.model, policy, actions
        self._bayes = policy.tracker.arrays
        self._places = {x: world.place_of(x) for x in policy.model.sights(at_start=False)}
        self.largest_batch = _BELIEF_ENTRIES // self._bayes.blocks.largest
        self.first_batch = min(_FIRST_BATCH, 1 + self.largest_batch // _SHARE_AT_FIRST)

    @exclusive
    def serve(self, batch: kernels.Batch, waiting: NDArray[np.int32]) -> None:
        if batch.step == 0:
            self._start(batch, waiting)
        else:
            self._update(batch, waiting)
        vectors = self._policy.listed(self.model.horizon and self.model.horizon - batch.step)
        for block, episodes in _grouped(self._blocks[waiting], waiting):
            self._taken[episodes] = vectors.best_actions(block, self._beliefs[episodes])
        batch.given[waiting] = self._world_actions[self._taken[waiting]]

    def _start(self, batch: kernels.Batch, waiting: NDArray[np.int32]) -> None:
        self._blocks, self._taken = np.zeros((2, batch.size), np.int64)
        self._beliefs = np.zeros((batch.size, self._bayes.blocks.largest))
        tracker, kinds = self._policy.tracker, np.zeros(len(waiting), np.int64)
        for x in self.model.observed:
            slot, codes = self._places[x]
            kinds = kinds * x.size + np.take(codes, batch.codes[slot, waiting])
        for _, episodes in _grouped(kinds, waiting):
            seen = self.world.read(batch.codes[:, episodes[0]], self.model.observed)
            belief, is_possible = tracker.recover(None, None, seen)
            weights = tracker.weights(belief)
            assert weights
            self._blocks[episodes], self._beliefs[episodes] = weights.block, weights.chances
            batch.surprises += len(episodes) * (not is_possible)

    def _update(self, batch: kernels.Batch, waiting: NDArray[np.int32]) -> None:
        count, before = len(self.model.actions), self._beliefs
        keys = self._blocks[waiting] * count + self._taken[waiting]
        for key, episodes in _grouped(keys, waiting):
            seen = {
                x: np.take(codes, batch.codes[slot, episodes])
                for x, (slot, codes) in self._places.items()
            }
            blocks, after, fits = self._bayes.update(*divmod(key, count), before[episodes], seen)
            if after.shape[1] != self._beliefs.shape[1]:  # Less is known at the start.
                self._beliefs = np.zeros((batch.size, after.shape[1]))
            self._blocks[episodes], self._beliefs[episodes] = blocks, after
            batch.surprises += len(episodes) - int(np.count_nonzero(fits))


def _grouped(keys: NDArray[Any], items: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any]]]:
    order = keys.argsort(kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(items[order], starts[1:]), strict=True)
