"""Which array operator suits a model, and what it would cost, in units of `Manager.work`."""

import decimal
import functools
import math
from collections.abc import Callable
from typing import NamedTuple

from ddplan.add import Diagram, resources
from ddplan.model.arrays import factored, sparse
from ddplan.model.arrays.elimination import Plan
from ddplan.model.arrays.operator import Crew, Operator
from ddplan.model.arrays.rows import RowLister
from ddplan.model.arrays.states import StateList, count_states
from ddplan.model.diagrams.rewards import Rewards
from ddplan.model.diagrams.step import Steps, worth_constraining
from ddplan.model.errors import ModelError
from ddplan.model.model import Model

MAX_STATES = 1 << 28
_MAX_PRODUCTS = 1 << 40
_BYTES_OF_A_STATE = 64
"""The iterates, their differences, the reward and the choices."""
_LONG_HORIZON = 1000
_DISCOUNTED_BACKUPS = 30
"""A guess, with the steps of policy evaluation between them counted in."""


class Lowering(NamedTuple):
    kind: str
    """"sparse" or "factored"."""
    state_count: int
    building: float
    backup: float
    build: Callable[[Crew], Operator]

    def work(self, model: Model) -> float:
        return self.building + expected_backups(model) * self.backup


def expected_backups(model: Model, done: int = 0) -> int:
    """Those still to come. A long horizon usually ends early."""
    if model.horizon is None:
        return _DISCOUNTED_BACKUPS
    return max(min(model.horizon - done, _LONG_HORIZON), 1)


def least_work(model: Model, reachable: Diagram | None) -> float:
    """A floor under `Lowering.work` that takes no planning."""
    listed = min(count_states(model, reachable), 2**100)
    by_rows = sparse.estimated_work(listed, 2 * listed, listed)
    return expected_backups(model) * min(by_rows, factored.least_work(model))


def too_large(model: Model, reachable: Diagram | None) -> ModelError:
    count = decimal.Decimal(count_states(model, reachable))
    return ModelError(
        f"{model.name} is too large for arrays: it has {count:.3g} states after reduction, and "
        "they would not fit in memory; use the representation 'auto' or 'diagram'"
    )


def cheapest_lowering(
    model: Model, reachable: Diagram | None, merges_actions: bool = False
) -> Lowering | None:
    """None if no arrays would fit in memory. If it `merges_actions`, the operator may lack
    `action_values`."""
    by_rows = _sparse(model, reachable, merges_actions)
    least = factored.least_work(model) * expected_backups(model)
    if by_rows and by_rows.work(model) <= least:
        return by_rows
    to_beat = by_rows.work(model) / expected_backups(model) if by_rows else math.inf
    found = [lowering for lowering in (by_rows, _factored(model, to_beat)) if lowering]
    return min(found, key=lambda lowering: lowering.work(model), default=None)


def _sparse(model: Model, reachable: Diagram | None, merges_actions: bool) -> Lowering | None:
    if not _fits(count_states(model, reachable), 0):
        return None
    states = StateList(model, reachable)
    shared, own = Rewards(Steps(model, worth_constraining(model, reachable))).split(offsets=True)
    lister = RowLister(model, states, own, merges_actions=merges_actions)
    entries = min(lister.entries, lister.options * states.count)  # Transient outcomes merge.
    if not _fits(states.count, 64 * states.count + 16 * lister.options + 12 * entries):
        return None

    def build(crew: Crew) -> Operator:
        return sparse.SparseOperator(model, states, lister.build(), states.array(shared), crew)

    backup = sparse.estimated_work(states.count, lister.options, entries)
    return Lowering("sparse", states.count, lister.estimated_work, backup, build)


def _factored(model: Model, to_beat: float) -> Lowering | None:
    if not _fits(model.state_count, 0):
        return None
    plan = Plan(model, to_beat / factored.WORK_OF_A_PRODUCT)
    if plan.products > _MAX_PRODUCTS or not _fits(model.state_count, 8 * math.isqrt(plan.peak)):
        return None
    build = functools.partial(factored.FactoredOperator, plan)
    return Lowering("factored", model.state_count, *factored.estimated_work(plan), build)


def _fits(states: int, more_bytes: float) -> bool:
    if states > MAX_STATES:
        return False
    size = _BYTES_OF_A_STATE * states + more_bytes
    return size < 2**24 or resources.memory_allows(int(min(size, 2**62)))
