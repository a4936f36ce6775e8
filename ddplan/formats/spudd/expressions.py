"""Evaluating the trees and formulas of a file as diagrams."""

import contextlib
import functools
from collections.abc import Generator, Hashable, Mapping
from typing import Any, NamedTuple

from ddplan import add
from ddplan.add import Diagram, Manager, Variable
from ddplan.add.variable import suggestion
from ddplan.formats.source import Source
from ddplan.formats.spudd.scanner import NUMBER, Item, unquoted
from ddplan.model import ModelError
from ddplan.model.tables import identity

_Parser = Generator[Any, Diagram, Diagram]
"""Yields when it needs the expression that comes next, and is sent its diagram. Trees are as deep
as a model has variables, which Python's own recursion would not survive."""


class Formula(NamedTuple):
    """An expression whose outermost sum or product has not been carried out."""

    operator: str
    operands: list[Diagram]

    def whole(self) -> Diagram:
        return (add.total if self.operator == "+" else add.product)(self.operands)

    def split(self, operator: str) -> list[Diagram]:
        return self.operands if operator == self.operator else [self.whole()]


class Expressions:
    def __init__(self, source: Source, manager: Manager, outcomes: Mapping[str, Variable]) -> None:
        """`outcomes` has the next value of each state variable, and each observation, by name."""
        self.source = source
        self._manager = manager
        self.outcomes = outcomes
        self.tested = {name: manager[name] for name in outcomes}
        self.tested |= {name + "'": outcome for name, outcome in outcomes.items()}
        self._definitions: dict[str, Item] = {}
        self._named: dict[str, Formula] = {}
        self._seen: dict[tuple[str, Variable | None], Formula] = {}
        self.constant = functools.cache(manager.constant)
        self.select = functools.cache(Variable.select)
        self.test = functools.cache(_tested)

    def define(self, name: Item, body: Item) -> None:
        if name.name in self._definitions:
            raise self.source.error(name.offset, f"the dd {name.name!r} is defined twice")
        # One with vector leaves means something only once it is used in a table.
        with contextlib.suppress(_NeedsOutcomeError):
            self._named[name.name] = self.formula(body)
        self._definitions[name.name] = body

    def evaluate(self, item: Item, outcome: Variable | None = None) -> Formula:
        """A vector leaf is a distribution of `outcome`."""
        try:
            return self.formula(item, outcome)
        except _NeedsOutcomeError as error:
            message = "a list of numbers belongs in a variable's table; here a leaf is one number"
            raise self.source.error(error.args[0], message) from None

    def formula(self, item: Item, outcome: Variable | None = None) -> Formula:
        if (item.text, outcome) not in self._seen:
            self._seen[item.text, outcome] = _Evaluation(self, item, outcome).run()
        return self._seen[item.text, outcome]

    def reference(self, name: str, outcome: Variable | None) -> Formula:
        if name in self._named:
            return self._named[name]
        if name in self._definitions:
            return self.formula(self._definitions[name], outcome)
        self._named[name] = Formula("*", [self._predefined(name)])
        return self._named[name]

    def _predefined(self, name: str) -> Diagram:
        kept = name.removeprefix("SAME")
        if kept != name and kept in self.outcomes and self.outcomes[kept].name != kept:
            return identity(self._manager[kept])
        readings = [
            (self.outcomes[name[:cut]], name[cut:])
            for cut in range(1, len(name))
            if name[:cut] in self.outcomes and name[cut:] in self.outcomes[name[:cut]].values
        ]
        if len(readings) > 1:
            meanings = " or ".join(f"{x.name} = {value}" for x, value in readings)
            raise ValueError(f"{name!r} could mean {meanings}")
        if not readings:
            known = [*self._definitions, *("SAME" + x for x in self.outcomes)]
            known += [x + str(v) for x, outcome in self.outcomes.items() for v in outcome.values]
            raise ValueError(f"{name!r} is neither a number nor a dd{suggestion(name, known)}")
        return readings[0][0].indicator(readings[0][1])


def _tested(variable: Variable, branches: tuple[tuple[Hashable, Diagram], ...]) -> Diagram:
    return variable.select(dict(branches), default=0)


class _NeedsOutcomeError(Exception):
    pass


class _Evaluation:
    """The parse of one top-level group."""

    def __init__(self, scope: Expressions, item: Item, outcome: Variable | None) -> None:
        self._scope = scope
        self._item = item
        self._outcome = outcome
        self._tokens = [*item.tokens(), "", ""]
        self._at = 0

    def run(self) -> Formula:
        try:
            return self._formula()
        except ModelError:
            raise
        except ValueError as error:
            raise self._scope.source.error(self._item.offset_of(self._at), str(error)) from None

    def _formula(self) -> Formula:
        tokens = self._tokens
        if tokens[0] == "(" and tokens[2] == ")" and not NUMBER.fullmatch(tokens[1]):
            return self._scope.reference(unquoted(tokens[1]), self._outcome)
        if tokens[0][0] != "[" or tokens[0][-1] not in "+*":
            return Formula("*", [self._expression()])
        self._at = 1
        operands = [self._expression()]
        while tokens[self._at] != "]":
            operands.append(self._expression())
        return Formula(tokens[0][-1], operands)

    def _expression(self) -> Diagram:
        waiting: list[_Parser] = []
        while True:
            value = self._begin()
            while True:
                try:
                    if isinstance(value, Diagram):
                        if not waiting:
                            return value
                        waiting[-1].send(value)
                    else:
                        waiting.append(value)
                        next(value)
                    break
                except StopIteration as finished:
                    waiting.pop()
                    value = finished.value

    def _begin(self) -> Diagram | _Parser:
        tokens, at = self._tokens, self._at
        if tokens[at] != "(":
            if tokens[at][:1] != "[":
                raise ValueError(f"expected '(' or '[', found {tokens[at]!r}")
            return self._normalised() if tokens[at][-1] == "#" else self._combination()
        if tokens[at + 1][0] in "([":
            return self._bracketed()
        return self._test() if tokens[at + 2] == "(" else self._leaf()

    def _leaf(self) -> Diagram:
        tokens, scope = self._tokens, self._scope
        first = self._at = self._at + 1
        while NUMBER.fullmatch(tokens[self._at]):
            self._at += 1
        numbers = tuple(map(float, tokens[first : self._at]))
        if len(numbers) == 1:
            leaf = scope.constant(numbers[0])
        elif numbers:
            if self._outcome is None:
                raise _NeedsOutcomeError(self._item.offset_of(first))
            leaf = scope.select(self._outcome, tuple(map(scope.constant, numbers)))
        else:
            leaf = scope.reference(unquoted(tokens[first]), self._outcome).whole()
            self._at += 1
        self._expect(")")
        return leaf

    def _test(self) -> _Parser:
        tokens = self._tokens
        self._at += 1
        variable = self._variable()
        cases: dict[Hashable, Diagram] = {}
        while tokens[self._at] == "(":
            self._at += 1
            value = variable.values[variable.index(unquoted(tokens[self._at]))]
            if value in cases:
                raise ValueError(f"{variable.name!r} has two branches for {tokens[self._at]!r}")
            self._at += 1
            cases[value] = yield
            self._expect(")")
        self._expect(")")
        return self._scope.test(variable, tuple(cases.items()))

    def _bracketed(self) -> _Parser:
        self._at += 1
        inner = yield
        self._expect(")")
        return inner

    def _combination(self) -> _Parser:
        operator = self._tokens[self._at][-1]
        if operator not in "+*":
            raise ValueError("expected '[+', '[*' or '[#'")
        self._at += 1
        operands = [(yield)]
        while self._tokens[self._at] != "]":
            operands.append((yield))
        self._at += 1
        return Formula(operator, operands).whole()

    def _normalised(self) -> _Parser:
        self._at += 1
        variable = self._variable()
        weights = yield
        self._expect("]")
        # In a table, the format's writers name the outcome with its prime or without.
        outcome = self._scope.outcomes.get(variable.name, variable)
        if outcome is self._outcome or (
            variable not in weights.support and outcome in weights.support
        ):
            variable = outcome
        sums = weights.sum(variable)
        return add.where(sums, weights / sums, 0)

    def _variable(self) -> Variable:
        name, tested = unquoted(self._tokens[self._at]), self._scope.tested
        if name not in tested:
            raise ValueError(f"there is no variable {name!r}{suggestion(name, tested)}")
        self._at += 1
        return tested[name]

    def _expect(self, token: str) -> None:
        if self._tokens[self._at] != token:
            raise ValueError(f"expected {token!r}, found {self._tokens[self._at]!r}")
        self._at += 1
