"""The belief space on arrays: what the search asks of a representation."""

import functools
import sys
from collections.abc import Sequence

import numpy as np

from ddplan.add.kernels.jit import Floats
from ddplan.model.arrays.beliefs.bounds import ArrayPoints, ArrayVectors
from ddplan.model.arrays.beliefs.export import Listed
from ddplan.model.arrays.beliefs.kernels import beliefs as kernels
from ddplan.model.arrays.beliefs.start import Start
from ddplan.model.arrays.beliefs.step import JointStep
from ddplan.model.arrays.beliefs.table import BeliefTable
from ddplan.model.arrays.beliefs.vectors import ArrayVector, BlockVector, WholeVector
from ddplan.model.arrays.dynamics import ArrayDynamics
from ddplan.model.arrays.operator import Operator
from ddplan.model.belief_space import Branches
from ddplan.model.model import Model


class ArrayBeliefSpace(ArrayDynamics):
    """Implements `belief_space.BeliefSpace`."""

    def __init__(self, model: Model, operator: Operator, step: JointStep, start: Start) -> None:
        super().__init__(model, operator)
        self.blocks = step.blocks
        self._step, self._first = step, start  # The table has the addresses of its weights.
        first = start.rows(step.blocks)
        self._beliefs = BeliefTable(model.manager, step.blocks.largest, first, step.spread)
        self._members = functools.cache(step.blocks.members)
        self._rewards: dict[int, WholeVector] = {}
        values = (*model.value_range(model.horizon), *model.value_range(model.horizon and 0))
        self._scale = 1 / max(*map(abs, values), sys.float_info.min)

    @property
    def work(self) -> int:
        """Each trial must be charged its own, however short, or that kind would never give way."""
        return self.manager.work + self._beliefs.unreported_work

    def start(self) -> Branches:
        return self._beliefs.start()

    def successors(self, belief: int, action: int, width: int) -> Branches:
        return self._beliefs.successors(belief, action, width)

    def expected_reward(self, belief: int, action: int) -> float:
        rewards = self._reward(action).address(self._beliefs.block(belief))
        return self._beliefs.run(kernels.expectation, belief, rewards)

    def vector(self, f: Floats) -> WholeVector:
        return WholeVector(self.blocks, f)

    def vector_backup(
        self, belief: int, action: int, followed: Sequence[ArrayVector], floors: tuple[float, float]
    ) -> BlockVector:
        """Each observation, even one in a lump, gets the best of all the followed vectors."""
        block, options = self._beliefs.block(belief), list(dict.fromkeys(followed))
        values = self._step.regress(self._beliefs, belief, action, options, floors[1])
        values *= self.discount
        values += self._reward(action).part(block)
        return BlockVector(block, values)

    def dominates(self, f: ArrayVector, g: ArrayVector) -> bool:
        if isinstance(f, BlockVector) and isinstance(g, BlockVector) and f.block == g.block:
            return not (f.values < g.values).any()
        return False

    def informed_backup(self, bounds: Sequence[Floats]) -> tuple[Floats, ...]:
        futures = enumerate(self._step.inform(bounds))
        return tuple(self._reward(a).values + self.discount * future for a, future in futures)

    def informed_work(self, backup_work: float) -> float:
        return self._step.informed_work()

    def export(self, f: ArrayVector | Floats, rest: float) -> Listed:
        members = self._members(f.block) if isinstance(f, BlockVector) else None
        values = f if isinstance(f, np.ndarray) else f.values
        return Listed(self._first.numbering, members, values, rest)

    def vector_set(self) -> ArrayVectors:
        return ArrayVectors(self._beliefs, self.blocks, self._scale)

    def point_set(self) -> ArrayPoints:
        return ArrayPoints(self._beliefs, self.blocks, self._scale)

    def _reward(self, action: int) -> WholeVector:
        if action not in self._rewards:
            self._rewards[action] = self.vector(self.action_values(self.constant(0), action))
        return self._rewards[action]
