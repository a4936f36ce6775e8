"""Which plans must be kept: by the search, and by its policy."""

import numpy as np

from ddplan.add.kernels.jit import inline, kernel, routine
from ddplan.add.kernels.structs import size_of, word
from ddplan.model.belief_graph.pool import release
from ddplan.model.belief_graph.records import Edge, Graph, Plan, PlanRows, begin_plan, follow


@inline
def _standing_for(plan: Plan) -> Plan:
    while plan.stand_in:
        plan = plan.stand_in
    return plan


@routine
def _follow_all(graph: Graph, replaces: bool) -> None:
    """Add to `followed` all that those in it rest on. It may first seek stand-ins for them."""
    done = 0
    while done < graph.followed.count:
        plan = Plan(graph.followed.items[done])
        if replaces and not plan.is_active and not plan.stand_in:
            plan.stand_in = graph.find_stand_in(plan, plan.rivals_seen)
            plan.rivals_seen = plan.group.last_vector
        if plan.stand_in:
            follow(graph, plan.stand_in)
        for index in range(0 if plan.stand_in else plan.follow_count):
            plan.follows[index] = _standing_for(plan.follows[index])
            follow(graph, plan.follows[index])
        done += 1


@kernel
def collect(graph: Graph) -> None:
    """Free the plans that no active one, and no node, rests on. Any other belief whose plan is
    among them will choose again."""
    begin_plan(graph)
    plan, belief = graph.plans, graph.beliefs
    while plan:
        if plan.is_active:
            follow(graph, plan)
        plan = plan.earlier
    while belief:
        if belief.node and belief.plan:
            follow(graph, belief.plan)
        belief = belief.earlier
    _follow_all(graph, True)
    belief = graph.beliefs
    while belief:
        if belief.plan and belief.plan.mark != graph.mark:
            belief.plan = _standing_for(belief.plan)
            if belief.plan.mark != graph.mark:
                belief.plan, belief.lower, belief.vectors_seen = 0, -np.inf, 0
        belief = belief.earlier
    plan, last = graph.plans, Plan(0)
    while plan:
        earlier = plan.earlier
        if plan.mark == graph.mark:
            last = plan
        else:
            if last:
                last.earlier = earlier
            else:
                graph.plans = earlier
            graph.plan_words -= plan.size
            graph.forget(plan)
            release(graph.pool, plan.follows, 8 * plan.follow_count)
            release(graph.pool, plan, size_of(Plan))
        plan = earlier


@kernel
def list_policy(graph: Graph, start: Edge, blind: int) -> None:
    """Put in `followed` the plans of the first beliefs, the active ones of other nodes, and all
    that those rest on. It stays empty if the first all repeat the action `blind`."""
    begin_plan(graph)
    is_better = False
    for branch in range(start.count):
        plan = start.beliefs[branch].plan
        if not plan:
            return
        is_better |= not plan.blind or plan.action != blind
    if not is_better:
        return
    for branch in range(start.count):
        follow(graph, _standing_for(start.beliefs[branch].plan))
    belief = graph.beliefs
    while belief:
        if belief.node and belief.plan and belief.plan.is_active:
            follow(graph, _standing_for(belief.plan))
        belief = belief.earlier
    _follow_all(graph, False)


@kernel
def describe_followed(graph: Graph, rows: PlanRows) -> None:
    for index in range(len(rows)):
        plan, row = Plan(graph.followed.items[index]), rows[index]
        row.address, row.group, row.values = word(plan), word(plan.group), plan.values
        row.steps, row.action, row.blind = plan.group.steps, plan.action, plan.blind
        row.serial = plan.serial
