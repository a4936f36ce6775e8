"""The two kinds of <Parameter>, a table (TBL) and a decision diagram (DD), as diagrams."""

import bisect
import functools
import math
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from ddplan import add
from ddplan.add import ANY, Diagram, Manager, Variable
from ddplan.add.variable import suggestion
from ddplan.formats.entries import EACH, Entries
from ddplan.formats.pomdpx.document import Element
from ddplan.formats.pomdpx.variables import Variables, lookup
from ddplan.formats.source import not_a_number, number, shown
from ddplan.model.tables import same

Place = Mapping[str, Hashable]
_WILDCARDS = {"*": ANY, "-": EACH}
_SUBDAGS = ("deterministic", "persistent", "uniform", "template")


class Table:
    """A function of `parents` and `outcomes`; a reward has none of the latter."""

    def __init__(
        self,
        parameter: Element,
        manager: Manager,
        parents: Sequence[Variable],
        outcomes: Sequence[Variable],
    ) -> None:
        self._manager, self._parents, self._outcomes = manager, parents, outcomes
        self._variables = variables = [*parents, *outcomes]
        self._same = functools.cache(same)
        self._elements = parameter.children
        self._firsts: list[int] = []
        numbers: list[float] = []
        rows, cases = [], {}
        meanings = [x.encoding.codes | _WILDCARDS for x in variables]
        for position, entry in enumerate(self._elements):
            rows.append(codes := self._codes(entry.one("Instance"), meanings))
            self._firsts.append(len(numbers))
            listed = entry.one("ProbTable", "ValueTable")
            if outcomes and listed.text in ("identity", "uniform"):
                cases[position] = self._shorthand(listed, codes)
                numbers.append(0)
            else:
                sizes = (x.size for x, code in zip(variables, codes, strict=True) if code == EACH)
                numbers += _numbers(listed, math.prod(sizes) if EACH in codes else 1)
        columns = np.array(rows, np.int64).reshape(len(rows), len(variables))
        firsts = np.array(self._firsts, np.int64)
        self._entries = Entries(manager, variables, columns, firsts, np.array(numbers), cases)
        self.diagram = self._entries.diagram()

    def source_of(self, place: Place) -> Element | None:
        position = self._entries.find(place, self._outcomes)
        if position is None:
            return None
        entry = self._elements[bisect.bisect_right(self._firsts, position) - 1]
        return entry.one("ProbTable", "ValueTable")

    def _codes(self, instance: Element, meanings: list[dict[Hashable, int]]) -> list[int]:
        words = instance.text.split()
        if len(words) != len(meanings):
            names = ", ".join(variable.name for variable in self._variables)
            raise instance.error(
                f"<Instance> needs a value for each of ({names}), and has {len(words)}"
            )
        try:
            return list(map(dict.__getitem__, meanings, words))
        except KeyError:
            pairs = zip(self._variables, words, strict=True)
            return [_WILDCARDS.get(word) or _code(instance, x, word) for x, word in pairs]

    def _shorthand(self, element: Element, codes: list[int]) -> Diagram:
        coded = dict(zip(self._variables, codes, strict=True))
        if element.text == "uniform":
            free = [x for x in self._outcomes if coded[x] < 0] or self._outcomes
            return self._manager.constant(1 / math.prod(x.size for x in free))
        rows = [x for x in self._parents if coded[x] == EACH]
        columns = [x for x in self._outcomes if coded[x] == EACH]
        if not rows or [x.size for x in rows] != [x.size for x in columns]:
            raise element.error(
                "'identity' needs '-' for the variable and for a parent of its size"
            )
        return add.product(map(self._same, rows, columns))


class Graph:
    """A <DAG> and its templates. It may be far deeper than Python can recurse."""

    def __init__(
        self, parameter: Element, manager: Manager, variables: Variables, read: Sequence[Variable]
    ) -> None:
        self._manager = manager
        readable = set(read)
        self._known = {name: x for name, x in variables.all.items() if x in readable}
        self._previous = dict(zip(variables.next.values(), variables.current.values(), strict=True))
        self._root = parameter.one("DAG").one()
        self._templates: dict[str, Element] = {}
        for template in parameter.all("SubDAGTemplate"):
            if template["id"] in self._templates:
                raise template.error(f"the template {shown(template['id'])} is defined twice")
            self._templates[template["id"]] = template.one()
        self.diagram = self._evaluate()

    def source_of(self, place: Place) -> Element | None:
        """The deepest element that `place` leads to."""
        element = self._root
        while parts := self._parts(element):
            if element.tag == "Node":
                value = place.get(self._variable(element).name)
                parts = [edge.one() for edge in element.children if edge["val"] == value]
            if not parts:
                break
            [element] = parts
        return element

    def _evaluate(self) -> Diagram:
        made: dict[Element, Diagram] = {}
        begun: dict[Element, list[Element]] = {}
        pending = [self._root]
        while pending:
            element = pending[-1]
            if element in made:
                pending.pop()
            elif element in begun:
                made[element] = self._combine(element, [made[part] for part in begun.pop(element)])
            else:
                parts = begun[element] = self._parts(element)
                if any(part in begun for part in parts):
                    raise element.error("the templates use each other in a cycle")
                pending += parts
        return made[self._root]

    def _parts(self, element: Element) -> list[Element]:
        if element.tag == "SubDAG" and element["type"] == "template":
            if (name := element["idref"]) not in self._templates:
                hint = suggestion(name[:99], self._templates)
                raise element.error(f"there is no template {shown(name)}{hint}")
            return [self._templates[name]]
        return [edge.one() for edge in element.children]

    def _combine(self, element: Element, parts: list[Diagram]) -> Diagram:
        if element.tag == "Terminal":
            return self._manager.constant(_numbers(element, 1)[0])
        if element.tag == "SubDAG":
            return parts[0] if parts else self._shorthand(element)
        variable, cases = self._variable(element), {}
        for edge, part in zip(element.children, parts, strict=True):
            _code(edge, variable, edge["val"])
            if edge["val"] in cases:
                raise edge.error(f"{variable.name!r} has two edges for {edge['val']!r}")
            cases[edge["val"]] = part
        return variable.select(cases, default=0)

    def _shorthand(self, element: Element) -> Diagram:
        if (kind := element["type"]) not in _SUBDAGS:
            raise element.error(
                f"there is no SubDAG {shown(kind)}{suggestion(kind[:99], _SUBDAGS)}"
            )
        variable = self._variable(element)
        if kind == "uniform":
            return self._manager.constant(1 / variable.size)
        if kind == "deterministic":
            return variable.indicator(variable.values[_code(element, variable, element["val"])])
        if variable not in self._previous:
            raise element.error("only the vnameCurr of a state variable can be persistent")
        return same(self._previous[variable], variable)

    def _variable(self, element: Element) -> Variable:
        return lookup(element, element["var"], self._known, "in this function's <Var> or <Parent>")


def _code(element: Element, variable: Variable, word: str) -> int:
    try:
        return variable.index(word if word in variable.encoding.codes else word[:99])
    except ValueError as error:
        raise element.error(str(error)) from None


def _numbers(element: Element, count: int) -> list[float]:
    words = element.text.split()
    values = list(map(number, words))
    if None in values:
        raise element.error(not_a_number(words[values.index(None)]))
    if len(values) != count:
        needed = f"{count:,} numbers" if count > 1 else "one number"
        raise element.error(f"<{element.tag}> needs {needed} here, not {len(values):,}")
    return values  # type: ignore[return-value]
