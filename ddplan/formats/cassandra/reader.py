"""The statements of a file, passed on to a model builder."""

import functools
from collections.abc import Hashable, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from ddplan.add import ANY, Diagram, Variable
from ddplan.add.variable import suggestion
from ddplan.formats.cassandra.scanner import Positions, Words
from ddplan.formats.entries import EACH, Entries
from ddplan.formats.source import Source, check_count, shown, whole_number
from ddplan.model import UNIFORM, Model, ModelBuilder, ModelError
from ddplan.model.model import Objective
from ddplan.model.tables import identity
from ddplan.model.validation import PlacedError

_LISTS = ("observations", "actions", "states")
_PREAMBLE = ("discount", "values", *_LISTS)
_SUBSETS = ("include", "exclude")
_TABLES = ("T", "O", "R")
_FEW_CROSSINGS = 1 << 16
_OBJECTIVES: dict[str, Objective] = {
    "reward": "reward",
    "rewards": "reward",
    "cost": "cost",
    "costs": "cost",
}


def parse_cassandra(text: str, name: str = "model") -> Model:
    """`name` says where the text is from, in messages."""
    return _Reader(Words(Source(text, name)), name).read()


class _Reader:
    def __init__(self, words: Words, name: str) -> None:
        self._words = words
        self._ends = words.ends.copy()
        self._statements: dict[str, int] = {}  # Those that come only once, by their number.
        self._find_statements()
        self._builder = self._begin(PurePath(name).name)
        # Observations on top, where the builder would move them; then the action, to be cut away.
        self._variables = {kind: self._declare(kind) for kind in _LISTS if kind in self._statements}

    def read(self) -> Model:
        builder, action, state = self._builder, *map(self._variables.get, _LISTS[1:])
        assert action is not None and state is not None
        sensed = [self._variables["observations"]] if "observations" in self._variables else []
        shorthands = {"uniform": builder.manager.constant(1 / state.size)}
        shorthands["identity"] = identity(state)
        shorthands["reset"] = self._start(state).rename({state: state.next})
        tables = {"T": self._entries("T", [action, state, state.next], shorthands)}
        builder.transition(state, transitions := tables["T"].diagram())
        for observation in sensed:
            uniform = {"uniform": builder.manager.constant(1 / observation.size)}
            tables["O"] = self._entries("O", [action, state.next, observation], uniform)
            builder.observe(observation, tables["O"].diagram())
        if not sensed and len(strays := self._words.heads[self._are("O")]):
            raise self._words.error(strays[0], "an 'O:' line needs 'observations:' to be declared")
        tables["R"] = self._entries("R", [action, state, state.next, *sensed], {})
        pay = builder.reward if builder.objective == "reward" else builder.cost
        pay(_rewards(tables["R"], transitions), name=builder.objective)
        try:
            return builder.build()
        except PlacedError as error:
            kind = "R" if error.subject[0] == "reward" else "OT"[error.subject[2] == state.name]
            outcomes = [] if kind == "R" else tables[kind].variables[-1:]
            if (position := tables[kind].find(error.place, outcomes)) is not None:
                raise self._words.error(position, str(error)) from None
            message = f"{error}; the file ends with no '{kind}:' line for that"
            raise self._words.error(len(self._words), message) from None

    def _find_statements(self) -> None:
        words = self._words
        first = int(words.heads[0]) if len(words.heads) else len(words)
        for statement in np.flatnonzero(~np.any([self._are(kind) for kind in _TABLES], axis=0)):
            head = words.heads[statement]
            keyword = words[head]
            if keyword in _SUBSETS and head and words[head - 1] == "start":
                keyword = "start"
                if statement:
                    self._ends[statement - 1] -= 1
                else:
                    first -= 1
            if keyword not in (*_PREAMBLE, "start"):
                known = [*_PREAMBLE, "start", *_TABLES]
                hint = suggestion(keyword.upper() if len(keyword) == 1 else keyword[:99], known)
                raise words.error(head, f"unexpected {shown(keyword + ':')}{hint}")
            if self._statements.setdefault(keyword, int(statement)) != statement:
                raise words.error(head, f"'{keyword}:' is given twice")
        if first or not len(words.heads):
            message = f"expected a statement such as 'discount: 0.95', found {shown(words[0])}"
            raise words.error(0, message)
        for kind in ("states", "actions"):
            if kind not in self._statements:
                raise words.error(len(words), f"the file ends with no '{kind}:' declared")

    def _begin(self, name: str) -> ModelBuilder:
        objective, discount = self._body("values"), self._body("discount")
        if objective is not None and (stated := " ".join(objective)) not in _OBJECTIVES:
            raise self._error("values", f"the values are 'reward' or 'cost', not {shown(stated)}")
        numbers = None if discount is None else self._numbers("discount", 1).tolist()
        try:
            return ModelBuilder(
                name,
                discount=numbers[0] if numbers else None,
                objective=_OBJECTIVES[objective[0]] if objective else "reward",
            )
        except ModelError as error:
            raise self._error("discount", str(error)) from None

    def _declare(self, kind: str) -> Variable:
        names = self._body(kind) or []
        count = whole_number(names[0]) if len(names) == 1 else None
        values: Sequence[Hashable] = names if count is None else range(count)
        declare = {
            "observations": self._builder.observation,
            "actions": self._builder.action_variable,
            "states": self._builder.state,
        }
        try:
            check_count(len(values), kind, kind == "actions")
            for position, name in enumerate(names if count is None else []):
                if name in ("*", ":", *_PREAMBLE) or whole_number(name) not in (None, position):
                    raise ModelError(f"{shown(name)} cannot be the name of one of the {kind}")
            return declare[kind](kind[:-1], values)
        except ModelError as error:
            raise self._error(kind, str(error)) from None

    def _start(self, state: Variable) -> Diagram:
        """Give the builder the start distribution, and return it."""
        weights = np.ones(state.size)
        body, table = self._body("start"), UNIFORM
        if body is not None and body != ["uniform"]:
            head, end = self._span("start")
            is_one_state = len(body) == 1 and (state.size > 1 or self._words.numbers[end - 1] != 1)
            if self._words[head] in _SUBSETS or is_one_state:
                is_listed = np.zeros(state.size, bool)
                codes = self._codes(np.arange(head + 2, end), state)
                is_listed[slice(None) if ANY in codes else codes] = True
                weights *= is_listed != (self._words[head] == "exclude")
                weights /= max(weights.sum(), 1)
            else:
                weights = self._numbers("start", state.size)
            table = weights  # type: ignore[assignment]
        try:
            self._builder.start(state, table)
        except ModelError as error:
            raise self._error("start", str(error)) from None
        return self._builder.manager.from_numpy(weights / weights.sum(), [state])

    def _entries(
        self, kind: str, variables: list[Variable], shorthands: dict[str, Diagram]
    ) -> Entries:
        """All the lines of one kind. The variables that a line leaves out are listed after it."""
        words, chosen = self._words, self._are(kind)
        heads, ends = words.heads[chosen], self._ends[chosen]
        fields = words.field_counts(heads)
        firsts = heads + 1 + 2 * fields

        def refuse(is_wrong: Any, problem: str) -> None:
            for line in np.flatnonzero(is_wrong)[:1]:
                raise words.error(heads[line], f"{words.shown(heads[line], ends[line])} {problem}")

        refuse(firsts > ends, "is cut short")
        # An MDP's reward is often written with a `*` where a POMDP has the observation.
        is_padded = (kind == "R") & (fields == 4) & words.spell(firsts - 1, "*")
        refuse((fields > len(variables)) & ~is_padded, "has too many colons")
        codes = np.full((len(heads), len(variables)), EACH)
        for column, variable in enumerate(variables):
            is_given = fields > column
            codes[is_given, column] = self._codes(heads[is_given] + 2 + 2 * column, variable)

        cases: dict[int, Diagram] = {}
        is_numeric = np.ones(len(heads), bool)
        for word, case in shorthands.items():
            uses = words.spell(firsts, word) & (ends == firsts + 1)
            uses &= fields <= (1 if word == "identity" else 2)
            cases |= dict.fromkeys(np.flatnonzero(uses).tolist(), case)
            is_numeric &= ~uses
        words.check_numbers(firsts[is_numeric], ends[is_numeric])
        needed = np.where(codes == EACH, [x.size for x in variables], 1).prod(axis=1)
        for line in np.flatnonzero(is_numeric & (ends - firsts != needed))[:1]:
            raise self._miscount(heads[line], firsts[line], ends[line], needed[line])
        return Entries(self._builder.manager, variables, codes, firsts, words.numbers, cases)

    def _codes(self, positions: Positions, variable: Variable) -> Positions:
        return self._words.translate(positions, functools.partial(_code, variable))

    def _numbers(self, keyword: str, count: int) -> Any:
        head, end = self._span(keyword)
        self._words.check_numbers(np.array([head + 2]), np.array([end]))
        if end - head - 2 != count:
            raise self._miscount(head, head + 2, end, count)
        return self._words.numbers[head + 2 : end]

    def _miscount(self, head: int, first: int, end: int, needed: int) -> ModelError:
        words = self._words
        message = f"{words.shown(head, first)} needs {needed:,} number{'s' * int(needed > 1)}"
        is_cut = end == len(words) and end - first < needed
        hint = "; is the file cut short?" if is_cut else ""
        return words.error(head, f"{message}, not {end - first:,}{hint}")

    def _are(self, kind: str) -> Any:
        return self._words.spell(self._words.heads, kind)

    def _span(self, keyword: str) -> tuple[int, int]:
        statement = self._statements[keyword]
        return int(self._words.heads[statement]), int(self._ends[statement])

    def _body(self, keyword: str) -> list[str] | None:
        if keyword not in self._statements:
            return None
        head, end = self._span(keyword)
        return self._words.between(head + 2, end)

    def _error(self, keyword: str, message: str) -> ModelError:
        return self._words.error(self._span(keyword)[0], message)


def _rewards(entries: Entries, transitions: Diagram) -> Diagram:
    """Where many lines by state cross many by next state, only possible steps keep a reward."""
    any_state, any_next = (entries.codes[:, 1:3] == ANY).T
    by_state, by_next = ~any_state & any_next, any_state & ~any_next
    width = np.where(entries.codes[by_next, 2] == EACH, entries.variables[2].size, 1).sum()
    if by_state.sum() * width <= _FEW_CROSSINGS:
        return entries.diagram()
    return entries.diagram_within(transitions, by_next)


def _code(variable: Variable, word: str) -> int:
    if word == "*":
        return ANY
    if word in variable.encoding.codes:
        return variable.index(word)
    position = whole_number(word)
    if position is not None and position < variable.size:
        return position
    is_named = position is None and isinstance(variable.values[0], str)
    numbered = f"; they are numbered from 0 to {variable.size - 1}"
    hint = suggestion(word[:99], variable.values) if is_named else numbered
    raise ValueError(f"there is no {variable.name.rstrip(chr(39))} {shown(word)}{hint}")
