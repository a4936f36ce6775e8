"""The vectors and points for one number of steps to go, laid out for the kernels."""

import math

import numpy as np

from ddplan import add
from ddplan.add import Diagram
from ddplan.model.belief_graph.records import Group, Plan, code_of
from ddplan.model.diagrams import kernels
from ddplan.model.diagrams.entries import nodes_of
from ddplan.model.growing import GrowingArray


class DiagramStage:
    def __init__(self, steps: int | None, floor: float) -> None:
        self.steps, self.floor = steps, floor
        self.group = Group()
        self.group.steps = code_of(steps)
        self.estimates: dict[int, int] = {}
        """The address of each, by the number of its belief."""
        self.vectors, self.points = GrowingArray(kernels.ENTRY), GrowingArray(kernels.ENTRY)
        self.blind: list[Plan] = []

    def set_action_bounds(self, bounds: list[Diagram]) -> None:
        self.corners = add.maximum(*bounds)
        self._held = bounds  # Keeps their nodes from collection.
        self.bound_nodes = nodes_of(bounds)
        self.points.items["gain"] = math.nan

    def drop_vectors(self) -> None:
        self.vectors.keep(self._wanted(self.vectors, are_points=False))

    def drop_points(self) -> None:
        self.points.keep(self._wanted(self.points, are_points=True))

    def _wanted(self, entries: GrowingArray, are_points: bool) -> kernels.Flags:
        flags = np.empty(len(entries.items), bool)
        kernels.find_wanted(entries.items, are_points, flags)
        return flags
