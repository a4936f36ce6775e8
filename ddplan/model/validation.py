"""The checks that make a set of diagrams a model. Each names the place that is at fault."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence

import networkx as nx

from ddplan import add
from ddplan.add import Diagram, Manager, Variable
from ddplan.model.errors import ModelError
from ddplan.model.tables import describe

SUM_TOLERANCE = 1e-4
"""A distribution this close to summing to 1 is rescaled. One further off is an error."""
MAX_REWARD = 1e100
_SUM_SLACK = SUM_TOLERANCE * (1 + 1e-9)  # So that 0.9999 passes, whichever way it was rounded.


class PlacedError(ModelError):
    """A table or a reward is wrong at `place`, from which a reader can tell the entry at fault."""

    def __init__(
        self, message: str, subject: tuple[str, ...] = (), place: Mapping[str, Hashable] = {}
    ) -> None:
        super().__init__(message, subject)
        self.place = dict(place)


def checked_distribution(table: Diagram, outcome: Variable, normalise: bool) -> Diagram:
    """`table`, with each row summing to 1. With `normalise`, a row may have any positive sum."""
    check_weights(table)
    sums = table.sum(outcome)
    least, greatest = sums.min(), sums.max()
    if normalise and least == 0:
        place = (-sums).argmax()
        raise PlacedError(f"sums to 0{describe(place)}, so it cannot be normalised", (), place)
    if not normalise and max(1 - least, greatest - 1) > _SUM_SLACK:
        place = abs(sums - 1).argmax()
        raise PlacedError(f"sums to {sums.evaluate(place):.8g}, not 1{describe(place)}", (), place)
    return table / sums


def check_reward(values: Diagram) -> None:
    if not (values.min() >= -MAX_REWARD and values.max() <= MAX_REWARD):
        place = abs(values).argmax()
        size = abs(values.evaluate(place))
        message = f"has the size {size:g}{describe(place)}; the limit is {MAX_REWARD:g}"
        raise PlacedError(message, (), place)


def check_reads(support: Iterable[Variable], allowed: Collection[Variable], what: str) -> None:
    for variable in support:
        if variable not in allowed:
            raise ValueError(f"reads {variable.name!r}, but may read only {what}")


def in_step_order(reads: Mapping[Variable, Sequence[Variable]]) -> list[Variable]:
    """The outcomes of a step, each after those that its table reads."""
    edges = [(p, x) for x, parents in reads.items() for p in parents if p in reads and p is not x]
    if not edges:
        return list(reads)
    graph = nx.DiGraph()
    graph.add_nodes_from(reads)
    graph.add_edges_from(edges)
    try:
        return list(nx.topological_sort(graph))
    except nx.NetworkXUnfeasible:
        cycle = [parent.name for parent, _ in nx.find_cycle(graph)]
        raise ValueError(" -> ".join([*cycle, cycle[0]])) from None


def checked_start(
    manager: Manager, states: Sequence[Variable], factors: Sequence[Diagram], normalise: bool
) -> dict[tuple[Variable, ...], Diagram]:
    """The product of `factors`, as distributions of independent groups of variables.

    A variable that no factor reads is uniform.
    """
    groups = nx.utils.UnionFind(states)
    known = set(states)
    supports = [factor.support for factor in factors]
    for factor, support in zip(factors, supports, strict=True):
        check_weights(factor)
        check_reads(support, known, "state variables")
        groups.union(*support)
    members: dict[Variable, list[Variable]] = {}
    for variable in states:
        members.setdefault(groups[variable], []).append(variable)
    weights: dict[Variable | None, list[Diagram]] = {}
    for factor, support in zip(factors, supports, strict=True):
        weights.setdefault(groups[support[0]] if support else None, []).append(factor)

    start = {}
    log_total = sum(_log_sum(float(constant)) for constant in weights.get(None, []))
    for group, variables in members.items():
        joint = add.product(weights.get(group, [manager.constant(1)]))
        mass = joint.dot(1, variables)
        log_total += _log_sum(mass) if group in weights else 0
        start[tuple(variables)] = joint / mass
    if not normalise:
        _check_total(log_total, math.prod(group.size for group in members if group not in weights))
    return start


def _check_total(log_total: float, unread_states: int) -> None:
    """The factors may have been uniform over an unread variable, or have left it out."""
    counts = [unread_states]
    if -20 < log_total < 0.1 and unread_states % (some := round(math.exp(-log_total))) == 0:
        counts.append(some)
    total = math.exp(min(min((log_total + math.log(n) for n in counts), key=abs), 700))
    if abs(total - 1) > _SUM_SLACK:
        raise ValueError(f"sums to {total:.8g}, not 1")


def _log_sum(mass: float) -> float:
    if not 0 < mass < math.inf:
        raise ValueError(f"sums to {mass:g}, not 1")
    return math.log(mass)


def check_weights(table: Diagram) -> None:
    if not table.min() >= 0:
        place = (-table).argmax()
    elif table.max() == math.inf:
        place = table.argmax()
    else:
        return
    raise PlacedError(f"has the probability {table.evaluate(place):g}{describe(place)}", (), place)
