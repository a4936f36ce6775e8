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
from ddplan.model.reduction import Reduced, reduce
from ddplan.model.reduction.ordering import copy_in_good_order
from ddplan.planning.request import Request
from ddplan.policy import MdpPolicy, StopReason
from ddplan.policy.progress import Progress
from ddplan.policy.solution import Solution
from ddplan.spudd import Spudd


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
            return self._on_arrays(reduced, arrays)
        return self._on_diagrams(reduced)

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

    def _on_diagrams(self, reduced: Reduced) -> StopReason:
        """Under `auto`, each backup may cost its share of what a whole solve on arrays would."""
        model, reachable = reduced.model, reduced.reachable
        spudd = Spudd(DiagramDynamics(model, reachable), self._progress)
        self._attempts.append((spudd, self._blank))
        is_auto = self._request.representation == "auto"
        arrays: Lowering | None = None
        rival = lowering.least_work(model, reachable) if is_auto else math.inf
        while True:
            to_go = lowering.expected_backups(model, spudd.iterates.count)
            try:
                with self.manager.budget(rival / to_go):
                    if reason := spudd.step():
                        return reason
            except OverBudgetError:
                if arrays:
                    return self._on_arrays(reduced, arrays)
                arrays = lowering.cheapest_lowering(model, reachable, merges_actions=True)
                rival = arrays.work(model) if arrays else math.inf

    def _on_arrays(self, reduced: Reduced, arrays: Lowering) -> StopReason:
        dynamics = ArrayDynamics(reduced.model, arrays.build(Crew(self._request.threads)))
        spudd = Spudd(dynamics, self._progress)
        self._attempts.append((spudd, dataclasses.replace(self._blank, states=dynamics.states)))
        return spudd.run()
