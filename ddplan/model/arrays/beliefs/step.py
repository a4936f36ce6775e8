"""What the belief space asks of a way to apply P(next state, observation | state, action)."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from ddplan.add.kernels.jit import Floats
from ddplan.add.kernels.structs import view
from ddplan.model.arrays.beliefs.blocks import Blocks
from ddplan.model.arrays.beliefs.kernels.table import ListedBelief, Shelf, Stage, Table
from ddplan.model.belief_graph.records import Plan


class JointStep(Protocol):
    @property
    def blocks(self) -> Blocks: ...

    def serve(self, table: Table) -> None:
        """Give it its `spread` and its `regress`."""

    def inform(self, bounds: Sequence[Floats]) -> list[Floats]:
        """For each action, by state, Σ over sights of the greatest expectation of any bound."""

    def informed_work(self) -> float: ...


def chances_of(belief: ListedBelief) -> tuple[int, Floats]:
    """A kept belief's block, and its probability of each state there, not to be changed."""
    shelf, listed = Shelf(belief.group), view(belief.chances, np.float64, belief.count)
    if belief.count == shelf.size:
        return shelf.block, listed
    chances = np.zeros(shelf.size)
    chances[view(belief.positions, np.int32, belief.count)] = listed
    return shelf.block, chances


def followed_vectors(table: Table) -> tuple[dict[int, list[Floats]], float]:
    """By block; and what any policy earns at their stage."""
    found: dict[int, list[Floats]] = {}
    for plan in map(Plan, table.followed.tolist()):
        shelf = Shelf(plan.group)
        found.setdefault(shelf.block, []).append(view(plan.values, np.float64, plan.size))
    return found, Stage(shelf.stage).floor
