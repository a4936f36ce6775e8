"""Bellman backups of both bounds at one belief."""

import numpy as np

from ddplan.model.representation import F
from ddplan.symbolic_hsvi.graph import BeliefGraph, Node
from ddplan.symbolic_hsvi.lower import Plan

_CERTAIN = np.ones(1)


def most_promising_action(graph: BeliefGraph[F], node: Node[F]) -> int:
    """The action with the greatest upper bound. Bounds only fall, so a stale one that does not
    lead needs no refreshing, and its successors need never be computed."""
    discount, uppers = graph.space.discount, node.action_uppers
    after = graph.after(node.stage)
    fresh = set()
    while (action := uppers.index(max(uppers))) not in fresh:
        edge = graph.edge(node, action)
        leaving = edge.reward + discount * after.expected_upper(edge.rows, edge.chances_of_leaving)
        # If this action is the best, it is so again each time that it leads back here.
        uppers[action] = min(uppers[action], leaving / (1 - discount * edge.chance_of_staying))
        fresh.add(action)
    return action


def back_up_upper(graph: BeliefGraph[F], node: Node[F]) -> bool:
    """Says whether the bound moved."""
    value = node.action_uppers[most_promising_action(graph, node)]
    known = node.stage.expected_upper(np.array([node.row]), _CERTAIN)
    if value >= known - graph.space.resolution * abs(known):
        return False
    node.stage.add_point(node.row, value)
    return True


def back_up_lower(graph: BeliefGraph[F], node: Node[F], widens: bool) -> bool:
    """Says whether the bound moved.

    Computing an action's successors is costly, and most actions lose. So this tries the policy's
    action and those already expanded, which include the one that convergence needs, with the
    greatest upper bound. If it `widens`, it also tries the most promising of the rest.
    """
    space, stage, after = graph.space, node.stage, graph.after(node.stage)
    known = stage.expected_lower(np.array([node.row]), _CERTAIN)
    needed = known + space.resolution * abs(known)
    best_value, best_action = -np.inf, None
    uppers = node.action_uppers
    actions = {stage.best_plan(node.row).action, *node.edges}
    if widens and (rest := [a for a in range(len(uppers)) if a not in actions]):
        actions.add(max(rest, key=uppers.__getitem__))
    for action in sorted(actions, key=uppers.__getitem__, reverse=True):
        if uppers[action] <= max(best_value, needed):
            break
        edge = graph.edge(node, action)
        value = edge.reward + space.discount * after.expected_lower(edge.rows, edge.chances)
        if value > best_value:
            best_value, best_action = value, action
    # The backup tells apart the beliefs in a lump, so it may gain more than was foreseen.
    if best_action is None or (best_value <= needed and not node.edges[best_action].lumps):
        return False
    followed = after.best_plans(node.edges[best_action].rows)
    vectors, floors = [plan.values for plan in followed], (stage.floor, after.floor)
    values = space.vector_backup(node.belief, best_action, vectors, floors)
    follows = tuple(dict.fromkeys(followed))
    stage.add_plan(Plan(best_action, values, stage.steps, node.belief, follows), node.row)
    return stage.expected_lower(np.array([node.row]), _CERTAIN) > needed
