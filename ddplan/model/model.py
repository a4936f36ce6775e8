"""A factored MDP or POMDP. `ModelBuilder` makes and checks one."""

import functools
import math
import numbers
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ddplan.add import Condition, Diagram, Manager, Variable
from ddplan.add.variable import suggestion
from ddplan.model.errors import ModelError

Objective = Literal["reward", "cost"]
Seen = Mapping[Any, Hashable] | Hashable
"""Values by variable or by its name; or just the value, where there is a single variable."""
MAX_HORIZON = 10**15


@dataclass(frozen=True, eq=False)
class Reward:
    """One term of a step's reward; a cost is a negative one. It may read the state, the next
    state and the observations."""

    name: str
    values: Diagram


@dataclass(frozen=True, eq=False)
class Action:
    name: str
    choices: Mapping[str, Hashable]
    """The value of each action variable."""
    tables: Mapping[Variable, Diagram] = field(repr=False)
    """The step P(next state, observations | state), as a factor for each outcome: `x.next`, or an
    observation variable. A table comes after those of the outcomes that it reads. A state variable
    with no table keeps its value."""
    rewards: tuple[Reward, ...] = field(repr=False)
    available: Condition | None = field(repr=False)
    """The states in which it may be taken; None for all."""

    def outcomes_behind(
        self, wanted: Container[Variable], current: Mapping[Variable, Variable]
    ) -> dict[Variable, Diagram]:
        """The tables of the `wanted` outcomes and of those that they read, still in order, and
        `without_kept`. `current` maps each primed variable to its state variable."""
        found: dict[Variable, Diagram] = {}
        read: set[Variable] = set()
        for outcome, table in reversed([*self.tables.items()]):
            if outcome in wanted or outcome in read:
                found[outcome] = self.without_kept(table, current)
                read.update(table.support)
        return dict(reversed(found.items()))

    def without_kept(self, f: Diagram, current: Mapping[Variable, Variable]) -> Diagram:
        """The next value of a variable that the action leaves alone is its current one."""
        kept = {x: current[x] for x in f.support if x in current and x not in self.tables}
        return f.rename(kept) if kept else f


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    name: str
    manager: Manager
    states: tuple[Variable, ...]
    observations: tuple[Variable, ...]
    observed: tuple[Variable, ...]
    """The state variables that the agent of a POMDP sees, at the start and after every step."""
    actions: tuple[Action, ...]
    start: Mapping[tuple[Variable, ...], Diagram]
    """The distributions of independent groups of variables. Every variable is in one group."""
    terminal_rewards: tuple[Diagram, ...]
    objective: Objective
    discount: float | None
    horizon: int | None
    tolerance: float | None = None
    """The Bellman error that the model's file asks for."""
    transient: tuple[Variable, ...] = ()
    """Only in a reduced model: outcomes that are summed out within the step that draws them."""

    def __post_init__(self) -> None:
        check_settings(self.discount, self.horizon, self.tolerance)

    def __repr__(self) -> str:
        kind = "POMDP" if self.is_pomdp else "MDP"
        return f"<{kind} {self.name}: {len(self.states)} variables, {len(self.actions)} actions>"

    @property
    def is_pomdp(self) -> bool:
        return bool(self.observations or self.observed)

    @property
    def state_count(self) -> int:
        return math.prod(variable.size for variable in self.states)

    @property
    def observation_count(self) -> int:
        return math.prod(o.size for o in self.observations) if self.observations else 0

    @property
    def sign(self) -> float:
        """Turns a reward into the user's terms."""
        return 1.0 if self.objective == "reward" else -1.0

    def with_settings(self, discount: float | None, horizon: int | None) -> "Model":
        """With any that is given replaced. They must now be enough to define a value."""
        discount = self.discount if discount is None else discount
        horizon = self.horizon if horizon is None else horizon
        if discount is None:
            raise ModelError(f"{self.name} has no discount; give one (--discount), 1 for none")
        if discount == 1 and horizon is None:
            raise ModelError(
                f"{self.name} has discount 1 and no horizon, so its value may be infinite; "
                "give a horizon (--horizon) or a smaller discount (--discount)"
            )
        return replace(self, discount=discount, horizon=horizon)

    def action_index(self, name: str) -> int:
        if name not in self._action_indices:
            raise ModelError(f"there is no action {name!r}{suggestion(name, self._action_indices)}")
        return self._action_indices[name]

    def variable(self, name: Variable | str, among: Sequence[Variable]) -> Variable:
        for variable in among:
            if variable is name or variable.name == name:
                return variable
        shown = name.name if isinstance(name, Variable) else name
        raise ModelError(
            f"{shown!r} is not wanted here{suggestion(shown, (x.name for x in among))}"
        )

    def sights(self, at_start: bool) -> tuple[Variable, ...]:
        """What the agent sees, at the start or after a step."""
        if not self.is_pomdp:
            return self.states
        return self.observed if at_start else (*self.observations, *self.observed)

    def checked_sight(self, seen: Seen, at_start: bool) -> dict[Variable, Hashable]:
        """A value for each of the `sights`, in their order."""
        variables = self.sights(at_start)
        given: Mapping[Any, Hashable]
        if isinstance(seen, Mapping):
            given = seen
        elif seen is None or len(variables) == 1:
            given = {} if seen is None else {variables[0]: seen}
        else:
            raise ModelError(f"here the agent sees {len(variables)} variables; give a dict of them")
        values = {x: given[key] for x in variables for key in (x, x.name) if key in given}
        if not len(given) == len(values) == len(variables):
            named = {self.variable(name, variables) for name in given}
            missing = next((x.name for x in variables if x not in named), None)
            raise ModelError(f"there is no value for {missing!r}" if missing else "a name repeats")
        try:
            return {x: x.values[x.index(value)] for x, value in values.items()}
        except (TypeError, ValueError) as error:
            raise ModelError(str(error)) from None

    def stakes(self) -> list[Diagram]:
        """Each distinct reward, and each limit on where an action may be taken."""
        regions = dict.fromkeys(a.available for a in self.actions if a.available is not None)
        rewards = dict.fromkeys(term.values for a in self.actions for term in a.rewards)
        return [*rewards, *self.terminal_rewards, *map(self.manager.indicator, regions)]

    def value_range(self, steps: int | None) -> tuple[float, float]:
        """Bounds on what any policy earns from any state, in `steps` steps or for ever."""
        assert self.discount is not None
        (worst, best), (worst_end, best_end) = self._reward_ranges
        length = discounted_length(self.discount, steps)
        end = 0.0 if steps is None else self.discount**steps
        return worst * length + worst_end * end, best * length + best_end * end

    @functools.cached_property
    def _action_indices(self) -> dict[str, int]:
        return {action.name: index for index, action in enumerate(self.actions)}

    @functools.cached_property
    def _reward_ranges(self) -> tuple[tuple[float, float], tuple[float, float]]:
        extremes = functools.cache(lambda term: (term.min(), term.max()))

        def summed(terms: Iterable[Diagram]) -> tuple[float, float]:
            ranges = [extremes(term) for term in terms]
            return math.fsum(low for low, _ in ranges), math.fsum(high for _, high in ranges)

        lows, highs = zip(*(summed(r.values for r in a.rewards) for a in self.actions), strict=True)
        return (min(lows), max(highs)), summed(self.terminal_rewards)


def discounted_length(discount: float, steps: int | None) -> float:
    """1 + γ + γ² + …, to `steps` terms or for ever."""
    if steps is None:
        return 1 / (1 - discount)
    if discount in (0, 1):
        return float(steps if discount else min(steps, 1))
    return -math.expm1(steps * math.log(discount)) / (1 - discount)


def check_settings(
    discount: float | None = None, horizon: int | None = None, tolerance: float | None = None
) -> None:
    if discount is not None and not (isinstance(discount, numbers.Real) and 0 <= discount <= 1):
        raise ModelError(f"the discount must be from 0 to 1, not {discount!r}")
    if horizon is not None and not (
        isinstance(horizon, numbers.Integral) and 0 <= horizon <= MAX_HORIZON
    ):
        raise ModelError(f"the horizon must be a whole number from 0 to 1e15, not {horizon!r}")
    if tolerance is not None and not 0 <= tolerance < math.inf:
        raise ModelError(f"the tolerance must be 0 or more, not {tolerance!r}")
