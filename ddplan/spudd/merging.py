"""Value iteration with near-equal leaves merged, after APRICODD (St-Aubin et al., 2000).

Merging only downwards gives lower bounds, which the greedy policy earns; merging only upwards gives
upper bounds. So the error is in the bounds, state by state. A *pass* is a whole value iteration in
which each backup has a budget of work, and the values are merged until their backup keeps to it.
Passes go on with ever larger budgets.

The value is taken whole, and also in `Parts`, which stay small where their sum would not.
"""

import functools
import math
from collections.abc import Callable, Generator, Iterator, Sequence

from ddplan.add import Diagram, OverBudgetError
from ddplan.model.diagrams import DiagramDynamics
from ddplan.model.diagrams.parts import Parts
from ddplan.model.model import discounted_length
from ddplan.policy.iterates import Iterates
from ddplan.policy.progress import Progress
from ddplan.spudd.solver import Answer

_FIRST_BUDGET = 1 << 12
_BUDGET_GROWTH = 4
_FIRST_TOLERANCE = 2.0**-10
"""Of the values' range."""
_SETTLED = 1e-3
"""A pass ends when more backups could move its bound by only this share of the gap."""
_MOST_REPEATED_ACTIONS = 64
_WORK_OF_MERGING = 1000

_Backup = Callable[[int, Diagram, float], tuple[Diagram, Diagram, float]]
"""From a part, its values and a tolerance to the merged values, their backup, and the tolerance
that this took."""


class Merging:
    def __init__(self, whole: DiagramDynamics, progress: Progress) -> None:
        self.answer = Answer()
        self._model, self._manager = whole.model, whole.manager
        self._progress = progress
        self._whole = whole
        self._passes = self._all_passes()
        self._has_merged = False

    def advance(self, work: float) -> None:
        until = self._manager.work + work
        for _ in self._passes:
            if self._manager.work >= until:
                break

    def _all_passes(self) -> Iterator[None]:
        parts, budget = Parts(self._model), _FIRST_BUDGET
        anywhere = [a for a, action in enumerate(self._model.actions) if action.available is None]
        repeated = anywhere[:: 1 + len(anywhere) // _MOST_REPEATED_ACTIONS]
        in_parts = len(parts.last_values) > 1
        while True:
            if in_parts:
                self._has_merged = False
                choosing = self._fitted(functools.partial(parts.backup, action=None), budget, True)
                yield from self._pass(choosing, parts.last_values, upwards=True)
                repeated = yield from self._repeat_each(parts, repeated, budget)
                in_parts = self._has_merged
            for upwards in (False, True):
                backup = self._fitted(lambda _, f: self._whole.backup(f), budget, upwards)
                yield from self._pass(backup, [self._whole.last_values()], upwards)
            budget *= _BUDGET_GROWTH
            yield

    def _repeat_each(
        self, parts: Parts, actions: list[int], budget: int
    ) -> Generator[None, None, list[int]]:
        """A lower pass for each. Returns those that are worth another, the best first."""

        @functools.cache  # Most actions do the same to most parts.
        def fitted(action: int) -> _Backup:
            backup = functools.partial(parts.backup, action=action)
            return functools.cache(self._fitted(backup, budget, upwards=False))

        def repeating(action: int) -> _Backup:
            return lambda part, f, *rest: fitted(parts.stand_ins(part, f)[action])(part, f, *rest)

        values = {}
        for action in actions:
            values[action] = yield from self._pass(repeating(action), parts.last_values, False)
        ranked = sorted(values, key=values.__getitem__, reverse=True)
        return ranked if -math.inf in values.values() else ranked[: 1 + len(ranked) // 4]

    def _pass(
        self, backup: _Backup, first: Sequence[Diagram], upwards: bool
    ) -> Generator[None, None, float]:
        """Yields after each backup, and returns its last bound."""
        model, whole = self._model, self._whole
        values = tuple(first)
        tolerances: Sequence[float] = [0.0] * len(values)
        history: list[tuple[Diagram, ...]] = []
        bound, count = math.inf if upwards else -math.inf, 0
        while count != model.horizon:
            try:
                steps = list(map(backup, range(len(values)), values, tolerances))
            except OverBudgetError:  # Not even a constant's backup fits.
                break
            old, new, tolerances = zip(*steps, strict=True)
            count += 1
            history = [old] if model.horizon is None else [*history, old]
            low, high = map(math.fsum, zip(*map(whole.difference_range, new, old), strict=True))
            iterates = Iterates(whole.discount, model.horizon, [*history, new], count, low, high)
            bound = self._report(iterates, upwards)
            changes = map(whole.difference_range, new, values)
            span, values = sum(high - low for low, high in changes), new
            yield
            remaining = None if model.horizon is None else model.horizon - count
            reach = discounted_length(whole.discount, remaining)
            if span * reach <= _SETTLED * self._progress.gap or count > 20 * reach + 1000:
                break
        return bound

    def _fitted(
        self, backup: Callable[[int, Diagram], Diagram], budget: float, upwards: bool
    ) -> _Backup:
        def fitted(part: int, values: Diagram, tolerance: float) -> tuple[Diagram, Diagram, float]:
            while True:
                self._manager.checkpoint(_WORK_OF_MERGING)
                merged = values.merged(tolerance, upwards)
                try:
                    with self._manager.budget(budget):
                        return merged, backup(part, merged), tolerance
                except OverBudgetError:
                    self._has_merged = True
                    if not merged.support:
                        raise
                    tolerance = max(2 * tolerance, _FIRST_TOLERANCE * (values.max() - values.min()))

        return fitted

    def _report(self, iterates: Iterates[Diagram], upwards: bool) -> float:
        whole, progress = self._whole, self._progress
        parts = iterates.nearest(iterates.horizon)
        bound = math.fsum(map(whole.start_value, parts))
        bound += iterates.offsets(iterates.horizon)[upwards]
        step_error = whole.resolution * sum(max(f.max(), -f.min()) for f in parts)
        progress.report(-math.inf if upwards else bound, bound if upwards else math.inf, step_error)
        if not upwards and bound - progress.margin >= self.answer.lower:
            self.answer = Answer(bound - progress.margin, iterates)
        return bound
