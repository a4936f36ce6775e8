"""The belief space on arrays: what the search asks of a representation."""

import functools
import sys
import weakref
from collections.abc import Sequence

import numpy as np

from ddplan.add import resources
from ddplan.add.kernels.jit import Floats, Integers
from ddplan.add.kernels.structs import address_of, view
from ddplan.model.arrays.beliefs.export import Listed
from ddplan.model.arrays.beliefs.kernels import beliefs, best_vector, points, sharing, vectors
from ddplan.model.arrays.beliefs.kernels.lanes import DOUBLE_LANES
from ddplan.model.arrays.beliefs.kernels.table import (
    BATCH,
    BLIND,
    ListedBelief,
    Scratch,
    Shelf,
    Stage,
    Table,
    Tasks,
)
from ddplan.model.arrays.beliefs.start import Start
from ddplan.model.arrays.beliefs.step import JointStep
from ddplan.model.arrays.dynamics import ArrayDynamics
from ddplan.model.arrays.operator import Crew, Operator
from ddplan.model.belief_graph.pool import new_pool
from ddplan.model.belief_graph.records import Edge, PlanRows, code_of, steps_of
from ddplan.model.belief_graph.space import GraphKeeper, Initial
from ddplan.model.model import Model

_RING_WORDS, _MOST_RING_WORDS = 1 << 21, 1 << 26
_BELIEFS_IN_RING = 2048
_CYCLES_WORTH_SHARING = 10_000


class ArrayBeliefSpace(GraphKeeper, ArrayDynamics):
    """Implements `space.BeliefSpace`."""

    graph: Table

    def __init__(
        self, model: Model, operator: Operator, step: JointStep, start: Start, crew: Crew
    ) -> None:
        ArrayDynamics.__init__(self, model, operator)
        GraphKeeper.__init__(self, model, table := Table())
        self.blocks, self._step, self._first = step.blocks, step, start
        self._stages: dict[int, Stage] = {}
        self._members: dict[int, Integers] = {}
        self._rewards: dict[int, Floats] = {}
        self._held: dict[object, object] = {}
        """What the kernels have the addresses of."""
        self._blind: list[tuple[Floats, float]] = []

        table.sizes, largest = step.blocks.sizes, int(step.blocks.sizes.max())
        table.rewards = np.zeros(len(table.sizes) * len(model.actions), np.int64)
        table.every_position = np.arange(largest, dtype=np.int32)
        table.scratch, table.tasks = _scratch(model, largest), _tasks(model, largest, crew)
        table.vector_pool, table.candidate = new_pool(), ListedBelief()
        table.least_ring_words = _ring_words(largest)
        for kernel in (
            *(beliefs.expand, best_vector.raise_lower, vectors.back_up, vectors.find_stand_in),
            *(vectors.drop_vectors, vectors.forget, points.renew, points.bound_actions),
            *(points.cut_upper, points.add_point, points.drop_points),
        ):
            setattr(table, kernel.__name__, functools.partial(kernel, table))
        table.open_stage, table.fill_stage = self._open_stage, self._fill_stage
        table.find_members, table.find_rewards = self._find_members, self._find_rewards
        step.serve(table)

    def start(self, initial: Initial[Floats]) -> Edge:
        self._initial = initial
        self.graph.rows = rows = self._first.rows(self.blocks)
        stage = self._open_stage(code_of(self.model.horizon))
        return Edge(beliefs.first_edge(self.graph, stage, len(rows)))

    def informed_backup(self, bounds: Sequence[Floats]) -> tuple[Floats, ...]:
        futures = enumerate(self._step.inform(bounds))
        return tuple(self._reward(a) + self.discount * future for a, future in futures)

    def informed_work(self, backup_work: float) -> float:
        return self._step.informed_work()

    def export(self, f: Floats, rest: float) -> Listed:
        return Listed(self._first.numbering, None, f, rest)

    def export_plans(self, plans: PlanRows) -> list[Listed]:
        shelf, numbering = Shelf(int(plans["group"][0])), self._first.numbering
        members, floor, size = self._members[shelf.block], Stage(shelf.stage).floor, shelf.size
        starts = (plans["values"] - (first := int(plans["values"].min()))) // 8
        # Slicing one view is far quicker than making many. Nothing reads between the slices.
        pool = view(first, np.float64, int(starts.max()) + size, self.graph.vector_pool)
        return [
            self._whole(blind, floor)
            if blind
            else Listed(numbering, members, pool[at : at + size], floor)
            for at, blind in zip(starts.tolist(), plans["blind"].tolist(), strict=True)
        ]

    def _whole(self, blind: int, floor: float) -> Listed:
        """A blind plan rests on its own values in other blocks."""
        values, offset = self._blind[blind - 1]
        return self.export(values + offset if offset else values, floor)

    def _open_stage(self, steps: int) -> Stage:
        stage = self._stages[steps] = Stage()
        stage.steps, stage.floor = steps, self.model.value_range(steps_of(steps))[0]
        stage.shelves = np.zeros(len(self.blocks.sizes), np.int64)
        return stage

    def _fill_stage(self, seen: Stage) -> None:
        stage, steps = self._stages[seen.steps], steps_of(seen.steps)
        self._held[stage] = None
        bounds = self._held[stage] = self._initial.action_bounds(steps)
        stage.bounds, stage.bound_count = np.array([*map(address_of, bounds)]), len(bounds)
        blind = []
        for action, (values, offset) in self._initial.blind_bounds(steps).items():
            self._blind.append((values, offset))
            blind.append((action, address_of(values), offset, len(self._blind)))
        stage.blind, stage.blind_count = np.array(blind, BLIND), len(blind)
        stage.version = self.graph.version

    def _find_members(self, block: int) -> int:
        if block not in self._members:
            self._members[block] = np.ascontiguousarray(self.blocks.members(block))
        return address_of(self._members[block])

    def _find_rewards(self, block: int, action: int) -> int:
        rewards = self._held[block, action] = self._reward(action)[self._members[block]]
        return address_of(rewards)

    def _reward(self, action: int) -> Floats:
        if action not in self._rewards:
            self._rewards[action] = self.action_values(self.constant(0), action)
        return self._rewards[action]


def _ring_words(largest_block: int) -> int:
    """A ring that a few trials fill would have most beliefs computed many times."""
    wanted = min(_BELIEFS_IN_RING * largest_block, _MOST_RING_WORDS)
    is_spare = wanted > _RING_WORDS and resources.memory_allows(4 * 8 * wanted)
    return wanted if is_spare else _RING_WORDS


def _scratch(model: Model, largest_block: int) -> Scratch:
    scratch = Scratch()
    values = (*model.value_range(model.horizon), *model.value_range(model.horizon and 0))
    scratch.scale = 1 / max(*map(abs, values), sys.float_info.min)
    scratch.weights = np.empty(BATCH * (largest_block + 1), np.float32)
    scratch.places = np.empty(largest_block + 1, np.int32)
    scratch.at_belief = np.empty(len(model.actions) + DOUBLE_LANES)
    return scratch


def _tasks(model: Model, largest_block: int, crew: Crew) -> Tasks:
    tasks = Tasks()
    tasks.starts = np.zeros(sharing.MOST_AT_ONCE + 1, np.int64)
    tasks.scratch = _scratch(model, largest_block)
    tasks.try_vectors = functools.partial(best_vector.try_vectors, tasks)
    tasks.try_points = functools.partial(points.try_points, tasks)
    tasks.cycles_worth_sharing = _CYCLES_WORTH_SHARING if crew.threads > 1 else sys.maxsize
    weakly = weakref.ref(tasks)
    tasks.call_assistant = lambda: crew.start(sharing.assist, weakly())
    return tasks
