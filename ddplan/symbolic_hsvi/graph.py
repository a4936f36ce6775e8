"""The beliefs that the search has met, each once, with what is known of their values."""

import math
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

import numpy as np

from ddplan.add.kernels.jit import Floats, Integers
from ddplan.model.belief_space import ESTIMATE, BeliefSpace
from ddplan.model.growing import GrowingArray
from ddplan.model.representation import F
from ddplan.symbolic_hsvi.initial import InitialBounds
from ddplan.symbolic_hsvi.lower import LowerBound, Plan
from ddplan.symbolic_hsvi.upper import UpperBound

_PRUNING_GROWTH = 1.25
_PRUNING_SLACK = 16
_FIRST_WIDTH = 32
"""How many observations an edge tells apart until a trial wants one of the rest."""
_UNKNOWN = np.array((-1, -math.inf, -1, 0, math.inf, math.nan, -1, 0), ESTIMATE)


class Edge(NamedTuple):
    """Where an action leads."""

    reward: float
    rows: Integers
    """In the next stage."""
    chances: Floats
    chance_of_staying: float
    """Of coming back to the same belief, in the same stage."""
    chances_of_leaving: Floats
    lumps: int
    """See `Branches`."""
    width: int


@dataclass(eq=False)
class Node(Generic[F]):
    """A belief that a trial has visited."""

    stage: "Stage[F]"
    row: int
    belief: int
    action_uppers: list[float]
    """For each action, a bound on the belief's value if that action is the best. May be stale."""
    version: int
    edges: dict[int, Edge] = field(default_factory=dict)


class Stage(Generic[F]):
    """The beliefs and bounds for one number of steps to go; without a horizon there is just one."""

    def __init__(self, space: BeliefSpace[F], steps: int | None) -> None:
        self.steps = steps
        self.floor = space.model.value_range(steps)[0]
        self.lower = LowerBound(space)
        self.upper = UpperBound(space)
        self.table = GrowingArray(ESTIMATE)
        self._rows: dict[int, int] = {}
        self.visited: dict[int, None] = {}
        self._vector_limit = self._point_limit = _PRUNING_SLACK
        self._points_added = 0

    def rows_of(self, beliefs: list[int]) -> Integers:
        """The beliefs are distinct."""
        rows, count = self._rows, len(self._rows)
        found = np.array([rows.setdefault(belief, len(rows)) for belief in beliefs], np.int64)
        if len(rows) > count:
            self.table.extend(len(rows) - count, _UNKNOWN)
            self.table.items["belief"][found] = beliefs
        return found

    def expected_lower(self, rows: Integers, chances: Floats) -> float:
        return self.lower.refresh(self.table.items, rows, chances)

    def expected_upper(self, rows: Integers, chances: Floats) -> float:
        return self.upper.refresh(self.table.items, rows, chances)

    def gaps(self, rows: Integers) -> Floats:
        """Brings both bounds up to date in these rows."""
        weights = np.zeros(len(rows))
        self.expected_lower(rows, weights)
        self.expected_upper(rows, weights)
        estimates = self.table.items
        return estimates["upper"][rows] - estimates["lower"][rows]

    def best_plan(self, row: int) -> Plan:
        return self.lower.plans[self.table.items["vector"][row]]

    def best_plans(self, rows: Integers) -> list[Plan]:
        return [self.lower.plans[serial] for serial in self.table.items["vector"][rows].tolist()]

    def add_plan(self, plan: Plan, row: int) -> None:
        self.lower.add(plan, rival=self.table.items["vector"][row])
        if len(self.lower.active) > self._vector_limit:
            self.lower.prune(self.table.items, np.array(list(self.visited), np.int64))
            self._vector_limit = int(_PRUNING_GROWTH * len(self.lower.active)) + _PRUNING_SLACK

    def add_point(self, row: int, value: float) -> None:
        self.upper.add(self.table.items, row, value)
        self._points_added += 1
        if self._points_added > self._point_limit:
            self.upper.prune(self.table.items)
            self._points_added = 0
            self._point_limit = (
                int((_PRUNING_GROWTH - 1) * len(self.upper.serials)) + _PRUNING_SLACK
            )


class BeliefGraph(Generic[F]):
    def __init__(self, space: BeliefSpace[F], initial: InitialBounds[F]) -> None:
        self.space = space
        self.stages: dict[int | None, Stage[F]] = {}
        self._initial = initial
        self._nodes: dict[tuple[int | None, int], Node[F]] = {}

    def stage(self, steps: int | None) -> Stage[F]:
        if steps not in self.stages:
            stage = Stage(self.space, steps)
            self._give_initial_bounds(stage)
            self.stages[steps] = stage
        return self.stages[steps]

    def after(self, stage: Stage[F]) -> Stage[F]:
        return stage if stage.steps is None else self.stage(stage.steps - 1)

    def adopt_initial_bounds(self) -> None:
        """Call when they have been refined."""
        for stage in self.stages.values():
            self._give_initial_bounds(stage)

    def visit(self, stage: Stage[F], row: int) -> Node[F]:
        node = self._nodes.get((stage.steps, row))
        if node is None:
            belief = int(stage.table.items["belief"][row])
            uppers = stage.upper.action_bounds(belief)
            node = Node(stage, row, belief, uppers, stage.upper.version)
            self._nodes[stage.steps, row] = node
            stage.visited[row] = None
        elif node.version != stage.upper.version:
            uppers = stage.upper.action_bounds(node.belief)
            node.action_uppers = list(map(min, node.action_uppers, uppers))
            node.version = stage.upper.version
        return node

    def edge(self, node: Node[F], action: int) -> Edge:
        return node.edges.get(action) or self._expand(node, action, _FIRST_WIDTH)

    def widen(self, node: Node[F], action: int) -> Edge:
        """Take the likeliest beliefs out of an edge's lumps."""
        return self._expand(node, action, 2 * node.edges[action].width)

    def _expand(self, node: Node[F], action: int, width: int) -> Edge:
        after = self.after(node.stage)
        branches = self.space.successors(node.belief, action, width)
        rows, chances = after.rows_of(branches.beliefs), branches.probabilities
        staying, leaving = 0.0, chances
        if after is node.stage and node.belief in branches.beliefs:
            leaving = np.where(rows == node.row, 0.0, chances)
            staying = 1 - float(leaving.sum())
        reward = self.space.expected_reward(node.belief, action)
        node.edges[action] = Edge(reward, rows, chances, staying, leaving, branches.lumps, width)
        return node.edges[action]

    def _give_initial_bounds(self, stage: Stage[F]) -> None:
        stage.upper.set_action_bounds(self._initial.action_bounds(stage.steps), stage.table.items)
        values = self._initial.blind_bounds(stage.steps)
        stage.lower.set_blind(
            Plan(action, self.space.vector(f), stage.steps) for action, f in enumerate(values)
        )
