"""The value of each ground fluent. Those that are variables have pyRDDLGym's names."""

import contextlib
import itertools
from collections.abc import Hashable, Iterator
from typing import Any

from ddplan.add import Diagram, Variable
from ddplan.formats.rddl.expressions import Compiler
from ddplan.formats.rddl.values import Value
from ddplan.model import ModelBuilder, ModelError

Ground = tuple[str, tuple[int, ...]]
"""A fluent's name, and the positions of its arguments."""
_BOOLEAN = (False, True)
_COMPUTED = ("interm-fluent", "derived-fluent")


class Fluents:
    """It declares the state and the observations. The actions' values are to be put in `known`."""

    def __init__(self, lifted: Any, builder: ModelBuilder) -> None:
        self._lifted, self._builder = lifted, builder
        self.compile = Compiler(lifted, self._value_of)
        self.variables: dict[Ground, Variable] = {}
        self.known: dict[Ground, Value | None] = {}
        self.draws: dict[Variable, Value] = {}
        """The random intermediate fluents that have been read."""
        for name, listed in lifted.non_fluents.items():
            for positions, value in zip(self._positions(name), _flat(listed), strict=True):
                self.known[name, positions] = float(lifted.object_to_index.get(value, value))

    def declare(self) -> None:
        """An object's fluents go side by side, since they tend to read each other."""
        lifted, builder = self._lifted, self._builder
        for ground, name, kinds, _ in self.grounded(lifted.observ_fluents):
            self.variables[ground] = builder.observation(name, kinds)
        states = sorted(self.grounded(lifted.state_fluents), key=lambda each: each[0][1])
        for ground, name, kinds, first in states:
            self.variables[ground] = builder.state(name, kinds, start={first: 1})

    def constraints(self) -> Iterator[Diagram]:
        """One that reads no action is only a claim about the states, and is left out."""
        for expression in (*self._lifted.preconditions, *self._lifted.ast.domain.constraints):
            read = {name.rpartition("/")[0] for name in expression.scope}
            kinds = {self._lifted.variable_types.get(name) for name in read}
            if kinds.isdisjoint(["action-fluent", *_COMPUTED]):
                continue
            with within("a constraint"):
                holds = self.compile(expression, {})
                if isinstance(holds, dict):
                    raise ModelError("a random condition is not supported")
            yield self._builder.manager.lift(holds)

    def grounded(self, fluents: dict[str, Any]) -> Iterator[tuple[Ground, str, Any, Hashable]]:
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
        if (name, positions) not in self.known:
            self.known[name, positions] = None
            self.known[name, positions] = self._first_value_of(name, positions)
        value = self.known[name, positions]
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
            value = self.cpf(name, positions)
            if not isinstance(value, dict):
                return value
            variable = self._shared_draw(name, positions, value)
        else:
            variable = self.variables[name.removesuffix("'"), positions]
            variable = variable.next if name.endswith("'") else variable
        return variable.select(range(variable.size))

    def _shared_draw(self, name: str, positions: tuple[int, ...], value: Value) -> Variable:
        """All readers of a random intermediate fluent see one draw, so it joins the state."""
        grounding = self._lifted.variable_groundings[name][
            [*self._positions(name)].index(positions)
        ]
        kinds = self._range(name)
        variable = self._builder.state(grounding, kinds, start={kinds[0]: 1})
        self.draws[variable] = value
        return variable.next

    def cpf(self, name: str, positions: tuple[int, ...]) -> Value:
        parameters, expression = self._lifted.cpfs[name]
        bound = {free: float(at) for (free, _), at in zip(parameters, positions, strict=True)}
        with within(name):
            return self.compile(expression, bound)


def _flat(listed: Any) -> list[Any]:
    return listed if isinstance(listed, list) else [listed]


@contextlib.contextmanager
def within(place: str) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise ModelError(f"in {place}, {error}") from None
