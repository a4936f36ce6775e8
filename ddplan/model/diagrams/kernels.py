"""The inner loops of belief search on diagrams.

A *signature* is a pair of words: the bits that are clear, and those that are set, throughout a
belief's support, among the first 64. One support can lie inside another only if its signature has
all of the other's, so most vectors and points are passed over without a walk.
"""

from typing import Annotated, Any

import numba
import numpy as np
from numpy.typing import NDArray

from ddplan.add.kernels.jit import Floats, IntegerRows, Integers, inline, kernel, records
from ddplan.add.kernels.nodes import leaf
from ddplan.add.kernels.pointwise import ADD, DIVIDE, MULTIPLY, UNEQUAL, apply, blend
from ddplan.add.kernels.reduction import dot, eliminate, least
from ddplan.add.kernels.structs import integer, reader, size_of, word
from ddplan.add.kernels.tables import LEAF, NONE, ZERO, Tables, begin_operation
from ddplan.model.belief_graph.records import (
    Edge,
    Estimate,
    Graph,
    Group,
    Plan,
    new_edge,
    new_estimate,
)

ENTRY = np.dtype(
    [
        ("node", "i8"),  # NONE for a belief that has been dropped to save memory.
        ("clear", "i8"),
        ("set", "i8"),
        ("serial", "i8"),  # Of a belief: when it was last walked.
        ("owner", "i8"),  # The address of a vector's plan, or of a point's estimate.
        ("value", "f8"),  # Of a point.
        ("gain", "f8"),  # How far a point lies under the corners; NaN until it is computed.
    ]
)
"""A belief, a vector with the signature of its mask, or a point."""
Entries = Annotated[NDArray[Any], records(ENTRY)]
_CLEAR, _SET = 0, 1
Flags = Annotated[NDArray[np.bool_], numba.boolean[::1]]
_beliefs_at = reader("NumberedBelief")
TOO_THIN = "a belief is spread over more states than floating point can give a probability to"


class NumberedBelief(Estimate):
    number = integer()  # In the `BeliefTable`, which the stages share.


class DroppedBeliefError(Exception):
    """The caller must compute a belief again, and repeat the call."""


@inline
def _diagram_of(store: Tables, belief: np.record) -> int:
    if belief.node == NONE:
        raise DroppedBeliefError
    belief.serial = store.work
    return int(belief.node)


@inline
def _expectation(store: Tables, belief: int, f: int, scope: int) -> float:
    begin_operation(store)
    value = dot(store, belief, f, scope)
    if not np.isfinite(value):  # A partial sum over some 2^1000 states overflowed.
        raise FloatingPointError(TOO_THIN)
    return value


@kernel
def sign(
    store: Tables, outside: int, ranks: Integers, scratch: IntegerRows, entries: Entries, at: int
) -> None:
    """Fill in the signature of an entry whose nodes `list_nodes` has just listed."""
    for position in range(len(scratch)):
        node = store.nodes[store.visited[position]]
        node.mark = position
        if node.level == LEAF:
            everything = -1 if store.visited[position] == outside else 0  # True of an empty set.
            scratch[position, _CLEAR] = scratch[position, _SET] = everything
            continue
        bit = 1 << (ranks[node.level] - 1) if ranks[node.level] <= 64 else 0
        low, high = store.nodes[node.low].mark, store.nodes[node.high].mark
        scratch[position, _CLEAR] = (scratch[low, _CLEAR] | bit) & scratch[high, _CLEAR]
        scratch[position, _SET] = scratch[low, _SET] & (scratch[high, _SET] | bit)
    for position in range(len(scratch)):
        store.nodes[store.visited[position]].mark = 0
    entries[at].clear, entries[at].set = scratch[-1, _CLEAR], scratch[-1, _SET]


@inline
def _may_lie_within(inner: np.record, outer: np.record) -> bool:
    return bool((outer.clear & ~inner.clear) | (outer.set & ~inner.set) == 0)


@kernel
def condition(
    store: Tables,
    belief: int,
    likelihoods: Integers,
    whole: int,
    dropped: int,
    chances: Floats,
    posteriors: Integers,
) -> None:
    """Bayes' rule for each value of one observation. `whole` is the belief's scope, and `dropped`
    the part of it that the posteriors lose."""
    for value in range(len(likelihoods)):
        chance = _expectation(store, belief, likelihoods[value], whole)
        chances[value], posteriors[value] = chance, ZERO
        if chance > 1e-300:  # Its inverse must be finite.
            scaled = apply(store, MULTIPLY, likelihoods[value], leaf(store, 1 / chance))
            posteriors[value] = eliminate(store, ADD, belief, scaled, dropped)


@kernel
def choose(store: Tables, labels: Integers, options: Integers, otherwise: float) -> int:
    """Each option where its label is not zero. The labels do not overlap."""
    chosen = leaf(store, otherwise)
    for position in range(len(labels)):
        begin_operation(store)
        region = apply(store, UNEQUAL, labels[position], ZERO)
        chosen = blend(store, region, options[position], chosen)
    return chosen


@kernel
def dots(store: Tables, f: int, others: Integers, scope: int, results: Floats) -> None:
    for position in range(len(others)):
        results[position] = _expectation(store, f, others[position], scope)


@kernel
def values_at(
    store: Tables, scope: int, beliefs: Entries, vectors: Entries, values: Floats
) -> None:
    """The value at the one belief of each vector whose mask may meet its support."""
    belief = beliefs[0]
    for position in range(len(vectors)):
        vector = vectors[position]
        if (vector.clear & belief.set) | (vector.set & belief.clear) == 0:
            values[position] = _expectation(store, belief.node, vector.node, scope)


@kernel
def edge_to(
    graph: Graph, group: Group, numbers: Integers, known: Integers, chances: Floats, lumps: int
) -> Edge:
    """`known` has the address of each belief's estimate, and is filled in where it has 0."""
    edge = new_edge(graph, len(numbers))
    edge.count, edge.lumps = len(numbers), lumps
    for branch in range(edge.count):
        if not known[branch]:
            belief = NumberedBelief(new_estimate(graph, group, size_of(NumberedBelief)))
            belief.number, belief.is_lump = numbers[branch], branch >= edge.count - lumps
            known[branch] = word(belief)
        edge.beliefs[branch], edge.chances[branch] = known[branch], chances[branch]
    return edge


@kernel
def group_of(address: int) -> int:
    """Of the first of the beliefs whose array is there."""
    return word(_beliefs_at(address)[0].group)


@kernel
def list_plans(edge: Edge, plans: Integers) -> None:
    for branch in range(edge.count):
        plans[branch] = word(edge.beliefs[branch].plan)


@inline
def _is_current(point: np.record) -> bool:
    return bool(Estimate(point.owner).point == point.serial)


@kernel
def find_wanted(entries: Entries, are_points: bool, flags: Flags) -> None:
    for index in range(len(entries)):
        entry = entries[index]
        flags[index] = _is_current(entry) if are_points else Plan(entry.owner).is_active != 0


@inline
def _first_unseen(entries: Entries, seen: int) -> int:
    position = len(entries)
    while position > 0 and entries[position - 1].serial > seen:
        position -= 1
    return position


@kernel
def raise_lower(
    store: Tables, scope: int, beliefs: Entries, vectors: Entries, address: int, count: int
) -> None:
    for position in range(count):
        estimate = _beliefs_at(address)[position]
        belief = beliefs[estimate.number]
        for index in range(_first_unseen(vectors, estimate.vectors_seen), len(vectors)):
            vector = vectors[index]
            if _may_lie_within(belief, vector):
                value = _expectation(store, _diagram_of(store, belief), vector.node, scope)
                if value >= estimate.lower:
                    estimate.lower, estimate.plan = value, vector.owner
            estimate.vectors_seen = vector.serial


@kernel
def cut_upper(
    store: Tables,
    scope: int,
    beliefs: Entries,
    points: Entries,
    action_bounds: Integers,
    corners: int,
    address: int,
    count: int,
) -> None:
    """Sawtooth: a belief that contains a share of a point gains that share of the point's gain."""
    for position in range(count):
        estimate = _beliefs_at(address)[position]
        belief = beliefs[estimate.number]
        if estimate.version != estimate.group.version:
            estimate.corner = _expectation(store, _diagram_of(store, belief), corners, scope)
            # Only what is linear bounds the mean of several beliefs' values.
            best = estimate.corner if estimate.is_lump else -np.inf
            for bound in action_bounds[: 0 if estimate.is_lump else len(action_bounds)]:
                best = max(best, _expectation(store, belief.node, bound, scope))
            if best < estimate.upper:
                estimate.upper, estimate.point = best, 0
            estimate.version = estimate.group.version
        first = len(points) if estimate.is_lump else _first_unseen(points, estimate.points_seen)
        # The newest points tend to be the lowest, and a low bound rejects the others sooner.
        for index in range(len(points) - 1, first - 1, -1):
            point = points[index]
            if point.serial == estimate.point or not _may_lie_within(point, belief):
                continue
            if not _is_current(point):
                continue
            begin_operation(store)
            if np.isnan(point.gain):
                point.gain = _expectation(store, point.node, corners, scope) - point.value
            to_beat = max(estimate.corner - estimate.upper, 0.0)
            if point.gain > to_beat:  # No share exceeds 1.
                needed = max(to_beat / point.gain, 1e-300)
                share = least(store, DIVIDE, _diagram_of(store, belief), point.node, needed)
                if share > needed:
                    estimate.upper, estimate.point = estimate.corner - share * point.gain, 0
        estimate.points_seen = estimate.group.last_point
