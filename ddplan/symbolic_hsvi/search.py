"""Which kind of trial to run next."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from ddplan.model.belief_graph.pool import List
from ddplan.model.belief_graph.records import Plan
from ddplan.model.belief_graph.space import BeliefSpace, Initial
from ddplan.symbolic_hsvi.kernels import plans, trials

KINDS = [(1, 0, 0, 1, 0.75, 0), (0, 1, 1, 0, 0.1, 0)]
_LEAST_SHARE = 0.5
"""Of the work, split evenly among the kinds. The rest goes by how fast each has closed the gap."""
_MEMORY = 0.95
_FIRST_DEPTH_LIMIT = 256
"""Without discounting a trial could be as long as the horizon. The limit rises when it is met."""
_SPARE_WORDS = 1 << 18
_WORDS_FOR_A_BELIEF = 4


class _Kind:
    """A kind of trial, and what it has cost and gained lately."""

    def __init__(self, optimism, draws, widening, cuts_upper, aim, gain) -> None:
        self.style = style = trials.Style()
        style.optimism, style.draws, style.widening, style.cuts_upper = (
            optimism,
            draws,
            widening,
            cuts_upper,
        )
        self.aim, self.least = aim, gain
        self.work = self.gain = 0.0


class Search:
    def __init__(self, space: BeliefSpace[Any], initial: Initial[Any]) -> None:
        self._space, self._graph = space, space.graph
        self._walker = walker = trials.Walker()
        walker.start, walker.path = space.start(initial), List()
        walker.depth_limit = _FIRST_DEPTH_LIMIT
        self._kinds = [_Kind(*k) for k in KINDS]
        self._words_kept = 0
        self.lower, self.upper = -np.inf, np.inf

    def adopt_initial_bounds(self) -> None:
        """Call at first, and when they have been refined."""
        self._graph.version += 1
        self._measure()

    def trial(self, precision: float) -> bool:
        """Run the kind of trial that is due. False if no trial could change anything."""
        kind, walker = self._due(), self._walker
        gap, began = self.upper - self.lower, self._space.work
        kind.style.tolerance = max(kind.aim * gap, precision)
        kind.style.least_gain = kind.least * gap * max(1 - self._graph.discount, 0.001)
        goes_on = trials.trial(self._graph, walker, kind.style) or kind is not self._kinds[0]
        if kind is self._kinds[0] and walker.path.count == walker.depth_limit:
            walker.depth_limit += walker.depth_limit // 8
            goes_on = True
        self._measure()
        for each in self._kinds:
            each.work *= _MEMORY
            each.gain *= _MEMORY
        kind.gain += max(gap - (self.upper - self.lower), 0.0)
        kind.work += self._space.work - began
        self._collect_if_due()
        return goes_on or self.upper - self.lower < gap

    def policy_plans(self, blind: Collection[int]) -> Iterator[Plan]:
        """None until the search does better than repeating one of the `blind` actions. That is
        then enough, and it needs no belief to run."""
        plans.list_policy(self._graph, self._walker.start, min(blind, default=-1))
        return map(Plan, self._graph.followed.tolist())

    def _measure(self) -> None:
        trials.measure(self._graph, self._walker)
        self.lower, self.upper = self._walker.lower, self._walker.upper

    def _due(self) -> _Kind:
        kinds = self._kinds
        rates = [kind.gain / kind.work if kind.work else 0.0 for kind in kinds]
        even = _LEAST_SHARE * sum(rates) / len(kinds) or 1.0
        spent = [
            k.work / (even + (1 - _LEAST_SHARE) * r) for k, r in zip(kinds, rates, strict=True)
        ]
        return kinds[spent.index(min(spent))]

    def _collect_if_due(self) -> None:
        graph = self._graph
        spare = _SPARE_WORDS + self._words_kept // 2 + _WORDS_FOR_A_BELIEF * graph.belief_count
        if graph.plan_words > self._words_kept + spare:
            plans.collect(graph)
            self._words_kept = graph.plan_words
