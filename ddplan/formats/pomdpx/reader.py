"""The elements of a file, passed on to a model builder."""

import gc
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import NamedTuple

from ddplan.add import Diagram, Variable
from ddplan.add.variable import suggestion
from ddplan.formats.pomdpx.document import Element, ElementError, read_document
from ddplan.formats.pomdpx.parameters import Graph, Table
from ddplan.formats.pomdpx.variables import Variables
from ddplan.formats.source import Source, not_a_number, number, shown
from ddplan.model import UNIFORM, Model, ModelBuilder, ModelError
from ddplan.model.tables import conditionals
from ddplan.model.validation import PlacedError, check_weights

_CHILDREN_BY_TYPE = {"TBL": ("Entry",), "DD": ("DAG", "SubDAGTemplate")}


def parse_pomdpx(text: str, name: str = "model") -> Model:
    """`name` says where the text is from, in messages."""
    source = Source(text, name)
    was_collecting = gc.isenabled()
    gc.disable()  # The elements form no cycles, and searching them for one is slow.
    try:
        reader = _Reader(*read_document(source), PurePath(name).name)
        return reader.builder.manager.store.with_stack(reader.read)
    except ElementError as error:
        raise source.error_on(error.line, str(error)) from None
    finally:
        if was_collecting:
            gc.enable()


class _Function(NamedTuple):
    """A <CondProb> or a <Func>."""

    element: Element
    parameter: Table | Graph

    def error(self, fault: ModelError) -> ElementError:
        if not isinstance(fault, PlacedError):
            return self.element.error(str(fault))
        if (culprit := self.parameter.source_of(fault.place)) is not None:
            return culprit.error(str(fault))
        return self.element.error(f"{fault}; no <Entry> covers that")


class _Reader:
    def __init__(self, root: Element, is_cost: bool, name: str) -> None:
        self._root = root
        stated = root.optional("Discount")
        discount = stated and number(stated.text)
        if stated and discount is None:
            raise stated.error(not_a_number(stated.text))
        try:
            objective = "cost" if is_cost else "reward"
            self.builder = ModelBuilder(name, discount=discount, objective=objective)  # type: ignore[arg-type]
        except ModelError as error:
            raise (stated or root).error(str(error)) from None
        self._variables = Variables(root.one("Variable"), self.builder)
        self._functions: dict[tuple[str, str], _Function] = {}  # By kind of subject, and name.

    def read(self) -> Model:
        builder, variables = self.builder, self._variables
        if self._root.optional("InitialStateBelief"):
            firsts = self._factors("InitialStateBelief", variables.current, "a vnamePrev")
            for variable, table, function in firsts:
                try:
                    builder.start(variable, table)
                except ModelError as error:
                    raise function.error(error) from None
        states = dict(zip(variables.next.values(), variables.current.values(), strict=True))
        steps = self._factors("StateTransitionFunction", variables.next, "a vnameCurr")
        for outcome, table, function in steps:
            builder.transition(states[outcome], table)
            self._functions["table", states[outcome].name] = function
        senses = self._factors("ObsFunction", variables.observations, "an <ObsVar>")
        for outcome, table, function in senses:
            builder.observe(outcome, table)
            self._functions["table", outcome.name] = function
        if variables.is_blind:  # With nothing to observe, the builder would make an MDP of it.
            name = "observation"
            while name in builder.manager.layout.encodings:
                name += "_"
            builder.observe(builder.observation(name, ["nothing"]), UNIFORM)
        self._rewards()
        try:
            return builder.build()
        except ModelError as error:
            raise self._located(error) from None

    def _factors(
        self, tag: str, known: Mapping[str, Variable], what: str
    ) -> Iterator[tuple[Variable, Diagram, _Function]]:
        """The distribution of each of the `known` variables, from the <CondProb>s under `tag`."""
        section = self._root.optional(tag)
        missing = {variable: name for name, variable in known.items()}
        for element in section.children if section else []:
            named = element.one("Var")
            outcomes = self._variables.listed(named, known, what)
            if not outcomes:
                raise named.error("<Var> names no variable")
            for outcome in outcomes:
                if missing.pop(outcome, None) is None:
                    raise named.error(f"<{tag}> gives {outcome.name!r} twice")
            function = self._function(element, outcomes, known is self._variables.current)
            if len(outcomes) > 1:
                try:
                    check_weights(function.parameter.diagram)
                except PlacedError as error:
                    fault = PlacedError(
                        f"the table of {shown(named.text)} {error}", (), error.place
                    )
                    raise function.error(fault) from None
            for outcome, table in conditionals(function.parameter.diagram, outcomes):
                yield outcome, table, function
        for name in missing.values():
            place = section or self._variables.declarations[name]
            raise place.error(f"there is no <CondProb> for {name!r} in <{tag}>")

    def _rewards(self) -> None:
        section, names = self._root.optional("RewardFunction"), self._variables.rewards
        for element in section.children if section else []:
            name = element.one("Var").text
            if self._variables.declarations.get(name, element).tag != "RewardVar":
                hint = suggestion(name[:99], names)
                raise element.one("Var").error(f"{shown(name)} is not a <RewardVar>{hint}")
            if ("reward", name) in self._functions:
                raise element.one("Var").error(f"<RewardFunction> gives {name!r} twice")
            function = self._functions["reward", name] = self._function(element, [], False)
            self.builder.reward(function.parameter.diagram, name=name)
        for name in names:
            if ("reward", name) not in self._functions:
                place = section or self._variables.declarations[name]
                raise place.error(f"there is no <Func> for {name!r} in <RewardFunction>")

    def _function(self, element: Element, outcomes: list[Variable], is_start: bool) -> _Function:
        variables, manager = self._variables, self.builder.manager
        known, what = (
            (variables.current, "a vnamePrev") if is_start else (variables.all, "declared")
        )
        parents = variables.listed(element.one("Parent"), known, what)
        if len({*parents, *outcomes}) < len(parents) + len(outcomes):
            raise element.one("Parent").error("a variable is named twice in <Var> and <Parent>")
        parameter = element.one("Parameter")
        kind = parameter.attributes.get("type", "TBL").strip().upper()
        if kind not in _CHILDREN_BY_TYPE:
            raise parameter.error(f"a <Parameter> has the type 'TBL' or 'DD', not {shown(kind)}")
        for child in parameter.children:
            if child.tag not in _CHILDREN_BY_TYPE[kind]:
                raise child.error(f"<{child.tag}> has no place in a <Parameter> of type {kind!r}")
        if kind == "TBL":
            return _Function(element, Table(parameter, manager, parents, outcomes))
        return _Function(element, Graph(parameter, manager, variables, [*parents, *outcomes]))

    def _located(self, error: ModelError) -> ElementError:
        match error.subject:
            case ("table" | "reward" as kind, *_, name):
                return self._functions[kind, name].error(error)
            case ("action", _):
                return self._root.one("StateTransitionFunction").error(str(error))
            case ("start",):
                return self._root.one("InitialStateBelief").error(str(error))
        return self._root.one("Variable").error(str(error))
