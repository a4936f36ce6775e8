"""From what a builder has collected to checked actions, each with its own tables and rewards."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass

from ddplan import add
from ddplan.add import Diagram, Variable
from ddplan.model import tables, validation
from ddplan.model.errors import ModelError
from ddplan.model.joint_actions import JointActions
from ddplan.model.model import Action, Reward
from ddplan.model.validation import PlacedError

MAX_TABLES = 5_000_000
When = Mapping[Variable, Sequence[Hashable]] | Diagram | None


@dataclass(frozen=True)
class TableEntry:
    variable: Variable
    outcome: Variable
    table: Diagram
    when: When
    normalise: bool


@dataclass(frozen=True)
class RewardEntry:
    name: str
    values: Diagram
    when: When


def assemble_actions(
    joint: JointActions,
    allowed: Diagram,
    observations: Sequence[Variable],
    table_entries: Sequence[TableEntry],
    reward_entries: Sequence[RewardEntry],
) -> tuple[Action, ...]:
    checker = _Checker()
    chosen = _choose_tables(joint, table_entries)
    rewards: list[list[Reward]] = [[] for _ in joint.names]
    for entry in reward_entries:
        for index in joint.matching(entry.when):
            try:
                term = checker.reward(entry.name, joint.specialise(entry.values, index))
            except PlacedError as error:
                message = f"{entry.name} {error}, in action {joint.names[index]!r}"
                place = error.place | joint.choices(index)
                raise PlacedError(message, ("reward", entry.name), place) from None
            rewards[index].append(term)

    actions = []
    for index, name in enumerate(joint.names):
        for variable in observations:
            if variable not in chosen[index]:
                message = f"action {name!r} has no table for the observation {variable.name!r}"
                raise ModelError(message, ("action", name))
        available = joint.specialise(allowed, index)
        is_limited = available.min() == 0
        step = {}
        for variable, found in chosen[index].items():
            table = joint.specialise(found.table, index)
            if is_limited:  # What the table says where the action is barred does not matter.
                table = add.where(available, table, checker.identity(variable))
            try:
                checked = checker.table(variable, found.outcome, table, found.normalise)
            except PlacedError as error:
                message = f"in action {name!r}, the table of {variable.name!r} {error}"
                place = error.place | joint.choices(index)
                raise PlacedError(message, ("table", name, variable.name), place) from None
            if checked is not None:
                step[found.outcome] = checked
        try:
            order = validation.in_step_order({x: checker.support(t) for x, t in step.items()})
        except ValueError as cycle:
            message = f"in action {name!r}, the tables read each other in a cycle: {cycle}"
            raise ModelError(message, ("action", name)) from None
        region = available.nonzero() if is_limited else None
        ordered = {outcome: step[outcome] for outcome in order}
        actions.append(Action(name, joint.choices(index), ordered, tuple(rewards[index]), region))
    return tuple(actions)


def _choose_tables(
    joint: JointActions, entries: Sequence[TableEntry]
) -> list[dict[Variable, TableEntry]]:
    """For each action, each variable's entry: the one that names the action, or else the general
    one. Two of a kind are an error, so the order in which they were given never matters."""
    general: dict[Variable, TableEntry] = {}
    specific: list[dict[Variable, TableEntry]] = [{} for _ in joint.names]
    for entry in entries:
        name = entry.variable.name
        if entry.when is None:
            if general.setdefault(entry.variable, entry) is not entry:
                raise ModelError(f"{name!r} has two tables for all actions")
            continue
        for index in joint.matching(entry.when):
            if specific[index].setdefault(entry.variable, entry) is not entry:
                action = joint.names[index]
                message = f"action {action!r} has two tables for {name!r}"
                raise ModelError(message, ("table", action, name))
    if len(general) * len(specific) > MAX_TABLES:
        raise ModelError(f"the actions have over {MAX_TABLES:,} tables in all, which is the limit")
    return [general | own for own in specific]


class _Checker:
    """Checks each distinct diagram once, however many actions share it."""

    def __init__(self) -> None:
        self.support = functools.cache(lambda f: f.support)
        self.identity = functools.cache(tables.identity)
        self.table = functools.cache(functools.partial(_checked_table, self.identity))
        self.reward = functools.cache(_checked_reward)


def _checked_table(
    identity: Callable[[Variable], Diagram],
    variable: Variable,
    outcome: Variable,
    table: Diagram,
    normalise: bool,
) -> Diagram | None:
    """None if the variable keeps its value."""
    table = validation.checked_distribution(table, outcome, normalise)
    may_keep = variable is not outcome and set(table.support) <= {variable, outcome}
    return None if may_keep and table is identity(variable) else table


def _checked_reward(name: str, values: Diagram) -> Reward:
    validation.check_reward(values)
    return Reward(name, values)
