"""Bellman backups of both bounds at one belief."""

import numpy as np

from ddplan.add.kernels.jit import inline, routine
from ddplan.add.kernels.nodes import RESOLUTION
from ddplan.add.kernels.structs import size_of
from ddplan.model.belief_graph.pool import zeroed
from ddplan.model.belief_graph.records import Edge, Estimate, Graph, Node
from ddplan.symbolic_hsvi.kernels.bounds import (
    add_plan,
    add_point,
    expected_lower,
    lower_at,
    refresh_upper,
    upper_at,
)


@routine
def visit(graph: Graph, belief: Estimate) -> Node:
    """The belief's bounds have been read since the initial ones last changed."""
    node, group, count = belief.node, belief.group, graph.action_count
    if not node:
        place = zeroed(graph.pool, size_of(Node) + 16 * count)
        node = Node(place)
        node.uppers, node.edges = place + size_of(Node), place + size_of(Node) + 8 * count
        for action in range(count):
            node.uppers[action] = np.inf
        node.belief, node.earlier, group.nodes, belief.node = belief, group.nodes, node, node
        group.node_count += 1
    if node.version != group.version:
        graph.bound_actions(node)
        node.version = group.version
    return node


@inline
def edge_of(graph: Graph, node: Node, action: int) -> Edge:
    if not node.edges[action]:
        node.edges[action] = graph.expand(node.belief, action, graph.first_width)
    return node.edges[action]


@routine
def most_promising_action(graph: Graph, node: Node) -> int:
    """The action with the greatest upper bound. Bounds only fall, so a stale one that does not
    lead needs no refreshing, and its successors need never be computed."""
    uppers, fresh = node.uppers, -1
    while True:
        best = max(fresh, 0)
        for action in range(graph.action_count):
            best = action if uppers[action] > uppers[best] else best
        if best == fresh:
            return best
        edge, future, staying = edge_of(graph, node, best), 0.0, 0.0
        refresh_upper(graph, edge.beliefs, edge.count)
        for branch in range(edge.count):
            if edge.beliefs[branch] == node.belief:
                staying = edge.chances[branch]
            else:
                future += edge.chances[branch] * edge.beliefs[branch].upper
        # If this action is the best, it is so again each time that it leads back here.
        value = (edge.reward + graph.discount * future) / (1 - graph.discount * staying)
        uppers[best] = min(uppers[best], value)
        fresh = best if fresh < 0 or uppers[best] > uppers[fresh] else fresh


@routine
def back_up_upper(graph: Graph, node: Node, least_gain: float) -> bool:
    """Says whether the bound moved."""
    value, known = node.uppers[most_promising_action(graph, node)], upper_at(graph, node.belief)
    if value >= known - max(least_gain, RESOLUTION * abs(known)):
        return False
    add_point(graph, node.belief, value)
    return True


@routine
def back_up_lower(graph: Graph, node: Node, widens: bool, least_gain: float) -> bool:
    """Says whether the bound moved.

    Computing an action's successors is costly, and most actions lose. So this tries the policy's
    action and those already expanded, which include the one that convergence needs, with the
    greatest upper bound. If it `widens`, it also tries the most promising of the rest.
    """
    known, uppers = lower_at(graph, node.belief), node.uppers
    needed = known + max(least_gain, RESOLUTION * abs(known))
    if uppers[node.belief.plan.action] > needed:
        edge_of(graph, node, node.belief.plan.action)
    if widens:
        untried, promise = -1, needed
        for action in range(graph.action_count):
            if not node.edges[action] and uppers[action] > promise:
                untried, promise = action, uppers[action]
        if untried >= 0:
            edge_of(graph, node, untried)
    best, best_value = Edge(0), -np.inf
    for action in range(graph.action_count):
        edge = node.edges[action]
        if edge and uppers[action] > max(best_value, needed):
            value = edge.reward + graph.discount * expected_lower(graph, edge)
            if value > best_value:
                best, best_value = edge, value
    # The backup tells apart the beliefs in a lump, so it may gain more than was foreseen.
    if best and (best_value > needed or best.lumps):
        add_plan(graph, best)
    return bool(node.belief.lower > needed)
