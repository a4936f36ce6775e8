"""What the agent of a POMDP believes."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ddplan.add import Diagram, Variable
from ddplan.model import ImpossibleObservationError, ModelError
from ddplan.model.representation import Assignment, BeliefSpace, Branches

Seen = Assignment | Hashable
"""Values by variable; or just the value, where the agent sees a single variable."""


@dataclass(frozen=True)
class Belief:
    """A distribution of the state. It never changes: `update` returns another."""

    space: BeliefSpace[Any] = field(repr=False)
    number: int = field(repr=False)
    steps_taken: int = 0

    @staticmethod
    def first(space: BeliefSpace[Any], seen: Seen) -> "Belief":
        return Belief(
            space, _follow(space, space.start(), space.model.observed, seen, "at the start")
        )

    def update(self, action: str, seen: Seen) -> "Belief":
        """The belief after an action, given the observations and the observed variables."""
        model = self.space.model
        branches = self.space.successors(self.number, model.action_index(action))
        variables = (*model.observations, *model.observed)
        number = _follow(self.space, branches, variables, seen, f"after {action!r}")
        return Belief(self.space, number, self.steps_taken + 1)

    @property
    def diagram(self) -> Diagram:
        return self.space.belief_diagram(self.number)

    def marginal(self, variable: Variable | str) -> dict[Hashable, float]:
        states = self.space.model.states
        kept = self.space.model.manager[variable]
        if kept not in states:
            raise ModelError(f"{kept.name!r} is not a state variable")
        chances = self.diagram.sum(x for x in states if x is not kept).to_numpy([kept])
        return dict(zip(kept.values, chances.tolist(), strict=True))


def _follow(
    space: BeliefSpace[Any],
    branches: Branches,
    variables: Sequence[Variable],
    seen: Seen,
    when: str,
) -> int:
    if not isinstance(seen, Mapping):
        seen = {variables[0]: seen} if len(variables) == 1 else {}
    try:
        values = {space.model.manager[x]: value for x, value in seen.items()}
        if values.keys() != set(variables):
            names = ", ".join(variable.name for variable in variables) or "nothing"
            raise ValueError(f"{when} the agent sees {names}; give a value for each, by name")
        number = space.branch_of(branches, values)
    except ValueError as error:
        raise ModelError(str(error)) from None
    if number is None:
        shown = ", ".join(f"{x.name} = {value}" for x, value in values.items())
        raise ImpossibleObservationError(f"{shown} cannot be seen {when}, given this belief")
    return number
