"""From a lifted RDDL model to ours.

The joint actions are listed first, and become the values of one variable. With a variable for each
action fluent, a table would have a branch for every combination, allowed or not.
"""

import dataclasses
from collections.abc import Hashable
from typing import Any

import numpy as np

from ddplan import add
from ddplan.add import Diagram, Variable, graphs
from ddplan.formats.rddl import values
from ddplan.formats.rddl.fluents import Fluents, within
from ddplan.formats.rddl.parsing import lifted_model
from ddplan.formats.rddl.values import Value
from ddplan.formats.source import Source
from ddplan.model import Model, ModelBuilder, ModelError
from ddplan.model.joint_actions import MAX_ACTIONS

_DEFAULT_ACTION = "(none)"


def parse_rddl(
    domain: str, instance: str | None = None, names: tuple[str, str] = ("domain", "instance")
) -> Model:
    """`names` say where the texts are from, in messages. The domain's may hold its instance too."""
    texts = [domain] if instance is None else [domain, instance]
    sources = [Source(text, name) for text, name in zip(texts, names, strict=False)]
    for source in sources:
        source.check_is_text()
    lifted = lifted_model(sources)
    try:
        with np.errstate(all="ignore"):  # A branch that is never taken may divide by zero.
            return _model(lifted)
    except ModelError as error:
        raise sources[0].error(None, str(error)) from None
    except RecursionError:
        raise sources[0].error(None, "an expression is nested too deeply") from None


def _model(lifted: Any) -> Model:
    if lifted.terminations:
        raise ModelError("termination conditions are not supported")
    name = lifted.ast.instance.name
    builder = ModelBuilder(name, discount=lifted.discount, horizon=lifted.horizon)
    fluents, codes = Fluents(lifted, builder), _joint_actions(lifted)
    choices: list[dict[str, Hashable]] = [{} for _ in codes]
    grounded = list(fluents.grounded(lifted.action_fluents))
    for column, (_, name, kinds, default) in zip(codes.T, grounded, strict=True):
        for row in np.flatnonzero(column != kinds.index(default)).tolist():
            choices[row][name] = kinds[column[row]]
    named = {_action_name(each): each for each in choices}
    action = builder.action_variable("(action)", named)
    for column, (ground, *_) in zip(codes.T, grounded, strict=True):
        fluents.known[ground] = builder.manager.from_numpy(column, [action])
    fluents.declare()

    # Where the constraints allow nothing, as in states that cannot arise, the default is allowed.
    allowed = add.product([builder.manager.constant(1), *fluents.constraints()])
    default = action.indicator(_DEFAULT_ACTION) if _DEFAULT_ACTION in named else 1
    builder.require(add.where(allowed.max(action), allowed, default).nonzero())
    with within("the reward"):
        for term in map(values.expectation, fluents.compile.terms(lifted.reward, {})):
            for part, names in _by_action(builder.manager.lift(term), action):
                if part is not builder.manager.constant(0):
                    builder.reward(part, when=names, name="reward")
    for (name, positions), variable in fluents.variables.items():
        is_seen = name in lifted.observ_fluents
        value = fluents.cpf(name if is_seen else f"{name}'", positions)
        _give_table(builder, action, variable, value, is_seen)
    for variable, value in fluents.draws.items():
        _give_table(builder, action, variable, value, is_seen=False)
    model = builder.build()
    actions = (dataclasses.replace(each, choices=named[each.name]) for each in model.actions)
    return dataclasses.replace(model, actions=tuple(actions))


def _joint_actions(lifted: Any) -> Any:
    """A row for each, with the position of each action fluent's value. They are within the limit on
    their number, and meet the constraints in some state if that limit alone leaves too many."""
    fluents = Fluents(lifted, builder := ModelBuilder())
    manager, most, actions = builder.manager, lifted.max_allowed_actions, []
    counts = [manager.constant(0)]
    for ground, name, kinds, default in fluents.grounded(lifted.action_fluents):
        actions.append(x := builder.action_variable(name, kinds))
        fluents.known[ground] = x.select(range(x.size))
        counts.append(1 - x.indicator(default))
    while len(counts) > 1:  # Counting no further than matters keeps the diagram narrow.
        counts = [
            add.total(counts[at : at + 2]).minimum(most + 1) for at in range(0, len(counts), 2)
        ]
    allowed = manager.indicator(counts[0] <= most)
    if allowed.dot(1, actions) > MAX_ACTIONS:
        fluents.declare()
        for holds in fluents.constraints():
            allowed *= holds.max([x for x in holds.support if x not in actions])
    if not 0 < (count := allowed.dot(1, actions)) <= MAX_ACTIONS:
        raise ModelError(f"there must be from 1 to {MAX_ACTIONS:,} joint actions, not {count:,.0f}")
    return allowed.to_entries(actions)[0] if actions else np.zeros((1, 0), np.int64)


def _action_name(choices: dict[str, Hashable]) -> str:
    names = (name if value is True else f"{name}={value}" for name, value in choices.items())
    return ", ".join(names) or _DEFAULT_ACTION


def _by_action(f: Diagram, action: Variable) -> list[tuple[Diagram, list[Hashable] | None]]:
    """Each distinct case, with its actions; None for all. Their variable is the top one."""
    return [*graphs.branches(f).items()] if action in f.support else [(f, None)]


def _give_table(
    builder: ModelBuilder, action: Variable, variable: Variable, value: Value, is_seen: bool
) -> None:
    chances = values.chances_of(value)
    if strays := [outcome for outcome in chances if outcome not in range(variable.size)]:
        raise ModelError(f"{variable.name} cannot be {strays[0]:g}, which its expression gives")
    outcome, give = (variable, builder.observe) if is_seen else (variable.next, builder.transition)
    table = outcome.select([chances.get(code, 0) for code in range(variable.size)])
    commonest, *others = sorted(_by_action(table, action), key=lambda case: -len(case[1] or ()))
    for part, names in [(commonest[0], None), *others]:
        give(variable, part, when=names)
