"""What the agent of a POMDP believes."""

import functools
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ddplan.add import Diagram, Variable
from ddplan.model import ImpossibleObservationError, Model
from ddplan.model.arrays.beliefs.filtering import ArrayFilter, Weights
from ddplan.model.diagrams.filtering import Filter
from ddplan.model.diagrams.step import Steps
from ddplan.model.model import Seen
from ddplan.policy.locking import exclusive

_REMEMBERED_NODES = 1 << 19
_NODES_OF_AN_ENTRY = 16
_Origin = tuple[Weights | None, int | None, Mapping[Variable, Hashable]]


@dataclass(frozen=True, repr=False)
class Belief:
    """A distribution of the state. It never changes: `update` returns another."""

    tracker: "BeliefTracker"
    held: Diagram | Weights
    steps_taken: int
    origin: _Origin = field(default=(None, None, {}), compare=False)
    """Weights leave out the transient variables, which this gives back."""

    @functools.cached_property
    def diagram(self) -> Diagram:
        return self.held if isinstance(self.held, Diagram) else self.tracker.whole(*self.origin)

    @property
    def model(self) -> Model:
        return self.tracker.model

    def update(self, action: str, seen: Seen) -> "Belief":
        """The belief after an action, given the observations and the observed variables."""
        return self.tracker.update(self, action, seen)

    @exclusive
    def marginal(self, variable: Variable | str) -> dict[Hashable, float]:
        states = self.model.states
        kept = self.model.variable(variable, states)
        arrays = self.tracker.arrays
        if arrays and isinstance(self.held, Weights) and kept not in arrays.transient:
            chances = arrays.marginal(self.held, kept)
        else:
            chances = self.diagram.sum(x for x in states if x is not kept).to_numpy([kept])
        return dict(zip(kept.values, chances.tolist(), strict=True))

    def marginals(self) -> dict[str, dict[Hashable, float]]:
        return {x.name: self.marginal(x) for x in self.model.states}

    def __repr__(self) -> str:
        return f"<Belief of {self.model.name} after {self.steps_taken} steps>"


class BeliefTracker:
    """Exact Bayesian filtering for a model, with or without a policy.

    Recent updates are remembered, so one that comes round again costs a lookup.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        with model.manager.lock:
            self.filter = Filter(Steps(model))
        self._recent: dict[tuple[object, ...], tuple[Diagram, bool]] = {}
        self._recent_nodes = 0

    @functools.cached_property
    @exclusive
    def arrays(self) -> ArrayFilter | None:
        """Where there is one, it holds the beliefs in place of diagrams."""
        return self.model.manager.store.with_stack(lambda: ArrayFilter.if_better(self.model))

    @exclusive
    def whole(
        self, before: Weights | None, action: int | None, seen: Mapping[Variable, Hashable]
    ) -> Diagram:
        assert self.arrays
        earlier = None if before is None else self.arrays.diagram(before)
        return self.filter.posterior(earlier, action, seen)[0]

    def weights(self, belief: Belief) -> Weights | None:
        """Another tracker's would not fit this one's arrays."""
        return belief.held if belief.tracker is self and isinstance(belief.held, Weights) else None

    def start(self, seen: Seen = None) -> Belief:
        """The first belief, given the start values of any observed variables."""
        return self._checked(None, None, seen)

    def update(self, belief: Belief, action: str, seen: Seen) -> Belief:
        return self._checked(belief, self.model.action_index(action), seen)

    @exclusive
    def recover(self, belief: Belief | None, action: int | None, seen: Seen) -> tuple[Belief, bool]:
        """The next belief, even if what was seen is impossible; and whether it was possible.

        An impossible observation is ignored. An impossible value of an observed state variable is
        taken as true, and the belief in the other variables is kept.
        """
        values = self.model.checked_sight(seen, belief is None)
        if self.arrays and belief and action is not None and (held := self.weights(belief)):
            codes = {x: np.array([x.index(value)]) for x, value in values.items()}
            [block], [chances], [fits] = self.arrays.update(
                held.block, action, held.chances[None], codes
            )
            weights, origin = Weights(int(block), chances), (held, action, values)
            return Belief(self, weights, belief.steps_taken + 1, origin), bool(fits)
        before = None if belief is None else belief.diagram
        key = (before, action, *values.values())
        if key not in self._recent:
            if self._recent_nodes > _REMEMBERED_NODES:
                self._recent, self._recent_nodes = {}, 0
            self._recent[key] = self.filter.posterior(before, action, values)
            self._recent_nodes += self._recent[key][0].node_count + _NODES_OF_AN_ENTRY
        after, is_possible = self._recent[key]
        if self.arrays and belief is None:
            return Belief(self, self.arrays.first(after), 0, (None, None, values)), is_possible
        return Belief(self, after, 0 if belief is None else belief.steps_taken + 1), is_possible

    def _checked(self, belief: Belief | None, action: int | None, seen: Seen) -> Belief:
        after, is_possible = self.recover(belief, action, seen)
        if not is_possible:
            values = self.model.checked_sight(seen, belief is None)
            shown = ", ".join(f"{x.name} = {value}" for x, value in values.items())
            when = (
                "at the start" if action is None else f"after {self.model.actions[action].name!r}"
            )
            raise ImpossibleObservationError(f"{shown} cannot be seen {when}, given this belief")
        return after
