"""Trials: a walk down from the start, then backups on the way back."""

from collections.abc import Callable
from typing import Generic

import numpy as np

from ddplan.add.kernels.jit import Floats
from ddplan.model.representation import F
from ddplan.symbolic_hsvi.backup import back_up_lower, back_up_upper, most_promising_action
from ddplan.symbolic_hsvi.graph import BeliefGraph, Node
from ddplan.symbolic_hsvi.lower import Plan

_OPTIMISTIC_AIM = 0.75
_POLICY_AIM = 0.1
"""The share of the gap that each kind of trial aims to leave. A smaller one goes deeper."""
_LEAST_SHARE = 0.25
"""Of the work, for either kind of trial. The rest goes by how fast each has closed the gap."""
_MEMORY = 0.95
_FIRST_DEPTH_LIMIT = 256
"""Without discounting a trial could be as long as the horizon. The limit rises when it is met."""


class Search(Generic[F]):
    def __init__(self, graph: BeliefGraph[F]) -> None:
        self._graph = graph
        self._first = graph.stage(graph.space.model.horizon)
        start = graph.space.start()
        self._start = self._first.rows_of(start.beliefs), start.probabilities
        self._random = np.random.default_rng(0)
        self._depth_limit = _FIRST_DEPTH_LIMIT
        self._optimistic, self._on_policy = _Record(), _Record()

    def bounds(self) -> tuple[float, float]:
        return self._first.expected_lower(*self._start), self._first.expected_upper(*self._start)

    def first_plans(self) -> list[Plan]:
        """Those that the lower bound at the start rests on; none until it has been computed."""
        rows = self._start[0]
        if (self._first.table.items["vector"][rows] < 0).any():
            return []
        return self._first.best_plans(rows)

    def trial(self, precision: float) -> bool:
        """Run the kind of trial that is due. False if no trial could change anything."""
        lower, upper = self.bounds()
        gap, began = upper - lower, self._graph.space.work
        if self._on_policy.is_behind(self._optimistic):
            record, goes_on = self._on_policy, True
            self._policy_trial(max(_POLICY_AIM * gap, precision))
        else:
            record = self._optimistic
            goes_on = self._optimistic_trial(max(_OPTIMISTIC_AIM * gap, precision))
        lower, upper = self.bounds()
        self._optimistic.fade()
        self._on_policy.fade()
        record.gain += max(gap - (upper - lower), 0.0)
        record.work += self._graph.space.work - began
        return goes_on or upper - lower < gap

    def _optimistic_trial(self, tolerance: float) -> bool:
        """HSVI's own: the action with the greatest upper bound, and the observation with the
        greatest weighted excess. These alone guarantee convergence."""
        graph = self._graph
        path = self._walk(tolerance, lambda node: most_promising_action(graph, node), np.argmax)
        goes_on = len(path) == self._depth_limit
        self._depth_limit += self._depth_limit // 8 if goes_on else 0
        for node in reversed(path):
            goes_on |= back_up_upper(graph, node) | back_up_lower(graph, node, widens=False)
        return goes_on

    def _policy_trial(self, tolerance: float) -> None:
        """The upper bound can lead far from where the policy goes, and so starve it. This follows
        the policy, and draws the observations."""
        path = self._walk(tolerance, lambda n: n.stage.best_plan(n.row).action, self._draw)
        for node in reversed(path):
            back_up_lower(self._graph, node, widens=True)

    def _walk(
        self,
        tolerance: float,
        choose_action: Callable[[Node[F]], int],
        choose_branch: Callable[[Floats], np.intp],
    ) -> list[Node[F]]:
        """Go down while the gap, discounted back to the start, exceeds `tolerance`. A lump that
        is chosen is opened, so none stays shut that keeps the bounds apart."""
        graph, stage, (rows, chances) = self._graph, self._first, self._start
        path: list[Node[F]] = []
        weight, action, lumps = 1.0, 0, 0
        while stage.steps != 0 and len(path) < self._depth_limit:
            excess = chances * (weight * stage.gaps(rows) - tolerance)
            if excess.max() <= 0:
                break
            branch = choose_branch(excess)
            if branch >= len(rows) - lumps:
                edge = graph.widen(path[-1], action)
            else:
                path.append(graph.visit(stage, int(rows[branch])))
                action = choose_action(path[-1])
                edge = graph.edge(path[-1], action)
                stage, weight = graph.after(stage), weight * graph.space.discount
            rows, chances, lumps = edge.rows, edge.chances, edge.lumps
        return path

    def _draw(self, weights: Floats) -> np.intp:
        totals = weights.clip(min=0).cumsum()
        return np.argmax(totals / totals[-1] > self._random.random())


class _Record:
    """What one kind of trial has cost and gained lately."""

    def __init__(self) -> None:
        self.work = self.gain = 0.0

    def fade(self) -> None:
        self.work *= _MEMORY
        self.gain *= _MEMORY

    def is_behind(self, other: "_Record") -> bool:
        own, others = self.gain * other.work, other.gain * self.work  # The rates, cross-multiplied.
        merit = own / (own + others) if own + others else 0.5
        share = _LEAST_SHARE + (1 - 2 * _LEAST_SHARE) * merit
        return self.work < share * (self.work + other.work)
