"""Trials: a walk down from the start, then backups on the way back."""

from typing import Generic

import numpy as np

from ddplan.add.kernels.jit import Floats
from ddplan.model.representation import F
from ddplan.symbolic_hsvi.backup import back_up_lower, back_up_upper, most_promising_action
from ddplan.symbolic_hsvi.graph import BeliefGraph, Node

_FIRST_DEPTH_LIMIT = 256


class Search(Generic[F]):
    def __init__(self, graph: BeliefGraph[F]) -> None:
        self._graph = graph
        self._first = graph.stage(graph.space.model.horizon)
        self._start = graph.enter(self._first, graph.space.start())
        self._random = np.random.default_rng(0)
        self._depth_limit = _FIRST_DEPTH_LIMIT

    def bounds(self) -> tuple[float, float]:
        return self._first.expected_lower(*self._start), self._first.expected_upper(*self._start)

    def trial(self, tolerance: float, follows_policy: bool) -> bool:
        """Try to bring the gap at the start under `tolerance`. False if nothing could change.

        HSVI's trial takes the action with the greatest upper bound and the observation with the
        greatest weighted excess, which guarantees convergence. But those can lead far from where
        the policy goes, and starve it; so the other kind follows the policy, and draws observations.
        """
        graph, stage, (rows, chances) = self._graph, self._first, self._start
        path: list[Node[F]] = []
        while stage.steps != 0 and len(path) < self._depth_limit:
            excess = chances * (stage.gaps(rows) - tolerance)
            if excess.max() <= 0:
                break
            row = int(rows[self._draw(excess) if follows_policy else excess.argmax()])
            node = graph.visit(stage, row)
            path.append(node)
            if follows_policy:
                action = stage.best_plan(row).vector.action
            else:
                action = most_promising_action(graph, node)
            _, rows, chances, *_ = graph.edge(node, action)
            stage = graph.after(stage)
            if graph.space.discount == 0:
                break
            tolerance /= graph.space.discount

        changed = False
        for node in reversed(path):
            changed |= back_up_upper(graph, node) | back_up_lower(graph, node)
        if len(path) == self._depth_limit:
            self._depth_limit += self._depth_limit // 8
            return True
        return changed

    def _draw(self, weights: Floats) -> int:
        totals = weights.clip(min=0).cumsum()
        return int(totals.searchsorted(self._random.random() * totals[-1], side="right"))
