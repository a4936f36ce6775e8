"""Trials: a walk down from the start, then backups on the way back."""

import numpy as np

from ddplan.add.kernels.jit import inline, kernel, routine
from ddplan.add.kernels.structs import Struct, integer, link, real
from ddplan.model.belief_graph.pool import push
from ddplan.model.belief_graph.records import Edge, Graph, Node
from ddplan.symbolic_hsvi.kernels.backup import (
    back_up_lower,
    back_up_upper,
    edge_of,
    most_promising_action,
    visit,
)
from ddplan.symbolic_hsvi.kernels.bounds import expected_lower, refresh_lower, refresh_upper

_CYCLES_OF_A_STEP = 300
_NONE = -1


class Walker(Struct):
    start = link("Edge")
    path = link("List")
    depth_limit = integer()
    random = integer()
    lower = real()  # At the start, like `upper`.
    upper = real()


class Style(Struct):
    """One kind of trial."""

    optimism = real()  # The chance of taking the action with the greatest upper bound.
    draws = integer()  # Whether it draws observations, or takes the one with the greatest excess.
    widening = integer()
    cuts_upper = integer()
    tolerance = real()  # It goes down while the gap, discounted back to the start, exceeds this.
    least_gain = real()


@inline
def _uniform(walker: Walker) -> float:
    """From Knuth's 64-bit linear congruential generator."""
    walker.random = walker.random * 6364136223846793005 + 1442695040888963407
    return float((walker.random >> 11) / 2.0**53 + 0.5)


@inline
def _step_taken(graph: Graph) -> None:
    graph.cycles += _CYCLES_OF_A_STEP
    if graph.cycles > graph.cycles_between_reports:
        graph.report()


@inline
def _branch(graph: Graph, walker: Walker, edge: Edge, allowed: float, draws: bool) -> int:
    """By its probability times the excess of its gap over what is `allowed`."""
    refresh_lower(graph, edge.beliefs, edge.count)
    refresh_upper(graph, edge.beliefs, edge.count)
    chosen, total = _NONE, 0.0
    for branch in range(edge.count):
        belief = edge.beliefs[branch]
        excess = edge.chances[branch] * (belief.upper - belief.lower - allowed)
        if draws and excess > 0:
            total += excess
            chosen = branch if _uniform(walker) * total <= excess else chosen
        elif excess > total:
            chosen, total = branch, excess
    return chosen


@routine
def _walk(graph: Graph, walker: Walker, style: Style) -> None:
    """A lump that is chosen is opened, so none stays shut that keeps the bounds apart."""
    edge, allowed, path = walker.start, style.tolerance, walker.path
    path.count = 0
    while edge.beliefs[0].group.steps != 0 and path.count < walker.depth_limit:
        _step_taken(graph)
        branch = _branch(graph, walker, edge, allowed, style.draws != 0)
        if branch == _NONE:
            break
        if edge.beliefs[branch].is_lump:
            edge = graph.expand(edge.source, edge.action, 2 * edge.width)
            edge.source.node.edges[edge.action] = edge
            continue
        node = visit(graph, edge.beliefs[branch])
        push(graph.pool, path, node)
        action = node.belief.plan.action
        if _uniform(walker) < style.optimism:
            action = most_promising_action(graph, node)
        edge = edge_of(graph, node, action)
        allowed = allowed / graph.discount if graph.discount else np.inf


@kernel
def measure(graph: Graph, walker: Walker) -> None:
    """The first beliefs become nodes, so that the plans that give the lower bound are kept."""
    start = walker.start
    walker.lower, walker.upper = expected_lower(graph, start), 0.0
    refresh_upper(graph, start.beliefs, start.count)
    for branch in range(start.count):
        walker.upper += start.chances[branch] * start.beliefs[branch].upper
        if start.beliefs[branch].group.steps != 0:
            visit(graph, start.beliefs[branch])


@kernel
def trial(graph: Graph, walker: Walker, style: Style) -> bool:
    """Says whether any bound moved."""
    _walk(graph, walker, style)
    moved = False
    for depth in range(walker.path.count - 1, -1, -1):
        _step_taken(graph)
        node = Node(walker.path.items[depth])
        if style.cuts_upper:
            moved |= back_up_upper(graph, node, style.least_gain)
        moved |= back_up_lower(graph, node, style.widening, style.least_gain)
    return moved
