"""Solving an MDP: reduce it, then take diagrams, arrays or merged leaves, as their costs show."""

import dataclasses
import math
from typing import Any

from ddplan.add import Manager, OverBudgetError
from ddplan.model import Model
from ddplan.model.arrays import lowering
from ddplan.model.arrays.dynamics import ArrayDynamics
from ddplan.model.arrays.lowering import Lowering
from ddplan.model.arrays.operator import Crew
from ddplan.model.diagrams import DiagramDynamics
from ddplan.model.reduction import reduce
from ddplan.model.reduction.ordering import copy_in_good_order
from ddplan.planning.request import Request
from ddplan.policy import MdpPolicy, StopReason
from ddplan.policy.progress import Progress
from ddplan.policy.solution import Solution
from ddplan.spudd import Merging, Spudd

_SECONDS_OF_WORK = 25e-9
_WORK_WITHIN_CACHE, _SLOWNESS_OUTSIDE_CACHE = 500_000, 5
_EARLY_SHARE = 0.2
_FIRST_PATIENCE = 1 << 21
"""The work of one backup on diagrams past which the solve may not end in time."""
_MERGING_SHARE = 1 / 8
"""Of the work that the exact solve is known to need."""


class MdpSolve:
    """If `run` is cut short, `progress` and `policy` are still true to each other."""

    def __init__(self, model: Model, request: Request, progress: Progress) -> None:
        self.manager = Manager(model.manager.layout.backend)
        """The one to halt."""
        self.representation = "array" if request.representation == "array" else "diagram"
        self._model = model
        self._request = request
        self._progress = progress
        self._blank = Solution(model)
        self._attempts: list[tuple[Any, Solution]] = []  # Each solver, and where its answer goes.

    def run(self) -> StopReason:
        model = copy_in_good_order(self._model, self.manager)
        reduced = reduce(model, self._request.skipped)
        self._blank = Solution(model, reduced.reachable)
        if self._request.representation == "array":
            arrays = lowering.cheapest_lowering(reduced.model, reduced.reachable, True)
            if arrays is None:
                raise lowering.too_large(reduced.model, reduced.reachable)
            return self._on_arrays(reduced.model, arrays)
        diagrams = DiagramDynamics(reduced.model, reduced.reachable)
        merging = Merging(diagrams, self._progress)
        self._attempts.append((merging, dataclasses.replace(self._blank, is_merged=True)))
        try:
            return self._exactly(diagrams, merging)
        except MemoryError:
            pass  # Leaving the handler frees what the exact solver was in the middle of.
        merging.advance(self.manager.work)
        return StopReason.MEMORY_LIMIT

    def policy(self) -> MdpPolicy:
        answers = [(solver.answer, solution) for solver, solution in reversed(self._attempts)]
        answers = [pair for pair in answers if pair[0].iterates is not None]
        if not answers:
            return MdpPolicy(self._model, self._blank)
        # The latest that earns the bound on record; or else the one that earns most.
        answer, solution = max(answers, key=lambda pair: min(pair[0].lower, self._progress.lower))
        self._progress.withdraw(answer.lower)
        self.representation = "diagram" if solution.states is None else "array"
        iterates = answer.iterates.converted(lambda f: f)
        choices = answer.choices and answer.choices[: len(iterates.history) - 1]
        found = dataclasses.replace(solution, iterates=iterates, choices=choices)
        return MdpPolicy(self._model, found)

    def _exactly(self, diagrams: DiagramDynamics, merging: Merging) -> StopReason:
        """Diagrams go first, with a budget for each backup. Under `auto` that rises to the backup's
        share of a whole solve on arrays, which then take over. If they cannot, it rises for ever,
        and `merging` gets a share of the work each time."""
        model, reachable = diagrams.model, diagrams.reachable
        spudd = Spudd(diagrams, self._progress)
        self._attempts.append((spudd, self._blank))
        may_lower, arrays = self._request.representation == "auto", None
        rival = lowering.least_work(model, reachable) if may_lower else math.inf
        patience = _FIRST_PATIENCE
        while True:
            done = spudd.iterates.count
            to_go = lowering.expected_backups(model, done)
            # Over a horizon diagrams keep growing, so an early backup must be well under its share.
            share = 1 if model.horizon is None else min(max(done / to_go, _EARLY_SHARE), 1)
            budget = _diagram_work(share * rival / to_go)
            try:
                with self.manager.budget(budget if arrays else min(budget, patience)):
                    if reason := spudd.step():
                        return reason
            except OverBudgetError:
                if arrays:
                    break
                if may_lower:
                    may_lower, arrays = False, lowering.cheapest_lowering(model, reachable, True)
                    rival = arrays.work(model) if arrays else math.inf
                else:
                    merging.advance(_MERGING_SHARE * patience * to_go)
                    patience *= 4
        allowed = self._request.time_limit / _SECONDS_OF_WORK
        if rival > allowed:
            merging.advance(_diagram_work(_MERGING_SHARE * allowed))
        return self._on_arrays(model, arrays)

    def _on_arrays(self, model: Model, arrays: Lowering) -> StopReason:
        dynamics = ArrayDynamics(model, arrays.build(Crew(self._request.threads)))
        spudd = Spudd(dynamics, self._progress)
        self._attempts.append((spudd, dataclasses.replace(self._blank, states=dynamics.states)))
        return spudd.run()


def _diagram_work(array_work: float) -> float:
    """That takes as long. A large operation on diagrams keeps missing the processor's cache."""
    return array_work / min(1 + array_work / _WORK_WITHIN_CACHE, _SLOWNESS_OUTSIDE_CACHE)
