"""A working copy of a model, which a writer reshapes until its format can hold it."""

import functools
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from ddplan.add import Diagram, Manager, Variable
from ddplan.model import Action, Model, ModelError
from ddplan.model.tables import identity, same


@dataclass
class Step:
    """An action. It has a table for every outcome, and its rewards read only the current state."""

    name: str
    tables: dict[Variable, Diagram]
    rewards: list[tuple[str, Diagram]]


def _renamed(f: Diagram, pairs: frozenset[tuple[Variable, Variable]]) -> Diagram:
    return f.rename(dict(pairs))


class Draft:
    """It has a manager of its own, so that the variables that it adds never reach the user's."""

    def __init__(self, model: Model, target: str, holds_horizon: bool = False) -> None:
        self.target = target
        self._check(model, holds_horizon)
        self.manager = manager = Manager(model.manager.layout.backend)
        for variable in model.manager.variables:
            manager.variable(variable.name, variable.values)
        self.support = functools.cache(lambda f: frozenset(f.support))
        self.identity = functools.cache(identity)
        self._copy = functools.cache(manager.copy_of)
        self._renamed = functools.cache(_renamed)
        self._averaged = functools.cache(Diagram.multiply_sum)

        self.is_pomdp, self.is_cost = model.is_pomdp, model.objective == "cost"
        self.discount, self.horizon = model.discount, model.horizon
        self.states = self._own(model.states)
        self.observations = self._own(model.observations)
        self.observed = self._own(model.observed)
        self.start = {tuple(self._own(group)): self._copy(f) for group, f in model.start.items()}
        self._nexts = {x: x.next for x in self.states}
        self.steps = [self._step(action) for action in model.actions]
        self.notes: list[str] = []
        """What was changed, for the reader of the file. None of it is the user's text."""

    def refusal(self, what: str) -> ModelError:
        return ModelError(f"a {self.target} file cannot hold {what}")

    def declare(self, name: str, values: Iterable[Hashable], primed: bool = False) -> Variable:
        layout = self.manager.layout
        name = name.replace("'", "_").replace("#", "_")
        while any(taken in layout.encodings for taken in (name, name + "'")):
            name += "_"
        return self.manager.variable(name, values, primed)

    def add_state(self, variable: Variable, tables: Iterable[Diagram]) -> None:
        """A variable that starts at its first value, with a table for each step."""
        for step, table in zip(self.steps, tables, strict=True):
            step.tables[variable.next] = table
        self.states.append(variable)
        self.start[variable,] = variable.indicator(variable.values[0])

    def repeat(self, variable: Variable, observation: Variable) -> None:
        """Make an observation show a state variable's next value."""
        table = same(variable.next, observation)
        for step in self.steps:
            step.tables[observation] = table

    def rewrite(self, change: Callable[[Diagram], Diagram]) -> None:
        """Replace every table and reward."""
        change = functools.cache(change)
        for step in self.steps:
            step.tables = {outcome: change(table) for outcome, table in step.tables.items()}
            step.rewards = [(name, change(term)) for name, term in step.rewards]

    def parents(self, outcome: Variable) -> set[Variable]:
        """What an outcome's table reads under any action."""
        tables = {step.tables[outcome] for step in self.steps}
        return set().union(*map(self.support, tables)) - {outcome}

    def _check(self, model: Model, holds_horizon: bool) -> None:
        if model.terminal_rewards:
            raise self.refusal("a terminal reward, and the model has one")
        for action in model.actions:
            if action.available is not None:
                raise self.refusal(f"the action {action.name!r}, which only some states allow")
        if model.horizon is not None and not holds_horizon:
            raise self.refusal(f"a horizon, and the model's is {model.horizon}; a .spudd file can")

    def _own(self, variables: Iterable[Variable]) -> list[Variable]:
        return [self.manager[variable.name] for variable in variables]

    def _step(self, action: Action) -> Step:
        given = dict(
            zip(self._own(action.tables), map(self._copy, action.tables.values()), strict=True)
        )
        forward = {x: after for x, after in self._nexts.items() if after not in given}
        back = {after: x for x, after in forward.items()}

        def renamed(f: Diagram, names: dict[Variable, Variable]) -> Diagram:
            pairs = frozenset((x, names[x]) for x in self.support(f) if x in names)
            return self._renamed(f, pairs) if pairs else f

        def expected(term: Diagram) -> Diagram:
            for outcome in reversed(given):
                if outcome in self.support(term):
                    term = self._averaged(term, given[outcome], outcome)
            return renamed(term, back)

        # A variable that keeps its value can be read before the step or after it. The formats
        # like a transition to read it before, and an observation after.
        sensed = set(self.observations)
        tables = {x: renamed(f, forward if x in sensed else back) for x, f in given.items()}
        tables |= {after: self.identity(x) for x, after in forward.items()}
        rewards = [(term.name, expected(self._copy(term.values))) for term in action.rewards]
        zero = self.manager.constant(0)
        return Step(action.name, tables, [(name, f) for name, f in rewards if f is not zero])
