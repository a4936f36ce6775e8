"""What the search and a representation share. A representation may extend each of these.

Vectors and points have serial numbers, which only grow. A belief remembers the last of each that
it has seen, so that bringing its bounds up to date is cheap.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add.kernels.jit import inline, kernel, records
from ddplan.add.kernels.structs import (
    Struct,
    callback,
    inline_array,
    integer,
    link,
    pointer,
    reader,
    real,
    size_of,
    small,
)
from ddplan.model.belief_graph.pool import allocate, push, zeroed

FOR_EVER = -1
"""The steps to go when there is no horizon."""
estimates_at = reader("Estimate")
PLAN_ROW = np.dtype(
    [(name, "i8") for name in ("address", "serial", "group", "steps", "values", "action", "blind")]
)
"""A plan, for Python to read many at once."""
PlanRows = Annotated[NDArray[Any], records(PLAN_ROW)]


class Group(Struct):
    """Beliefs that have the same steps to go, and share their vectors and points."""

    steps = integer()
    version = integer()  # Of the initial bounds that it has.
    last_vector = integer()
    last_point = integer()
    vector_count = integer()
    point_count = integer()
    vectors_after_pruning = integer()
    points_after_pruning = integer()
    active = link("Plan")  # The newest, in a chain of those that beliefs are tried against.
    nodes = link("Node")
    node_count = integer()


class Estimate(Struct):
    """What is known of one belief's value."""

    group = link("Group")
    lower = real()
    plan = link("Plan")  # It gives `lower`.
    vectors_seen = integer()
    upper = real()
    corner = real()  # Its value by the corners of the sawtooth alone.
    point = integer()  # The serial number of its own point, while that gives `upper`.
    points_seen = integer()
    node = link("Node")
    earlier = link("Estimate")
    version = small()
    is_lump = small()
    """It is the mean of several unlikely beliefs. A vector's value there is its mean value at
    those, and `upper` bounds the mean of their values."""


class Node(Struct):
    """A belief that a trial has visited."""

    belief = link("Estimate")
    earlier = link("Node")  # In its group.
    uppers = pointer(np.float64)  # By action: a bound on its value if that action is the best.
    edges = pointer("Edge")  # By action, where they have been computed.
    version = integer()


class Edge(Struct):
    """Where an action leads: distinct beliefs, the lumps last, and their probabilities."""

    source = link("Estimate")  # None, for the first beliefs.
    reward = real()
    beliefs = pointer("Estimate")
    chances = pointer(np.float64)
    labels = integer()  # Whatever tells the representation what is seen on each branch.
    action = small()
    count = small()
    lumps = small()
    width = small()  # All but this many of the likeliest observations may be lumped.


class Plan(Struct):
    """An alpha vector, with the ones that it was backed up from. Its value rests on those."""

    group = link("Group")
    values = integer()  # In a form that only the representation reads.
    size = integer()  # About how many words they take.
    follows = pointer("Plan")
    serial = integer()
    stand_in = link("Plan")  # A later one that is at least as good in every state.
    rivals_seen = integer()  # No vector up to this serial number can stand in for it.
    earlier = link("Plan")
    next_active = link("Plan")
    mark = integer()
    follow_count = small()
    action = small()
    blind = small()  # If it repeats its action for ever, the representation's number for that.
    is_active = small()
    is_pinned = small()  # Pruning is to leave it active.


class Graph(Struct):
    pool = link("Pool")
    discount = real()
    action_count = integer()
    version = integer()  # Counts changes to the initial bounds.
    serial = integer()
    mark = integer()  # A plan has been met in the present pass if it has this one.
    beliefs = link("Estimate")  # The newest, like `plans`.
    belief_count = integer()
    plans = link("Plan")
    plan_words = integer()
    followed = link("List")  # The plans that the next new one rests on.
    stale = link("List")  # Scratch, like `one`.
    one = inline_array("Estimate", 1)
    first_width = integer()
    pruning_slack = integer()
    cycles = integer()  # Roughly, since the last `report`.
    cycles_between_reports = integer()

    report = callback()
    """Count the work, and raise an error if the solve is to end."""
    renew = callback("Group")
    """Give it the present initial bounds."""
    expand = callback("Estimate", int, int, returns="Edge")
    """Given an action and a width."""
    bound_actions = callback("Node")
    """Bring its `uppers` down to the initial bounds."""
    raise_lower = callback(int, int)
    """Try the vectors not yet seen, at a number of beliefs whose array is at an address."""
    cut_upper = callback(int, int)
    """The same for points; and for the initial bounds, where a belief's `version` is old."""
    back_up = callback("Edge")
    """Add a plan that takes the edge, and does at least as well at its source as following the plan
    of each belief. Those are in `followed`, to which it adds any others that it uses."""
    find_stand_in = callback("Plan", int, returns="Plan")
    """One after a serial number that is at least as good in every state, if it finds any."""
    add_point = callback("Estimate")
    drop_vectors = callback("Group")
    """Those that are no longer active."""
    drop_points = callback("Group")
    """Those whose beliefs have another `point`."""
    forget = callback("Plan")


def code_of(steps: int | None) -> int:
    """Steps to go, as a group holds them."""
    return FOR_EVER if steps is None else steps


def steps_of(code: int) -> int | None:
    return None if code == FOR_EVER else code


@kernel
def new_estimate(graph: Graph, group: Group, size: int) -> Estimate:
    """`size` is the bytes of the struct that extends it."""
    belief = Estimate(zeroed(graph.pool, size))
    belief.group, belief.lower, belief.upper = group, -np.inf, np.inf
    belief.earlier, graph.beliefs = graph.beliefs, belief
    graph.belief_count += 1
    return belief


@kernel
def new_edge(graph: Graph, room: int) -> Edge:
    place = zeroed(graph.pool, size_of(Edge) + 16 * room)
    edge = Edge(place)
    edge.beliefs, edge.chances = place + size_of(Edge), place + size_of(Edge) + 8 * room
    return edge


@inline
def begin_plan(graph: Graph) -> None:
    graph.followed.count = 0
    graph.mark += 1


@inline
def follow(graph: Graph, plan: Plan) -> None:
    if plan.mark != graph.mark:
        plan.mark = graph.mark
        push(graph.pool, graph.followed, plan)


@kernel
def new_plan(graph: Graph, group: Group, action: int, values: int, size: int, blind: int) -> Plan:
    """Unless it is blind, it rests on those in `followed`."""
    plan, count = Plan(zeroed(graph.pool, size_of(Plan))), 0 if blind else graph.followed.count
    plan.group, plan.action, plan.values, plan.size = group, action, values, size
    plan.follows, plan.follow_count = allocate(graph.pool, 8 * count), count
    for index in range(count):
        plan.follows[index] = graph.followed.items[index]
    plan.blind, plan.is_pinned, plan.is_active = blind, blind > 0, True
    plan.earlier, graph.plans = graph.plans, plan
    plan.next_active, group.active = group.active, plan
    graph.plan_words += size
    graph.serial += 1
    group.last_vector = plan.serial = plan.rivals_seen = graph.serial
    group.vector_count += 1
    return plan
