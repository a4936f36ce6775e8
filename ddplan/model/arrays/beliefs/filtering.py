"""Bayes' rule and look-ahead on arrays, for running a policy whose model has transient variables,
many observations or many successors of a state. Diagrams would hold every combination of those."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ddplan import add
from ddplan.add import Diagram, Variable
from ddplan.add.kernels.jit import Floats, Integers
from ddplan.model.arrays.beliefs.export import Listed, tabulate
from ddplan.model.arrays.beliefs.factored_step import FactoredStep, likeliest
from ddplan.model.arrays.beliefs.factors import size
from ddplan.model.arrays.beliefs.passages import Passages
from ddplan.model.arrays.beliefs.variable_blocks import VariableBlocks, number
from ddplan.model.arrays.states import StateList
from ddplan.model.diagrams.rewards import Rewards
from ddplan.model.diagrams.step import Steps
from ddplan.model.model import Model
from ddplan.model.reduction import Reduced, variables
from ddplan.model.reduction.observed import known_variables

_FEW_SIGHTS = 64
_MOST_SIGHTS = _MOST_STATES = _LARGEST_TABLE = 1 << 20
_LARGEST_BLOCK = 1 << 14
_MANY_SUCCESSORS = 1 << 9
_MOST_AXES = 32
_MOST_WAYS = 16
_LOOK_AHEAD_WIDTH = 16
_LEADING_ACTIONS = 8


@dataclasses.dataclass(frozen=True, eq=False)
class Weights:
    """A belief, by the states of its block."""

    block: int
    chances: Floats


class ArrayFilter(FactoredStep):
    def __init__(self, reduced: Reduced) -> None:
        self.model, self.transient = reduced.model, reduced.transient
        states = StateList(reduced.model)
        self._variables = states.variables
        blocks = VariableBlocks(states, known_variables(reduced))
        super().__init__(reduced.model, blocks, Passages(reduced.model, blocks))
        self._members = functools.cache(blocks.members)

    @classmethod
    def if_better(cls, model: Model) -> "ArrayFilter | None":
        hidden = tuple(x for x in variables.transient(model) if x not in model.observed)
        is_dense = model.state_count <= _MOST_STATES and _spreads_widely(model)
        if not (hidden or is_dense) and model.observation_count <= _FEW_SIGHTS:
            return None
        smaller = variables.summed_within_step(model, hidden)
        tables = {table for action in model.actions for table in action.tables.values()}
        if (
            smaller.state_count > _MOST_STATES
            or len(smaller.states) > _MOST_AXES
            or model.observation_count > _MOST_SIGHTS
            or any(size(table.support) > _LARGEST_TABLE for table in tables)
        ):
            return None
        made = cls(Reduced(smaller, (), hidden, None, False, frozenset()))
        ways = (made._passages.leaving(0, action) for action in range(len(model.actions)))
        is_narrow = all(
            len([*itertools.islice(each, _MOST_WAYS + 1)]) <= _MOST_WAYS for each in ways
        )
        return made if is_narrow and (is_dense or made.blocks.largest <= _LARGEST_BLOCK) else None

    def listed(self, functions: Sequence[Diagram | Listed]) -> Callable[[int], Floats]:
        """Functions of the state, as a column each, by block."""
        anywhere = {x: x.values[0] for x in self.transient}
        fixing = add.Substitution(self.model.manager, fix=anywhere)
        whole = tabulate(
            functions, lambda f: fixing(f).to_numpy(self._variables).ravel(), size(self._variables)
        )
        return functools.cache(lambda block: np.ascontiguousarray(whole[:, self._members(block)].T))

    def first(self, start: Diagram) -> Weights:
        chances = start.sum(self.transient).to_numpy(self._variables).ravel()
        self.blocks.place_first([np.flatnonzero(chances)])
        [block] = self.blocks.first_blocks
        return Weights(block, chances[self._members(block)])

    def diagram(self, belief: Weights) -> Diagram:
        """With any one value for each transient variable."""
        free = self.blocks.free(belief.block)
        codes = dict.fromkeys(self.transient, 0) | dict(self.blocks.fixed(belief.block))
        chances = self.model.manager.from_numpy(
            belief.chances.reshape([x.size for x in free]), free
        )
        return add.product([chances, *(x.indicator(x.values[code]) for x, code in codes.items())])

    def marginal(self, belief: Weights, x: Variable) -> Floats:
        free, fixed = self.blocks.free(belief.block), self.blocks.fixed(belief.block)
        if x in fixed:
            return 1.0 * (np.arange(x.size) == fixed[x])
        others = tuple(axis for axis, y in enumerate(free) if y is not x)
        return belief.chances.reshape([y.size for y in free]).sum(others)

    def update(
        self, block: int, action: int, chances: Floats, seen: Mapping[Any, Integers]
    ) -> tuple[Integers, Floats, NDArray[np.bool_]]:
        """For a row of beliefs in one block: the next blocks, the beliefs, and whether what each
        saw was possible. If not, its observations are ignored, and its observed variables kept."""
        count, ways = len(chances), self._ways(block, action)
        blocks = np.zeros(count, np.int64)
        after = np.zeros((count, self._sizes(ways[0].passage.block)))
        for way in ways:
            fixed, fits = self.blocks.fixed(way.passage.block), np.ones(count, bool)
            for x in self.model.observed:
                fits &= seen[x] == fixed[x]
            for [observation], likelihoods in way.passage.blind:
                fits &= likelihoods[seen[observation]] > 0
            rows = np.flatnonzero(fits)
            for part in (rows[cut] for cut in self._batches(way, "filter", len(rows))):
                codes = {o: seen[o][part] for o in way.passage.sights}
                weights = self._run(way, "filter", chances[part], codes=codes).reshape(
                    len(part), -1
                )
                after[part] += weights
                blocks[part[weights.any(1)]] = way.passage.block
        is_possible = after.sum(1) > 0
        for row in np.flatnonzero(~is_possible).tolist():
            predictions = [self._run(way, "prediction", chances[row]) for way in ways]
            best = int(np.argmax([prediction.sum() for prediction in predictions]))
            shown = {x: int(seen[x][row]) for x in self.model.observed}
            fixed = dict(self.blocks.fixed(ways[best].passage.block)) | shown
            blocks[row], after[row] = number(fixed, self.blocks.known), predictions[best]
        return blocks, after / after.sum(1, keepdims=True), is_possible

    def action_values(self, belief: Weights, vectors: Callable[[int], Floats]) -> list[float]:
        """Lower bounds. Each of the likeliest observations is followed by its best vector, and the
        rest by one together. Under the leading actions, each of those gets the best of the same."""
        assert self.model.discount is not None
        values = belief.chances @ self._rewards(belief.block)
        lumped: dict[int, list[tuple[Any, Floats, float]]] = {}
        for action in range(len(values)):
            for way in self._ways(belief.block, action):
                chances = self._run(way, "chances", belief.chances)
                [chosen] = likeliest([chances], _LOOK_AHEAD_WIDTH)
                after = self._picked(way, belief.chances, chosen)
                if has_rest := len(chosen) < np.count_nonzero(chances):
                    rest = self._run(way, "prediction", belief.chances) - after.sum(0)
                    after = np.vstack([after, rest.ravel()])
                table = vectors(way.passage.block)
                scores = after @ table
                values[action] += self.model.discount * (future := float(scores.max(1).sum()))
                if has_rest:
                    options = table.T[np.unique(scores.argmax(1))]
                    lumped.setdefault(action, []).append((way, options, future))
        for action in np.argsort(-values, kind="stable")[:_LEADING_ACTIONS].tolist():
            for way, options, future in lumped.get(action, ()):
                scores = self._run(way, "scores", belief.chances, options).reshape(len(options), -1)
                values[action] += self.model.discount * (scores.max(0).sum() - future)
        return values.tolist()

    @functools.cached_property
    def _rewards(self) -> Callable[[int], Floats]:
        shared, own = Rewards(Steps(self.model)).split()
        return self.listed([shared + f for f in own])


def _spreads_widely(model: Model) -> bool:
    """Whether some action may lead from one state to many."""
    outcomes = functools.cache(lambda table, y: add.where(table, 1, 0).sum(y).max())
    hidden = [x.next for x in model.states if x not in model.observed]
    return any(
        math.prod(outcomes(action.tables[y], y) for y in hidden if y in action.tables)
        >= _MANY_SUCCESSORS
        for action in model.actions
    )
