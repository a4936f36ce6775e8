"""Making a strategy, and following one through a call."""

import dataclasses
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ddplan.domains.dialogue.slot_filling import models, rules
from ddplan.domains.dialogue.slot_filling.fitted import Fitted
from ddplan.domains.dialogue.slot_filling.models import BELIEVED
from ddplan.domains.dialogue.slot_filling.rules import Situation
from ddplan.model import Model, ModelError
from ddplan.planning import solve
from ddplan.policy import Belief, MdpPolicy, PomdpPolicy, Result

Planner = Literal["mdp", "pomdp"]
PLANNERS: tuple[Planner, ...] = "mdp", "pomdp"
BELLMAN_ERROR = 0.02
TRIALS = 50
Strategy = MdpPolicy | PomdpPolicy | Callable[["Call"], str | Mapping[str, float]]
"""A solver's policy; or a function that gives an action, or the values of some actions."""


def model_for(fitted: Fitted, planner: str) -> Model:
    if planner not in PLANNERS:
        raise ModelError(f"the planner is 'mdp' or 'pomdp', not {planner!r}")
    return models.mdp(fitted) if planner == "mdp" else models.pomdp(fitted)


def plan(fitted: Fitted, planner: str, trials: int = TRIALS, **options: Any) -> Result:
    """`options` go to `solve`. An MDP is solved for all states, as other users may lead there."""
    target: dict[str, Any] = {"trials": trials, "time_limit": math.inf}
    if planner == "mdp":
        target = {"bellman_error": BELLMAN_ERROR, "all_states": True}
    return solve(model_for(fitted, planner), **target | options)


@dataclass(frozen=True)
class Call:
    """A dialogue so far, as a strategy knows it. `after` gives the next."""

    strategy: Strategy
    slots: tuple[str, ...]
    situation: Situation
    """With what was heard taken as true."""
    belief: Belief | None
    turns: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each action, with the responses that were heard."""
    surprises: int = 0
    """The turns whose responses a POMDP strategy's model calls impossible, and so ignored."""

    @classmethod
    def first(cls, strategy: Strategy, slots: Sequence[str]) -> "Call":
        belief = strategy.start() if isinstance(strategy, PomdpPolicy) else None
        return cls(strategy, tuple(slots), Situation.first(slots), belief)

    @property
    def progress(self) -> dict[str, str]:
        return dict(zip(self.slots, self.situation.progress, strict=True))

    def beliefs(self) -> dict[str, dict[Hashable, float]]:
        """The probability of each progress, by slot."""
        if self.belief:
            return {slot: self.belief.marginal(f"progress.{slot}") for slot in self.slots}
        return {s: {p: float(p == own) for p in rules.PROGRESS} for s, own in self.progress.items()}

    def after(self, action: str, heard: Sequence[str]) -> "Call":
        belief, is_possible = self.belief, True
        if belief:
            seen = {f"heard.{slot}": own for slot, own in zip(self.slots, heard, strict=True)}
            belief, is_possible = belief.tracker.recover(
                belief, belief.model.action_index(action), seen
            )
        return dataclasses.replace(
            self,
            situation=self.situation.after(action, heard, self.slots),
            belief=belief,
            turns=(*self.turns, (action, tuple(heard))),
            surprises=self.surprises + (not is_possible),
        )

    def action(self) -> str:
        if isinstance(self.strategy, MdpPolicy | PomdpPolicy):
            return self.strategy.action(self._known(self.strategy.model))
        return self.decide()[0]

    def decide(self) -> tuple[str, Mapping[str, float]]:
        """The action, and the values of the actions. One that has none is worth −inf."""
        if isinstance(self.strategy, MdpPolicy | PomdpPolicy):
            decision = self.strategy.decide(self._known(self.strategy.model))
            return decision.action, decision.values
        answer = self.strategy(self)
        values = {answer: 0.0} if isinstance(answer, str) else answer
        if not isinstance(values, Mapping) or not values:
            raise ModelError(f"a strategy gives an action, or a dict of values; not {answer!r}")
        return max(values, key=values.__getitem__), values

    def _known(self, model: Model) -> Any:
        if self.belief:
            return self.belief
        now = self.situation
        stage = {None: models.FIRST, rules.HANGUP: models.OVER}.get(now.previous, models.GOING)
        state: dict[str, Hashable] = {"stage": stage, "previous": now.previous or rules.HANGUP}
        for slot, progress, provided in zip(self.slots, now.progress, now.provided, strict=True):
            state |= {f"{BELIEVED}progress.{slot}": progress, f"{BELIEVED}goal.{slot}": provided}
        return {x.name: state.get(x.name, x.values[0]) for x in model.states}


def runnable(strategy: Strategy, slots: Sequence[str]) -> Any:
    """As `simulate` takes it."""
    if isinstance(strategy, MdpPolicy | PomdpPolicy | type):
        return strategy

    class ByHand:
        def __init__(self) -> None:
            self._call = Call.first(strategy, slots)

        def act(self) -> str:
            self._action = self._call.action()
            return self._action

        def observe(self, seen: Mapping[str, str]) -> None:
            self._call = self._call.after(self._action, [seen[f"heard.{slot}"] for slot in slots])

    return ByHand


def slots_of(model: Model) -> tuple[str, ...]:
    """Empty, unless the model is one of slot filling."""
    names = (x.name.removeprefix(BELIEVED).partition(".") for x in model.states)
    slots = dict.fromkeys(slot for kind, _, slot in names if kind == "progress")
    return tuple(slots) if model.name.startswith(f"{models.NAME} (") else ()
