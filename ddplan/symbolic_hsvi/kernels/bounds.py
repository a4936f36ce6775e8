"""The two bounds: reading them at beliefs, adding to them, and pruning them."""

from typing import Any

from ddplan.add.kernels.jit import inline, routine
from ddplan.add.kernels.structs import word
from ddplan.model.belief_graph.pool import push
from ddplan.model.belief_graph.records import (
    Edge,
    Estimate,
    Graph,
    Group,
    Node,
    Plan,
    begin_plan,
    estimates_at,
    follow,
)

_PRUNING_GROWTH = 1.25
_NODES_FOR_AN_ITEM = 64
"""Pruning goes through every node of a group, so it waits for an item for each so many."""


@inline
def _renewed(graph: Graph, group: Group) -> Group:
    if group.version != graph.version:
        graph.renew(group)
        group.version = graph.version
    return group


@inline
def _note_lower(graph: Graph, belief: Estimate) -> None:
    if belief.vectors_seen < _renewed(graph, belief.group).last_vector:
        push(graph.pool, graph.stale, belief)


@inline
def _note_upper(graph: Graph, belief: Estimate) -> None:
    if belief.version != _renewed(graph, belief.group).version:
        belief.points_seen = 0
    elif belief.points_seen >= belief.group.last_point or belief.is_lump:
        return
    push(graph.pool, graph.stale, belief)


@routine
def _raise_noted(graph: Graph) -> None:
    count, graph.stale.count = graph.stale.count, 0
    graph.raise_lower(word(graph.stale.items), count)
    for index in range(count):
        belief = estimates_at(graph.stale.items)[index]
        belief.vectors_seen = belief.group.last_vector


@routine
def _cut_noted(graph: Graph) -> None:
    count, graph.stale.count = graph.stale.count, 0
    graph.cut_upper(word(graph.stale.items), count)
    for index in range(count):
        belief = estimates_at(graph.stale.items)[index]
        belief.points_seen, belief.version = belief.group.last_point, belief.group.version


@routine
def refresh_lower(graph: Graph, beliefs: Any, count: int) -> None:
    for index in range(count):
        _note_lower(graph, beliefs[index])
    if graph.stale.count:
        _raise_noted(graph)


@routine
def refresh_upper(graph: Graph, beliefs: Any, count: int) -> None:
    for index in range(count):
        _note_upper(graph, beliefs[index])
    if graph.stale.count:
        _cut_noted(graph)


@inline
def lower_at(graph: Graph, belief: Estimate) -> float:
    graph.one[0] = belief
    refresh_lower(graph, graph.one, 1)
    return belief.lower


@inline
def upper_at(graph: Graph, belief: Estimate) -> float:
    graph.one[0] = belief
    refresh_upper(graph, graph.one, 1)
    return belief.upper


@inline
def expected_lower(graph: Graph, edge: Edge) -> float:
    refresh_lower(graph, edge.beliefs, edge.count)
    total = 0.0
    for branch in range(edge.count):
        total += edge.chances[branch] * edge.beliefs[branch].lower
    return total


@inline
def _is_due(graph: Graph, group: Group, count: int, after_pruning: int) -> bool:
    slack = graph.pruning_slack + group.node_count // _NODES_FOR_AN_ITEM
    return count > _PRUNING_GROWTH * after_pruning + slack


@routine
def add_plan(graph: Graph, edge: Edge) -> None:
    """Back up the plans of an edge's beliefs, which are up to date, as is that of its source."""
    begin_plan(graph)
    for branch in range(edge.count):
        follow(graph, edge.beliefs[branch].plan)
    rival, group = edge.source.plan, edge.source.group
    graph.back_up(edge)
    if not rival.stand_in:
        rival.stand_in = graph.find_stand_in(rival, group.last_vector - 1)
    lower_at(graph, edge.source)
    if _is_due(graph, group, group.vector_count, group.vectors_after_pruning):
        _prune_vectors(graph, group)


@inline
def _prune_vectors(graph: Graph, group: Group) -> None:
    """Keep active those that are the best at some node."""
    node: Node = group.nodes
    while node:
        _note_lower(graph, node.belief)
        node = node.earlier
    _raise_noted(graph)
    graph.mark += 1
    node = group.nodes
    while node:
        node.belief.plan.mark, node = graph.mark, node.earlier
    plan, last, group.vector_count = group.active, Plan(0), 0
    while plan:
        plan.is_active = plan.mark == graph.mark or plan.is_pinned != 0
        if plan.is_active:
            last = plan
            group.vector_count += 1
        elif last:
            last.next_active = plan.next_active
        else:
            group.active = plan.next_active
        plan = plan.next_active
    group.vectors_after_pruning = group.vector_count
    graph.drop_vectors(group)


@routine
def add_point(graph: Graph, belief: Estimate, value: float) -> None:
    """The belief is up to date."""
    group = belief.group
    graph.serial += 1
    belief.upper = value
    belief.point = belief.points_seen = group.last_point = graph.serial
    group.point_count += 1
    graph.add_point(belief)
    if _is_due(graph, group, group.point_count, group.points_after_pruning):
        _prune_points(graph, group)


@inline
def _prune_points(graph: Graph, group: Group) -> None:
    """Drop each that the others improve on at its own belief."""
    node: Node = group.nodes
    while node:
        if node.belief.point:
            _note_upper(graph, node.belief)
        node = node.earlier
    _cut_noted(graph)
    node, group.point_count = group.nodes, 0
    while node:
        group.point_count += node.belief.point > 0
        node = node.earlier
    group.points_after_pruning = group.point_count
    graph.drop_points(group)
