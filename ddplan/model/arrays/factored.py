"""The step as per-variable contractions, for models whose flat matrix would be dense."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add.kernels.jit import Floats, Shorts
from ddplan.add.kernels.tables import NONE
from ddplan.model.arrays import contraction_kernels as kernels
from ddplan.model.arrays.contraction import Compiler, aligned, whole_lines
from ddplan.model.arrays.elimination import Plan
from ddplan.model.arrays.operator import WORK_OF_A_BACKUP, Crew, Sweep
from ddplan.model.arrays.states import StateList
from ddplan.model.diagrams.rewards import Rewards
from ddplan.model.diagrams.step import Steps
from ddplan.model.model import Model

WORK_OF_A_PRODUCT = 0.006
_WORK_OF_A_COMPARISON = 0.02
_WORK_OF_A_STATE = 0.2
_WORK_OF_COMPILING = 2500
"""For each instruction."""


def least_work(model: Model) -> float:
    """Of one backup, whatever the plan."""
    per_state = _WORK_OF_A_STATE + len(model.actions) * _WORK_OF_A_COMPARISON
    return WORK_OF_A_BACKUP + min(model.state_count, 2**100) * per_state


def estimated_work(plan: Plan) -> tuple[float, float]:
    """Of building the operator, and of one backup."""
    instructions = plan.contraction_count + len(plan.model.actions)
    building = _WORK_OF_COMPILING * instructions + plan.model.state_count
    return building, plan.products * WORK_OF_A_PRODUCT + least_work(plan.model)


class FactoredOperator:
    """Implements `operator.Operator`, on every assignment of the state variables."""

    def __init__(self, plan: Plan, crew: Crew) -> None:
        self._model, self._crew = plan.model, crew
        self.states = StateList(plan.model)
        self._work = estimated_work(plan)[1]
        shared, own = Rewards(Steps(plan.model)).split(offsets=True)
        compiled = Compiler(plan, self.states, own)
        self._slice_count = compiled.slice_count
        self._program = program = kernels.Program()
        program.instructions, program.offsets, program.weights, room = compiled.finish()
        program.instruction_count = len(program.instructions)
        program.slice_size = compiled.slice_size
        program.state_by_slice = compiled.state_by_slice
        program.state_by_entry = compiled.state_by_entry
        self._parts = crew.parts(self._slice_count, self._work)
        first = whole_lines(self.states.count)
        program.shared_reward = self.states.array(shared)
        program.room = aligned(first + len(self._parts) * room)
        self._workers = [kernels.Worker() for _ in self._parts]
        for position, worker in enumerate(self._workers):
            worker.base = first + position * room
            worker.stamps = np.empty(program.instruction_count, np.int64)
        steps = program.instructions
        self._costs = steps["runs"] * steps["length"] * steps["terms"] / steps["period"]
        self._costs /= self._costs.sum()
        self._everything = np.ones((1, program.instruction_count), np.int8)

    def improve(self, values: Floats) -> tuple[Floats, Shorts]:
        return self._run(values, self._everything, 1.0)

    def action_values(self, values: Floats, action: int) -> Floats:
        apply, _ = self._among(np.arange(len(self._model.actions))[None] == action)
        return apply(values)

    def following(self, choices: Shorts) -> Sweep:
        """Each slice goes on choosing among the actions that were best somewhere in it."""
        program, count = self._program, self._slice_count
        starts = program.offsets[program.state_by_slice :][:count]
        entries = program.offsets[program.state_by_entry :][: program.slice_size]
        is_used = np.zeros((count, len(self._model.actions)), bool)
        for used, start in zip(is_used, starts.tolist(), strict=True):
            used[choices[start + entries]] = True
        return self._among(is_used)

    def _among(self, is_used: NDArray[np.bool_]) -> Sweep:
        """`is_used` is by action, and by slice or else for all."""
        steps = self._program.instructions
        at_steps = is_used[:, steps["action"]] & (steps["action"] != NONE)
        so_far = at_steps.cumsum(1, np.int32)
        wanted = np.ascontiguousarray(so_far[:, steps["end"] - 1] > so_far - at_steps, np.int8)
        share = float(wanted.mean(0) @ self._costs)
        return lambda values: self._run(values, wanted, share)[0], share

    def _run(self, values: Floats, wanted: NDArray[Any], share: float) -> tuple[Floats, Shorts]:
        model, count = self._model, self.states.count
        model.manager.checkpoint(share * self._work)
        self._program.room[:count] = values
        results = np.empty(count), np.empty(count, np.int16)
        jobs = []
        for worker, part in zip(self._workers, self._parts, strict=True):
            worker.wanted, worker.wanted_stride = wanted, wanted.shape[1] * (len(wanted) > 1)
            store = model.manager.store.tables
            jobs.append((store, self._program, worker, *part, model.discount, *results))
        self._crew.run(kernels.back_up_slices, jobs)
        return results
