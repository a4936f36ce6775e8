"""The upper bound: a vector for each action, and at most one point for each belief."""

import math
from collections.abc import Sequence
from typing import Generic

import numpy as np

from ddplan.model.belief_space import BeliefSpace, Estimates
from ddplan.model.representation import F


class UpperBound(Generic[F]):
    def __init__(self, space: BeliefSpace[F]) -> None:
        self._points = space.point_set()
        self.refresh = self._points.refresh
        self.action_bounds = self._points.action_bounds
        self.serials: dict[int, int] = {}
        """The point of each row that has one."""
        self.version = 0
        """Counts changes to the action bounds."""
        self._serial = 0

    def set_action_bounds(self, bounds: Sequence[F], estimates: Estimates) -> None:
        self._points.set_action_bounds(bounds)
        estimates["corner"], estimates["points_seen"] = math.nan, 0
        self.version += 1

    def add(self, estimates: Estimates, row: int, value: float) -> None:
        """The row is up to date."""
        estimate = estimates[row]
        belief = int(estimate["belief"])
        if row in self.serials:
            self._points.discard(self.serials[row], belief)
        self._serial += 1
        self.serials[row] = self._serial
        estimate["upper"], estimate["point"] = value, self._serial
        estimate["points_seen"] = self._serial + 1
        self._points.add(self._serial, belief, value)

    def prune(self, estimates: Estimates) -> None:
        """Drop each point that the others improve on at its own belief."""
        rows = np.array(list(self.serials), np.int64)
        self.refresh(estimates, rows, np.zeros(len(rows)))
        kept = zip(rows.tolist(), estimates["point"][rows].tolist(), strict=True)
        self.serials = {row: serial for row, serial in kept if serial >= 0}
        self._points.retain(self.serials.values())
