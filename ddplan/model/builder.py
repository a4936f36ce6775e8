"""Describing a problem by name, one table at a time."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ddplan import add
from ddplan.add import Condition, Diagram, Manager, Variable
from ddplan.model import tables, validation
from ddplan.model.assembly import RewardEntry, TableEntry, When, assemble_actions
from ddplan.model.errors import ModelError
from ddplan.model.joint_actions import JointActions
from ddplan.model.model import Model, Objective, check_settings

Parents = Variable | str | Sequence[Variable | str]
_BOOLEAN = (False, True)


class ModelBuilder:
    """Declare variables, give tables and rewards, then `build`.

    A *table* is a dict, a list, a numpy array or a function of the values of the parents named in
    `given`; or a diagram expression, which needs no `given`. A parent is a state variable, its
    `.next`, an observation or an action variable. `when` limits a table or a reward to some
    actions: a name, a list of names, a dict of action variables' values, or a condition on them.
    """

    def __init__(
        self,
        name: str = "model",
        *,
        discount: float | None = None,
        horizon: int | None = None,
        objective: Objective = "reward",
        backend: str | None = None,
    ) -> None:
        if objective not in ("reward", "cost"):
            raise ModelError(f"the objective is 'reward' or 'cost', not {objective!r}")
        check_settings(discount, horizon)
        self.name, self.discount, self.horizon = name, discount, horizon
        self.objective = objective
        self.manager = Manager(backend)
        self._states: dict[Variable, bool] = {}  # Whether each is observed.
        self._observations: list[Variable] = []
        self._action_variables: list[Variable] = []
        self._tables: list[TableEntry] = []
        self._rewards: list[RewardEntry] = []
        self._terminal_rewards: list[Diagram] = []
        self._constraints: list[Diagram] = []
        self._start_tables: dict[Variable, Diagram] = {}
        self._start_factors: list[Diagram] = []
        self._normalise_start = False

    def state(
        self,
        name: str,
        values: Iterable[Hashable] = _BOOLEAN,
        *,
        start: Any = None,
        observed: bool = False,
    ) -> Variable:
        """A state variable. `start` is a value or a distribution, uniform by default. In a POMDP
        the agent sees it only if it is `observed`."""
        variable = self._declare(name, values, primed=True)
        self._states[variable] = observed
        if start is not None:
            self.start(variable, start)
        return variable

    def observation(self, name: str, values: Iterable[Hashable] = _BOOLEAN) -> Variable:
        self._observations.append(self._declare(name, values))
        return self._observations[-1]

    def actions(self, *names: str) -> Variable:
        """The actions of a model that has a single action variable."""
        return self.action_variable("action", names)

    def action_variable(self, name: str, values: Iterable[Hashable] = _BOOLEAN) -> Variable:
        """One part of a joint action."""
        self._action_variables.append(self._declare(name, values))
        return self._action_variables[-1]

    def require(self, condition: Condition) -> None:
        """Allow only the actions that meet a condition. In an MDP it may read the state too."""
        with _about("a constraint"):
            self._constraints.append(self.manager.indicator(condition))

    def start(self, variable: Variable | str, table: Any, given: Parents = ()) -> None:
        """The distribution of a variable's first value, given those of others."""
        with _about(f"the start of {_name(variable)!r}"):
            variable = self._one_of(variable, self._states, "a state variable")
            if variable in self._start_tables:
                raise ValueError("it is given twice")
            diagram = tables.distribution(table, self._parents(given), variable)
            self._start_tables[variable] = validation.checked_distribution(diagram, variable, False)

    def start_jointly(self, *factors: Diagram | Condition, normalise: bool = False) -> None:
        """The start distribution as a product of diagrams, or of conditions with `normalise`."""
        with _about("the start distribution"):
            self._start_factors += [self.manager.lift(factor) for factor in factors]
        self._normalise_start |= normalise

    def transition(
        self,
        variable: Variable | str,
        table: Any,
        given: Parents = (),
        *,
        when: Any = None,
        normalise: bool = False,
    ) -> None:
        """The distribution of a state variable's next value. Under an action for which it has no
        table, it keeps its value. A table with `when` takes the place of one without."""
        with _about(f"the table of {_name(variable)!r}"):
            x = self._one_of(variable, self._states, "a state variable")
            diagram = tables.distribution(table, self._parents(given), x.next, x)
            self._tables.append(TableEntry(x, x.next, diagram, self._when(when), normalise))

    def observe(
        self,
        variable: Variable | str,
        table: Any,
        given: Parents = (),
        *,
        when: Any = None,
        normalise: bool = False,
    ) -> None:
        """The distribution of an observation. For the state after the step, name `x.next`."""
        with _about(f"the table of {_name(variable)!r}"):
            o = self._one_of(variable, self._observations, "an observation")
            diagram = tables.distribution(table, self._parents(given), o)
            self._tables.append(TableEntry(o, o, diagram, self._when(when), normalise))

    def reward(
        self, table: Any, given: Parents = (), *, when: Any = None, name: str | None = None
    ) -> None:
        """Add a term to the reward of a step."""
        self._pay(1, table, given, when, name or f"reward {len(self._rewards) + 1}")

    def cost(
        self, table: Any, given: Parents = (), *, when: Any = None, name: str | None = None
    ) -> None:
        """Subtract a term from the reward of a step."""
        self._pay(-1, table, given, when, name or f"cost {len(self._rewards) + 1}")

    def terminal_reward(self, table: Any, given: Parents = ()) -> None:
        """Add a term to what is paid for the state in which the horizon ends."""
        with _about("the terminal reward"):
            values = tables.numbers(self.manager, table, self._parents(given))
            validation.check_reads(values.support, self._states, "state variables")
            validation.check_reward(values)
        self._terminal_rewards.append(values)

    def build(self) -> Model:
        """Check everything and return the model."""
        return self.manager.store.with_stack(self._build)

    def _build(self) -> Model:
        if not self._action_variables:
            raise ModelError("the model has no actions")
        states, observed = tuple(self._states), tuple(x for x, seen in self._states.items() if seen)
        # A backup chooses a vector by the observation, which is cheap only if that is tested first.
        if self.manager.variables[: len(self._observations)] != self._observations:
            self.manager.reorder(self._observations)
        allowed = add.product([self.manager.constant(1), *self._constraints])
        with _about("a constraint"):
            if self._observations or observed:
                readable, what = self._action_variables, "action variables in a POMDP"
            else:
                readable, what = [*self._action_variables, *states], "action and state variables"
            validation.check_reads(allowed.support, set(readable), what)
        joint = JointActions(self._action_variables, allowed)
        actions = assemble_actions(joint, allowed, self._observations, self._tables, self._rewards)
        return Model(
            name=self.name,
            manager=self.manager,
            states=states,
            observations=tuple(self._observations),
            observed=observed,
            actions=actions,
            start=self._start(states),
            terminal_rewards=tuple(self._terminal_rewards),
            objective=self.objective,
            discount=self.discount,
            horizon=self.horizon,
        )

    def _start(self, states: Sequence[Variable]) -> dict[tuple[Variable, ...], Diagram]:
        if self._start_tables and self._start_factors:
            raise ModelError("the start is given both jointly and by variable; choose one")
        try:
            validation.in_step_order({x: table.support for x, table in self._start_tables.items()})
        except ValueError as cycle:
            message = f"the start tables read each other in a cycle: {cycle}"
            raise ModelError(message, ("start",)) from None
        factors = self._start_factors or list(self._start_tables.values())
        normalise = self._normalise_start or not self._start_factors
        try:
            return validation.checked_start(self.manager, states, factors, normalise)
        except ValueError as error:
            raise ModelError(f"the start distribution {error}", ("start",)) from None

    def _declare(self, name: str, values: Iterable[Hashable], primed: bool = False) -> Variable:
        if isinstance(values, str):
            raise ModelError(f"the values of {name!r} must be a list, not the string {values!r}")
        try:
            return self.manager.variable(name, values, primed)
        except (TypeError, ValueError) as error:
            raise ModelError(str(error)) from None

    def _pay(self, sign: int, table: Any, given: Parents, when: Any, name: str) -> None:
        with _about(name):
            values = tables.numbers(self.manager, table, self._parents(given))
            self._rewards.append(RewardEntry(name, sign * values, self._when(when)))

    def _one_of(self, variable: Variable | str, known: Iterable[Variable], what: str) -> Variable:
        variable = self.manager[variable]
        if variable not in known:
            raise ValueError(f"{variable.name!r} is not {what}")
        return variable

    def _parents(self, given: Parents) -> list[Variable]:
        return [self.manager[x] for x in ([given] if isinstance(given, Variable | str) else given)]

    def _when(self, when: Any) -> When:
        if when is None:
            return None
        if Manager.owning(when) is not None:
            condition = self.manager.indicator(when)
            validation.check_reads(condition.support, self._action_variables, "action variables")
            return condition
        if not isinstance(when, Mapping):
            if len(self._action_variables) != 1:
                raise ValueError("`when` can be a bare name only with exactly one action variable")
            when = {self._action_variables[0]: when}
        chosen = {}
        for key, values in when.items():
            variable = self._one_of(key, self._action_variables, "an action variable")
            is_one = isinstance(values, str) or tables.is_value(variable, values)
            listed = [values] if is_one or not isinstance(values, Iterable) else list(values)
            chosen[variable] = [variable.values[variable.index(value)] for value in listed]
        return chosen or None


def _name(variable: Variable | str) -> str:
    return variable.name if isinstance(variable, Variable) else variable


@contextmanager
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except validation.PlacedError as error:
        raise validation.PlacedError(f"{subject}: {error}", (), error.place) from None
    except (TypeError, ValueError) as error:
        raise ModelError(f"{subject}: {error}") from error
