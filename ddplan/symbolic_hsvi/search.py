"""Which kind of trial to run next."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ddplan.model.belief_graph.pool import List
from ddplan.model.belief_graph.records import PLAN_ROW, PlanRows
from ddplan.model.belief_graph.space import BeliefSpace, Initial
from ddplan.symbolic_hsvi.kernels import plans, trials


class Kind(NamedTuple):
    """See `trials.Style`."""

    is_optimistic: bool
    draws: bool
    aim: float
    least_gain: float


_HSVI = Kind(is_optimistic=True, draws=False, aim=0.75, least_gain=0)
"""The paper's own. These alone guarantee convergence."""
_DRAWN = Kind(is_optimistic=True, draws=True, aim=0.4, least_gain=0.01)
"""With many observations, the likeliest path is still unlikely. These spread over the rest."""
_ON_POLICY = Kind(is_optimistic=False, draws=True, aim=0.01, least_gain=0.01)
"""The upper bound can lead far from where the policy goes, and so starve it."""

_EVEN_SHARE = 0.5
"""Of the work. The rest goes to each kind by how fast it has closed the gap."""
_MEMORY = 0.97
_WORK_AT_ONCE = 20_000
"""Short trials run several to a call."""
_FIRST_DEPTH_LIMIT = 16
"""It rises when it is met. So a large model, or a long horizon, has some backups soon."""
_SPARE_WORDS = 1 << 18
_WORDS_FOR_A_BELIEF = 4
"""Collecting plans goes through every belief, so it waits for this much garbage for each."""


class _Record:
    """What one kind of trial has cost and gained lately."""

    def __init__(self, kind: Kind) -> None:
        self.kind, self.style = kind, trials.Style()
        for name, value in kind._asdict().items():
            setattr(self.style, name, value)
        self.style.depth_limit = _FIRST_DEPTH_LIMIT
        self.work = self.gain = 0.0
        self.at_once = 1


class Search:
    def __init__(self, space: BeliefSpace[Any], initial: Initial[Any]) -> None:
        self._space, self._graph = space, space.graph
        self._walker = trials.Walker()
        self._walker.start, self._walker.path = space.start(initial), List()
        self._records = [_Record(kind) for kind in (_HSVI, _ON_POLICY, _DRAWN)]
        self._words_kept = 0

    @property
    def bounds(self) -> tuple[float, float]:
        return self._walker.lower, self._walker.upper

    def adopt_initial_bounds(self) -> None:
        """Call at first, and when they have been refined."""
        self._graph.version += 1
        trials.measure(self._graph, self._walker)

    def run_trials(self, precision: float, most: float = math.inf) -> int:
        """Run a few of the kind that is due, and count them; 0 if none could change anything."""
        record, walker, began = self._due(), self._walker, self._space.work
        gap, most = walker.upper - walker.lower, min(most, record.at_once)
        count = trials.run(self._graph, walker, record.style, precision, int(most))
        gain, work = gap - (walker.upper - walker.lower), self._space.work - began + 1
        for each in self._records:
            each.work *= _MEMORY
            each.gain *= _MEMORY
        record.gain += max(gain, 0.0)
        record.work += work
        record.at_once = min(max(count, 1) * _WORK_AT_ONCE // work + 1, 2 * record.at_once)
        self._collect_if_due()
        return count or int(record.kind is not _HSVI or gain > 0)

    def policy_plans(self, blind: Collection[int]) -> PlanRows:
        """None until the search does better than repeating the `blind` action, if there is one.
        That is then enough, and it needs no belief to run."""
        plans.list_policy(self._graph, self._walker.start, min(blind, default=-1))
        rows = np.empty(self._graph.followed.count, PLAN_ROW)
        plans.describe_followed(self._graph, rows)
        return rows

    def _due(self) -> _Record:
        rates = {each: each.gain / each.work if each.work else 0.0 for each in self._records}
        even = _EVEN_SHARE * sum(rates.values()) / len(rates) or 1.0
        return min(rates, key=lambda each: each.work / (even + (1 - _EVEN_SHARE) * rates[each]))

    def _collect_if_due(self) -> None:
        graph = self._graph
        spare = _SPARE_WORDS + self._words_kept // 2 + _WORDS_FOR_A_BELIEF * graph.belief_count
        if graph.plan_words > self._words_kept + spare:
            plans.collect(graph)
            self._words_kept = graph.plan_words
