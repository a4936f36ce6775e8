"""What the agent of a POMDP believes."""

from collections.abc import Hashable
from typing import NamedTuple

from ddplan.add import Diagram, Variable
from ddplan.model import ImpossibleObservationError, Model
from ddplan.model.diagrams.filtering import Filter
from ddplan.model.diagrams.step import Steps
from ddplan.model.model import Seen
from ddplan.policy.locking import exclusive

_REMEMBERED_NODES = 1 << 19
_NODES_OF_AN_ENTRY = 16


class Belief(NamedTuple):
    """A distribution of the state. It never changes: `update` returns another."""

    tracker: "BeliefTracker"
    diagram: Diagram
    steps_taken: int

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
        before = None if belief is None else belief.diagram
        key = (before, action, *values.values())
        if key not in self._recent:
            if self._recent_nodes > _REMEMBERED_NODES:
                self._recent, self._recent_nodes = {}, 0
            self._recent[key] = self.filter.posterior(before, action, values)
            self._recent_nodes += self._recent[key][0].node_count + _NODES_OF_AN_ENTRY
        after, is_possible = self._recent[key]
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
