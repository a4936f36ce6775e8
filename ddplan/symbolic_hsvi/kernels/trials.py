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
    random = integer()
    lower = real()  # At the start, like `upper`.
    upper = real()


class Style(Struct):
    """One kind of trial."""

    is_optimistic = integer()
    """Whether it takes the action with the greatest upper bound, and backs up both bounds; or takes
    the policy's, and backs up the lower one with one more action."""
    draws = integer()
    """Whether it draws an observation by its weighted excess, or takes the greatest."""
    aim = real()
    """It goes down while the gap, discounted to the start, exceeds this share of the start's."""
    least_gain = real()
    """It passes over gains that, made at every step, would add up to less than this share."""
    depth_limit = integer()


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
def _walk(graph: Graph, walker: Walker, style: Style, allowed: float) -> None:
    """A lump that is chosen is opened, so none stays shut that keeps the bounds apart."""
    edge, path = walker.start, walker.path
    path.count = 0
    while edge.beliefs[0].group.steps != 0 and path.count < style.depth_limit:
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
        policy = node.belief.plan.action
        action = most_promising_action(graph, node) if style.is_optimistic else policy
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


@inline
def _trial(graph: Graph, walker: Walker, style: Style) -> bool:
    """Says whether another like it could do anything."""
    gap, is_optimistic = walker.upper - walker.lower, style.is_optimistic != 0
    _walk(graph, walker, style, style.aim * gap)
    goes_on = walker.path.count == style.depth_limit
    style.depth_limit += style.depth_limit // 8 if goes_on else 0
    least_gain = style.least_gain * gap * max(1 - graph.discount, 1 / style.depth_limit)
    for depth in range(walker.path.count - 1, -1, -1):
        _step_taken(graph)
        node = Node(walker.path.items[depth])
        if is_optimistic:
            goes_on |= back_up_upper(graph, node, least_gain)
        goes_on |= back_up_lower(graph, node, not is_optimistic, least_gain)
    return goes_on


@kernel
def run(graph: Graph, walker: Walker, style: Style, precision: float, most: int) -> int:
    """Run trials until the gap is `precision`, or one does nothing. Counts those that did."""
    for count in range(most):
        goes_on = _trial(graph, walker, style)
        measure(graph, walker)
        if not goes_on or walker.upper - walker.lower <= precision:
            return count + goes_on
    return most
