"""Which array form suits a POMDP's step, and what it would cost, in units of `Manager.work`."""

import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from ddplan.add import resources
from ddplan.model.arrays import sparse
from ddplan.model.arrays.beliefs.chain import BATCH
from ddplan.model.arrays.beliefs.closure import ListedBlocks
from ddplan.model.arrays.beliefs.factored_step import FactoredStep
from ddplan.model.arrays.beliefs.factors import size
from ddplan.model.arrays.beliefs.passages import Passages
from ddplan.model.arrays.beliefs.space import ArrayBeliefSpace
from ddplan.model.arrays.beliefs.sparse_step import SparseStep
from ddplan.model.arrays.beliefs.start import Start
from ddplan.model.arrays.beliefs.variable_blocks import VariableBlocks
from ddplan.model.arrays.lowering import MAX_STATES, cheapest_lowering
from ddplan.model.arrays.operator import Crew
from ddplan.model.arrays.rows import RowLister
from ddplan.model.arrays.states import StateList, count_states
from ddplan.model.diagrams.rewards import Rewards
from ddplan.model.diagrams.step import Steps, worth_constraining
from ddplan.model.model import Model
from ddplan.model.reduction import Reduced
from ddplan.model.reduction.observed import Known, known_variables

MAX_SIGHTS = 1 << 24
"""Joint values of the observations."""
_MOST_AXES = 32
_LARGEST_TABLE = 1 << 24
_LARGEST_ARRAY = 1 << 28
_MOST_PASSAGES = 1 << 10
"""From one block, under one action."""
_EXPANSIONS = 20_000
"""A guess at how many a search makes, against which to weigh the work of building."""
_WORK_OF_AN_ENTRY = 0.08
_LEAST_FACTORED_WORK = 1200
_SAMPLED_ACTIONS = 4
_MOST_STAGES = 1000
_ARRAYS_OF_A_STAGE = 5
"""For each action, the initial bounds hold about this many numbers by state."""
_DESCRIBED_WORK = 1e8


class Lowering(NamedTuple):
    kind: str
    """"sparse" or "factored"."""
    state_count: int
    building: float
    expansion: float
    """Of one belief under one action, if it fills its block."""
    build: Callable[[Crew], ArrayBeliefSpace]

    @property
    def work(self) -> float:
        return self.building + _EXPANSIONS * self.expansion


def cheapest_belief_lowering(reduced: Reduced) -> Lowering | None:
    """None if no arrays would fit in memory."""
    if not _fits(reduced.model, count_states(reduced.model, reduced.reachable)):
        return None
    known = known_variables(reduced)
    by_rows = sparse_lowering(reduced, known)
    if by_rows and by_rows.work <= _EXPANSIONS * _LEAST_FACTORED_WORK:
        return by_rows
    found = [lowering for lowering in (by_rows, factored_lowering(reduced, known)) if lowering]
    return min(found, key=lambda lowering: lowering.work, default=None)


def count_blocks(reduced: Reduced) -> tuple[int, int] | None:
    """How many disjoint blocks the sparse step finds, and the size of the largest. None if that
    step is not the one for the model, or would be slow to make."""
    model = reduced.model.with_settings(reduced.model.discount or 0.5, 1)
    lowering = cheapest_belief_lowering(dataclasses.replace(reduced, model=model))
    if not lowering or lowering.kind != "sparse" or lowering.building > _DESCRIBED_WORK:
        return None
    blocks = lowering.build(Crew(1)).blocks
    assert isinstance(blocks, ListedBlocks)
    return len(blocks.disjoint_sizes), int(blocks.disjoint_sizes.max())


def sparse_lowering(reduced: Reduced, known: Known) -> Lowering | None:
    model, reachable = reduced.model, reduced.reachable
    if size(model.observations) > MAX_SIGHTS:
        return None
    states = StateList(model, reachable)
    shared, own = Rewards(Steps(model, worth_constraining(model, reachable))).split()
    lister = RowLister(model, states, own, sights=model.observations)
    if not _fits(model, states.count, 20 * lister.options + 52 * lister.entries):
        return None

    def build(crew: Crew) -> ArrayBeliefSpace:
        rows, start = lister.build(), Start(model, states)
        operator = sparse.SparseOperator(model, states, rows, states.array(shared), crew)
        finds_blocks = "observed" not in reduced.skipped
        step = SparseStep(model.manager, rows, start.shown, start.supports, finds_blocks)
        return ArrayBeliefSpace(model, operator, step, start, crew)

    block = min(states.count, model.state_count // size(known.after_a_step))
    expansion = _WORK_OF_AN_ENTRY * block * (1 + lister.entries / lister.options)
    return Lowering("sparse", states.count, 2 * lister.estimated_work, expansion, build)


def factored_lowering(reduced: Reduced, known: Known) -> Lowering | None:
    """It lists every assignment, reachable or not."""
    model = reduced.model
    tables = {table for action in model.actions for table in action.tables.values()}
    if (
        not _fits(model, model.state_count)
        or size(model.observations) > MAX_SIGHTS
        or len(model.states) > _MOST_AXES
        or any(size(table.support) > _LARGEST_TABLE for table in tables)
    ):
        return None
    states = StateList(model)
    blocks = VariableBlocks(states, known)
    passages = Passages(model, blocks)
    expansion = _expansion_work(model, passages)
    # The initial bounds take as many backups as a long horizon does.
    iterated = dataclasses.replace(model, horizon=_MOST_STAGES)
    if expansion == math.inf or not (as_mdp := cheapest_lowering(iterated, None)):
        return None

    def build(crew: Crew) -> ArrayBeliefSpace:
        start = Start(model, states)
        blocks.place_first(start.supports)
        step = FactoredStep(model, blocks, passages)
        return ArrayBeliefSpace(model, as_mdp.build(crew), step, start, crew)

    return Lowering("factored", states.count, as_mdp.building, expansion, build)


def _expansion_work(model: Model, passages: Passages) -> float:
    """The mean over a few actions, from one block."""
    count, works = len(model.actions), []
    for action in range(0, count, -(-count // _SAMPLED_ACTIONS)):
        ways = list(itertools.islice(passages.leaving(0, action), _MOST_PASSAGES + 1))
        is_wide = size(ways[0].sights) > 2 * BATCH.size
        wanted = ["chances", "picked", "picked", "prediction"] if is_wide else ["joint"]
        routes = [passages.route(ways[0], query) for query in wanted]
        if len(ways) > _MOST_PASSAGES or max(route.peak for route in routes) > _LARGEST_ARRAY:
            return math.inf
        works.append(len(ways) * (_LEAST_FACTORED_WORK + sum(route.work for route in routes)))
    return sum(works) / len(works)


def _fits(model: Model, states: int, more_bytes: float = 0) -> bool:
    if states > MAX_STATES:
        return False
    stages = min(model.horizon or 1, _MOST_STAGES)
    needed = 8 * _ARRAYS_OF_A_STAGE * stages * len(model.actions) * states + more_bytes
    return needed < 2**24 or resources.memory_allows(int(min(needed, 2**62)))
