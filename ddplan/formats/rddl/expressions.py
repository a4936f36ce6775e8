"""Grounding RDDL's expressions, and compiling them to diagrams as it goes."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ddplan import add
from ddplan.add import Diagram
from ddplan.add.variable import suggestion
from ddplan.formats.rddl import values
from ddplan.formats.rddl.values import Value
from ddplan.model import ModelError

Bindings = Mapping[str, float]
"""The position of each free variable's object."""
Fluents = Callable[[str, tuple[int, ...]], Value]
"""Given a name and the positions of its arguments."""
MAX_CASES = 10**7
_FOLDS = {
    # The operation, the operand that changes nothing, and the one that decides the result.
    **dict.fromkeys(("^", "&", "forall"), ("min", 1.0, 0.0)),
    **dict.fromkeys(("|", "exists"), ("max", 0.0, 1.0)),
    "sum": ("+", 0.0, None),
    "prod": ("*", 1.0, 0.0),
    "min": ("min", math.inf, None),
    "max": ("max", -math.inf, None),
}
_INFIX = {"+", "-", "*", "/", "<", "<=", ">", ">=", "==", "~="}


class Compiler:
    """An expression is pyRDDLGym's: its kind, and then that kind's parts."""

    def __init__(self, lifted: Any, fluents: Fluents) -> None:
        self._lifted, self._fluents = lifted, fluents

    def __call__(self, expression: Any, bound: Bindings) -> Value:
        kind, parts = expression[0], expression[1]
        if kind == "pvar_expr":
            return self._fluent(parts[0], parts[1], bound)
        if kind in ("number", "boolean"):
            return float(parts)
        if kind in ("^", "&", "|"):
            return self._fold(kind, ((part, bound) for part in parts))
        if kind in _FOLDS:
            return self._fold(kind, ((parts[-1], each) for each in self._cases(parts[:-1], bound)))
        if kind == "if":
            return self._choose(self(parts[0], bound), parts[1], parts[2], bound)
        if kind == "switch":
            return self._switch(parts[0], parts[1:], bound)
        if kind == "randomvar":
            return self._draw(parts[0], parts[1], bound)
        if kind == "func":
            return values.apply(parts[0], *(self(part, bound) for part in parts[1]))
        if kind == "avg":
            count = len([*self._cases(parts[:-1], bound)])
            return values.apply("/", self(("sum", parts), bound), float(count))
        if kind == "=>":
            return self(("|", [("~", parts[:1]), parts[1]]), bound)
        if kind in _INFIX or kind in ("~", "<=>"):
            operands = [self(part, bound) for part in parts]
            signed = [0.0] * (len(operands) == 1 and kind != "~")
            return values.apply("==" if kind == "<=>" else kind, *signed, *operands)
        name = parts[0] if kind in ("pyfunc", "randomvector") else kind
        raise ModelError(f"{name} is not supported")

    def terms(self, expression: Any, bound: Bindings, scale: float = 1.0) -> Iterator[Value]:
        """A sum, term by term. As one diagram it could have a leaf for every state."""
        kind, parts = expression[0], expression[1]
        if kind in ("+", "-"):
            for position, part in enumerate(parts, 1):
                is_negated = kind == "-" and position == len(parts)
                yield from self.terms(part, bound, -scale if is_negated else scale)
        elif kind == "sum":
            for each in self._cases(parts[:-1], bound):
                yield from self.terms(parts[-1], each, scale)
        elif kind == "*" and isinstance(factor := self(parts[0], bound), float):
            yield from self.terms(parts[1], bound, scale * factor) if factor else ()
        else:
            yield values.apply("*", scale, self(expression, bound))

    def _fluent(self, name: str, arguments: Sequence[Any] | None, bound: Bindings) -> Value:
        if name not in self._lifted.variable_params:
            return self._object(name, bound)
        given = [
            self._object(part, bound) if isinstance(part, str) else self(part, bound)
            for part in arguments or ()
        ]
        if all(isinstance(part, float) for part in given):
            return self._fluents(name, tuple(map(int, given)))  # type: ignore[arg-type]
        return values.by_cases(given, lambda *each: self._fluents(name, tuple(map(int, each))))

    def _object(self, name: str, bound: Bindings) -> float:
        if name in bound:
            return bound[name]
        objects = self._lifted.object_to_index
        if name.removeprefix("@") not in objects:
            known = [*bound, *self._lifted.variable_params, *objects]
            raise ModelError(f"{name} is not declared{suggestion(name, known)}")
        return float(objects[name.removeprefix("@")])

    def _cases(self, variables: Sequence[Any], bound: Bindings) -> Iterator[Bindings]:
        names, types = zip(*(variable[1] for variable in variables), strict=True)
        objects = self._lifted.type_to_objects
        if unknown := [name for name in types if name not in objects]:
            raise ModelError(f"there is no type {unknown[0]}{suggestion(unknown[0], objects)}")
        if math.prod(len(objects[name]) for name in types) > MAX_CASES:
            raise ModelError(f"a quantifier has over {MAX_CASES:,} cases, which is the limit")
        for positions in itertools.product(*(map(float, range(len(objects[t]))) for t in types)):
            yield {**bound, **dict(zip(names, positions, strict=True))}

    def _fold(self, kind: str, cases: Iterable[tuple[Any, Bindings]]) -> Value:
        operation, neutral, decisive = _FOLDS[kind]
        operands: list[Value] = []
        for expression, bound in cases:
            value = self(expression, bound)
            if isinstance(value, float) and value == decisive:
                return value
            if not isinstance(value, float) or value != neutral:
                operands.append(value)
        return values.folded(operation, operands or [neutral])

    def _choose(self, condition: Value, then: Any, otherwise: Any, bound: Bindings) -> Value:
        if isinstance(condition, float):
            return self(then if condition else otherwise, bound)
        first, second = self(then, bound), self(otherwise, bound)
        if isinstance(first, dict) or isinstance(second, dict) or isinstance(condition, dict):
            return values.by_cases([condition], lambda holds: first if holds else second)
        return add.where(condition, first, second)

    def _switch(self, subject: Any, cases: Sequence[Any], bound: Bindings) -> Value:
        listed = {
            self._literal(case[1][0], bound): case[1][1] for case in cases if case[0] == "case"
        }
        default = next((case[1] for case in cases if case[0] == "default"), None)

        def branch(outcome: float) -> Value:
            if listed.get(outcome, default) is None:
                raise ModelError("a switch leaves out a value, and has no default")
            return self(listed.get(outcome, default), bound)

        return values.by_cases([self(subject, bound)], branch)

    def _literal(self, literal: Any, bound: Bindings) -> float:
        return self._object(literal if isinstance(literal, str) else literal[1][0], bound)

    def _draw(self, name: str, parts: Sequence[Any], bound: Bindings) -> Value:
        if name in ("KronDelta", "DiracDelta"):
            return self(parts[0], bound)
        if name == "Bernoulli":
            chance = values.expectation(self(parts[0], bound))
            return {0.0: 1 - chance, 1.0: chance}
        if name in ("Discrete", "UnnormDiscrete"):
            cases = [(self._literal(case[1][0], bound), case[1][1], bound) for case in parts[1:]]
        elif name in ("Discrete(p)", "UnnormDiscrete(p)") and len(parts) == 2:
            variable = parts[0][1][0]
            cases = [(each[variable], parts[1][0], each) for each in self._cases(parts[:1], bound)]
        else:
            raise ModelError(f"the distribution {name} is not supported")
        weights = {outcome: self._weight(expression, each) for outcome, expression, each in cases}
        if not name.startswith("Unnorm"):
            return weights
        whole = values.total(list(weights.values()))
        return {
            outcome: values.expectation(values.apply("/", w, whole))
            for outcome, w in weights.items()
        }

    def _weight(self, expression: Any, bound: Bindings) -> float | Diagram:
        weight = None if isinstance(expression, str) else self(expression, bound)
        if weight is None or isinstance(weight, dict):
            raise ModelError("a probability that is `otherwise`, or random, is not supported")
        return weight
