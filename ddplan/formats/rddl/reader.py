"""From a lifted RDDL model to ours. Ground fluents keep pyRDDLGym's names, as `running___c1`."""

import contextlib
import dataclasses
import itertools
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from ddplan import add
from ddplan.add import Variable
from ddplan.formats.rddl import values
from ddplan.formats.rddl.expressions import Compiler
from ddplan.formats.rddl.parsing import lifted_model
from ddplan.formats.rddl.values import Value
from ddplan.formats.source import Source
from ddplan.model import Action, Model, ModelBuilder, ModelError

Ground = tuple[str, tuple[int, ...]]
"""A fluent's name, and the positions of its arguments."""
_BOOLEAN = (False, True)
_COMPUTED = ("interm-fluent", "derived-fluent")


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
            return _Reader(lifted).model()
    except ModelError as error:
        raise sources[0].error(None, str(error)) from None
    except RecursionError:
        raise sources[0].error(None, "an expression is nested too deeply") from None


class _Reader:
    def __init__(self, lifted: Any) -> None:
        self._lifted = lifted
        self._builder = ModelBuilder(
            lifted.ast.instance.name, discount=lifted.discount, horizon=lifted.horizon
        )
        self._compile = Compiler(lifted, self._value_of)
        self._variables: dict[Ground, Variable] = {}
        self._known: dict[Ground, Value | None] = {}
        self._defaults: dict[Variable, Hashable] = {}

    def model(self) -> Model:
        lifted, builder = self._lifted, self._builder
        if lifted.terminations:
            raise ModelError("termination conditions are not supported")
        self._declare()
        for (name, positions), variable in list(self._variables.items()):
            if name in lifted.observ_fluents:
                builder.observe(variable, self._table(variable, self._cpf(name, positions)))
            elif name in lifted.state_fluents:
                builder.transition(
                    variable, self._table(variable, self._cpf(f"{name}'", positions))
                )
        with _within("the reward"):
            for term in map(values.expectation, self._compile.terms(lifted.reward, {})):
                if not isinstance(term, float) or term:
                    builder.reward(term, name="reward")
        self._constrain()
        model = builder.build()
        return dataclasses.replace(model, actions=tuple(map(self._named, model.actions)))

    def _declare(self) -> None:
        """An object's fluents go side by side, since they tend to read each other."""
        lifted, builder = self._lifted, self._builder
        for ground, name, kinds, _ in self._grounded(lifted.observ_fluents):
            self._variables[ground] = builder.observation(name, kinds)
        for ground, name, kinds, default in self._grounded(lifted.action_fluents):
            variable = self._variables[ground] = builder.action_variable(name, kinds)
            self._defaults[variable] = default
        states = sorted(self._grounded(lifted.state_fluents), key=lambda each: each[0][1])
        for ground, name, kinds, first in states:
            self._variables[ground] = builder.state(name, kinds)
            builder.start(name, {first: 1})
        for name, listed in lifted.non_fluents.items():
            for positions, value in zip(self._positions(name), _flat(listed), strict=True):
                self._known[name, positions] = float(lifted.object_to_index.get(value, value))

    def _grounded(self, fluents: dict[str, Any]) -> Iterator[tuple[Ground, str, Any, Hashable]]:
        for name, listed in fluents.items():
            each = self._positions(name), self._lifted.variable_groundings[name], _flat(listed)
            for positions, grounding, value in zip(*each, strict=True):
                yield (name, positions), grounding, self._range(name), value

    def _positions(self, name: str) -> Iterator[tuple[int, ...]]:
        objects, types = self._lifted.type_to_objects, self._lifted.variable_params[name]
        return itertools.product(*(range(len(objects[kind])) for kind in types))

    def _range(self, name: str) -> Any:
        kind, lifted = self._lifted.variable_ranges[name], self._lifted
        if kind != "bool" and kind not in lifted.type_to_objects:
            what = f"the {lifted.variable_types[name]} {name} is of type {kind}"
            raise ModelError(f"{what}; only Boolean and enumerated ones are supported")
        return _BOOLEAN if kind == "bool" else lifted.type_to_objects[kind]

    def _value_of(self, name: str, positions: tuple[int, ...]) -> Value:
        if (name, positions) not in self._known:
            self._known[name, positions] = None
            self._known[name, positions] = self._first_value_of(name, positions)
        value = self._known[name, positions]
        if value is None:
            raise ModelError(f"{name} depends on itself")
        return value

    def _first_value_of(self, name: str, positions: tuple[int, ...]) -> Value:
        lifted = self._lifted
        objects, types = lifted.type_to_objects, lifted.variable_params[name]
        pairs = zip(positions, types, strict=False)
        if len(positions) != len(types) or any(at >= len(objects[kind]) for at, kind in pairs):
            raise ModelError(f"{name} takes arguments of the types ({', '.join(types)})")
        if lifted.variable_types[name] in _COMPUTED:
            value = self._cpf(name, positions)
            if not isinstance(value, dict):
                return value
            variable = self._shared_draw(name, positions, value)
        else:
            variable = self._variables[name.removesuffix("'"), positions]
            variable = variable.next if name.endswith("'") else variable
        return variable.select(range(variable.size))

    def _shared_draw(self, name: str, positions: tuple[int, ...], value: Value) -> Variable:
        """All readers of a random intermediate fluent see one draw, so it joins the state."""
        grounding = self._lifted.variable_groundings[name][
            [*self._positions(name)].index(positions)
        ]
        kinds = self._range(name)
        variable = self._builder.state(grounding, kinds, start={kinds[0]: 1})
        self._builder.transition(variable, self._table(variable, value))
        return variable.next

    def _cpf(self, name: str, positions: tuple[int, ...]) -> Value:
        parameters, expression = self._lifted.cpfs[name]
        bound = {free: float(at) for (free, _), at in zip(parameters, positions, strict=True)}
        with _within(name):
            return self._compile(expression, bound)

    def _table(self, variable: Variable, value: Value) -> dict[Hashable, Any]:
        chances = values.chances_of(value)
        if strays := [outcome for outcome in chances if outcome not in range(variable.size)]:
            raise ModelError(f"{variable.name} cannot be {strays[0]:g}, which its expression gives")
        return {variable.values[int(outcome)]: chance for outcome, chance in chances.items()}

    def _constrain(self) -> None:
        """A constraint that reads no action is only a claim about the states. Where the others
        allow nothing, as in states that cannot arise, the default action is allowed."""
        lifted, manager, actions = self._lifted, self._builder.manager, [*self._defaults]
        changed = add.total(
            [manager.constant(0), *(1 - x.indicator(v) for x, v in self._defaults.items())]
        )
        allowed = manager.indicator(changed <= lifted.max_allowed_actions)
        for expression in (*lifted.preconditions, *lifted.ast.domain.constraints):
            with _within("a constraint"):
                holds = self._compile(expression, {})
                if isinstance(holds, dict):
                    raise ModelError("it is random")
                if isinstance(holds, float) and not holds:
                    raise ModelError("the instance breaks it")
            if not isinstance(holds, float) and not self._defaults.keys().isdisjoint(holds.support):
                allowed *= holds
        self._builder.require(add.where(allowed.max(actions), allowed, changed.eq(0)).nonzero())

    def _named(self, action: Action) -> Action:
        """By the fluents that are not at their defaults."""
        changed = [
            (x, action.choices[x.name])
            for x, default in self._defaults.items()
            if action.choices[x.name] != default
        ]
        names = [x.name if value is True else f"{x.name}={value}" for x, value in changed]
        return dataclasses.replace(action, name=", ".join(names) or "(none)")


def _flat(listed: Any) -> list[Any]:
    return listed if isinstance(listed, list) else [listed]


@contextlib.contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise ModelError(f"in {place}, {error}") from None
