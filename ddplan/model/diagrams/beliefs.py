"""The belief space on diagrams: what the search asks of a representation."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from ddplan import add
from ddplan.add import Diagram
from ddplan.add.kernels.structs import view
from ddplan.model.belief_graph.records import (
    Edge,
    Estimate,
    Graph,
    Group,
    Node,
    Plan,
    PlanRows,
    new_plan,
)
from ddplan.model.belief_graph.space import GraphKeeper, Initial
from ddplan.model.diagrams import kernels
from ddplan.model.diagrams.belief_table import BeliefTable, Origin
from ddplan.model.diagrams.bounds import DiagramStage
from ddplan.model.diagrams.dynamics import DiagramDynamics
from ddplan.model.diagrams.entries import nodes_of
from ddplan.model.diagrams.filtering import Filter
from ddplan.model.diagrams.kernels import NumberedBelief
from ddplan.model.model import Model

_WORDS_OF_A_VECTOR = 2000
"""A guess, since counting a diagram's nodes takes a walk."""


class DiagramBeliefSpace(GraphKeeper, DiagramDynamics):
    """Implements `space.BeliefSpace`. A vector's mask is the support of its belief."""

    def __init__(self, model: Model) -> None:
        DiagramDynamics.__init__(self, model)
        GraphKeeper.__init__(self, model, graph := Graph())
        bayes = Filter(self.steps)
        self._beliefs = BeliefTable(model, bayes)
        self._every_label = functools.cache(bayes.every_label)
        self._stages: dict[int, DiagramStage] = {}  # By the address of its group.
        self._by_steps: dict[int | None, DiagramStage] = {}
        self._vectors: dict[int, Diagram] = {}  # By the address of its plan.
        graph.renew, graph.expand, graph.back_up = self._renew, self._expand, self._back_up
        graph.raise_lower, graph.cut_upper = self._raise_lower, self._cut_upper
        graph.bound_actions, graph.add_point = self._bound_actions, self._add_point
        graph.drop_vectors, graph.drop_points = self._drop_vectors, self._drop_points
        graph.find_stand_in, graph.forget = self._find_stand_in, self._forget

    def start(self, initial: Initial[Diagram]) -> Edge:
        self._initial = initial
        return self._edge(None, self._stage(self.model.horizon))

    def informed_backup(self, bounds: Sequence[Diagram]) -> tuple[Diagram, ...]:
        return tuple(self._informed(bounds, action) for action in range(len(bounds)))

    def informed_work(self, backup_work: float) -> float:
        """It backs up each action's vector for each observation, where the MDP backs up one."""
        sights = math.prod(x.size for x in self.model.sights(at_start=False))
        return min(sights, 10**100) * len(self.model.actions) * backup_work

    def export(self, f: Diagram, rest: float) -> Diagram:
        return f

    def export_plans(self, plans: PlanRows) -> list[Diagram]:
        return [self._vectors[address] for address in plans["address"].tolist()]

    def _stage(self, steps: int | None) -> DiagramStage:
        if steps not in self._by_steps:
            stage = DiagramStage(steps, self.model.value_range(steps)[0])
            self._by_steps[steps] = self._stages[stage.group.address] = stage
        return self._by_steps[steps]

    def _after(self, stage: DiagramStage) -> DiagramStage:
        return stage if stage.steps is None else self._stage(stage.steps - 1)

    def _renew(self, group: Group) -> None:
        stage = self._stages[group.address]
        stage.set_action_bounds(self._initial.action_bounds(stage.steps))
        for plan in stage.blind:
            plan.is_pinned = False
        stage.blind = [
            self._add_vector(stage, action, values + offset if offset else values, None)
            for action, (values, offset) in self._initial.blind_bounds(stage.steps).items()
        ]

    def _edge(self, origin: Origin | None, stage: DiagramStage) -> Edge:
        chances, numbers, _, lumps = self._beliefs.successors(origin)
        known = np.array([stage.estimates.get(number, 0) for number in numbers])
        operands = np.array(numbers), known, chances, lumps
        edge = Edge(kernels.edge_to(self.graph, stage.group, *operands))
        stage.estimates.update(zip(numbers, known.tolist(), strict=True))
        return edge

    def _expand(self, belief: Estimate, action: int, width: int) -> Edge:
        number = NumberedBelief(belief.address).number
        edge = self._edge((number, action, width), self._after(self._stages[belief.group]))
        [edge.reward] = self._beliefs.expectations(number, nodes_of([self.reward(action)]))
        edge.source, edge.action, edge.width = belief, action, width
        return edge

    def _bound_actions(self, node: Node) -> None:
        belief = NumberedBelief(node.belief)
        bounds = self._beliefs.expectations(belief.number, self._stages[belief.group].bound_nodes)
        uppers = view(node.uppers, np.float64, len(bounds))
        np.minimum(uppers, bounds, out=uppers)

    def _raise_lower(self, address: int, count: int) -> None:
        vectors = self._stages[kernels.group_of(address)].vectors.items
        self._beliefs.refresh(kernels.raise_lower, (vectors,), address, count)

    def _cut_upper(self, address: int, count: int) -> None:
        stage = self._stages[kernels.group_of(address)]
        operands = stage.points.items, stage.bound_nodes, stage.corners.node
        self._beliefs.refresh(kernels.cut_upper, operands, address, count)

    def _back_up(self, edge: Edge) -> None:
        belief, action = NumberedBelief(edge.source), edge.action
        stage = self._stages[belief.group]
        labels = self._beliefs.successors((belief.number, action, edge.width)).labels
        plans = np.empty(edge.count, np.int64)
        kernels.list_plans(edge, plans)
        followed = [self._vectors[plan] for plan in plans.tolist()]
        future = self._choose(labels, followed, self._after(stage).floor)
        values = self.reward(action) + self.steps[action].regress(future) * self.discount
        masked = self._choose([self._beliefs.keep(belief.number)], [values], stage.floor)
        self._add_vector(stage, action, masked, belief.number)

    def _add_vector(
        self, stage: DiagramStage, action: int, values: Diagram, belief: int | None
    ) -> Plan:
        blind = self.graph.serial + 1 if belief is None else 0
        plan = Plan(new_plan(self.graph, stage.group, action, 0, _WORDS_OF_A_VECTOR, blind))
        self._vectors[plan.address] = values
        signature = (0, 0) if belief is None else self._beliefs.signature(belief)
        stage.vectors.append((values.node, *signature, plan.serial, plan.address, 0, 0))
        return plan

    def _add_point(self, seen: Estimate) -> None:
        belief = NumberedBelief(seen.address)
        node, signature = (
            self._beliefs.keep(belief.number).node,
            self._beliefs.signature(belief.number),
        )
        point = node, *signature, belief.point, belief.address, belief.upper, math.nan
        self._stages[belief.group].points.append(point)

    def _drop_vectors(self, group: Group) -> None:
        self._stages[group.address].drop_vectors()

    def _drop_points(self, group: Group) -> None:
        self._stages[group.address].drop_points()

    def _find_stand_in(self, plan: Plan, seen: int) -> int:
        """Each try is a walk, so it tries only the newest."""
        newest = self._stages[plan.group].vectors.items[-1]
        rival, vectors = int(newest["owner"]), self._vectors
        is_above = newest["serial"] > seen and self.dominates(vectors[rival], vectors[plan.address])
        return rival if is_above else 0

    def _forget(self, plan: Plan) -> None:
        del self._vectors[plan.address]

    def _informed(self, bounds: Sequence[Diagram], action: int) -> Diagram:
        step = self.steps[action]
        best_by_observation = [
            add.maximum(*(step.regress(label * bound) for bound in bounds))
            for label in self._every_label(action)
        ]
        return self.reward(action) + add.total(best_by_observation) * self.discount

    def _choose(
        self, labels: Sequence[Diagram], options: Sequence[Diagram], rest: float
    ) -> Diagram:
        return self.manager.compute(kernels.choose, nodes_of(labels), nodes_of(options), rest)
