"""The statements of a file, passed on to a model builder."""

import dataclasses
from collections.abc import Iterator
from pathlib import PurePath

from ddplan.add import Diagram, Variable
from ddplan.add.variable import suggestion
from ddplan.formats.spudd.expressions import Expressions
from ddplan.formats.spudd.scanner import NUMBER, Item, Scanner, unquoted
from ddplan.model import Model, ModelBuilder, ModelError
from ddplan.model.model import check_settings

_SETTINGS = ("discount", "horizon", "tolerance")
_RESCALING = ("unnormalised", "unnormalized")
_STATEMENTS = ("init", "belief", "dd", "action", "reward", *_SETTINGS, *_RESCALING)


def parse_spudd(text: str, name: str = "model") -> Model:
    """`name` says where the text is from, in messages."""
    reader = _Reader(Scanner(text, name))
    reader.declare_variables()
    return reader.builder.manager.store.with_stack(reader.read)


@dataclasses.dataclass
class _Action:
    offset: int
    tables: dict[str, tuple[Diagram, int]] = dataclasses.field(default_factory=dict)
    costs: list[Diagram] = dataclasses.field(default_factory=list)


class _Reader:
    def __init__(self, source: Scanner) -> None:
        self.builder = ModelBuilder(
            PurePath(source.name).name, objective="cost" if source.is_cost else "reward"
        )
        self._source = source
        self._items: Iterator[Item] = source.items()
        self._ahead = next(self._items, None)
        self._states: dict[str, Variable] = {}
        self._observations: dict[str, Variable] = {}
        self._offsets: dict[str, int] = {}  # Of the statements that may come only once.
        self._settings: dict[str, float] = {}
        self._start: list[Diagram] = []
        self._rewards: list[Diagram] = []
        self._actions: dict[str, _Action] = {}

    def declare_variables(self) -> None:
        lists: dict[str, Item] = {}
        while self._ahead and self._ahead.is_group:
            item = self._next("a list of variables")
            kind = item.tokens()[1]
            if (
                kind not in ("variables", "observations")
                or lists.setdefault(kind, item) is not item
            ):
                raise self._error(item, f"expected one list of variables, found {item.shown}")
        if "variables" not in lists:
            offset = self._ahead.offset if self._ahead else 0
            raise self._source.error(offset, "a SPUDD file begins with '(variables ...)'")
        if "observations" in lists:  # First, where the builder would move them.
            self._observations = self._declare(lists["observations"], are_states=False)
        self._states = self._declare(lists["variables"], are_states=True)
        outcomes = {name: x.next for name, x in self._states.items()} | self._observations
        self._expressions = Expressions(self._source, self.builder.manager, outcomes)

    def read(self) -> Model:
        while self._ahead:
            self._statement(self._next("a statement"))
        if not self._actions:
            raise self._source.error(self._source.end, "the file has no actions")
        self._describe()
        try:
            model = self.builder.build()
        except ModelError as error:
            raise self._source.error(self._offset_of(error.subject), str(error)) from None
        return dataclasses.replace(model, **self._settings)  # type: ignore[arg-type]

    def _declare(self, item: Item, are_states: bool) -> dict[str, Variable]:
        declare = self.builder.state if are_states else self.builder.observation
        tokens, at, declared = item.tokens(), 2, {}
        while at < len(tokens) - 1:
            stop = tokens.index(")", at) if tokens[at] == "(" and ")" in tokens[at:][-1:] else at
            words = [unquoted(token) for token in tokens[at + 1 : stop]]
            try:
                if len(words) < 2 or any(word[0] in "([]" for word in tokens[at + 1 : stop]):
                    raise ModelError("a variable is declared as '(name value value ...)'")
                declared[words[0]] = declare(words[0], words[1:])
            except ModelError as error:
                raise self._source.error(item.offset_of(at), str(error)) from None
            at = stop + 1
        return declared

    def _statement(self, word: Item) -> None:
        keyword = word.text
        if keyword not in _STATEMENTS:
            raise self._error(
                word, f"unexpected {word.shown}{suggestion(keyword[:99], _STATEMENTS)}"
            )
        if keyword not in ("dd", "action", *_RESCALING):
            once = "init" if keyword == "belief" else keyword
            if once in self._offsets:
                raise self._error(word, f"{keyword!r} is given twice")
            self._offsets[once] = word.offset
        self._offsets[keyword] = word.offset
        if keyword == "dd":
            self._expressions.define(self._word("a name"), self._group("a tree"))
            if (end := self._next("'enddd'")).text != "enddd":
                raise self._error(end, f"expected 'enddd', found {end.shown}")
        elif keyword == "action":
            self._action()
        elif keyword == "init":
            self._start = self._expressions.evaluate(self._group("a tree")).split("*")
        elif keyword == "belief":
            while (name := self._word("'endbelief'")).text != "endbelief":
                variable = self._lookup(name, self._states, ["endbelief"])
                self._start.append(
                    self._expressions.evaluate(self._group("a tree"), variable).whole()
                )
        elif keyword == "reward":
            self._rewards = self._terms()
        elif keyword in _SETTINGS:
            self._setting(keyword)

    def _setting(self, keyword: str) -> None:
        word = self._word("a number")
        if not NUMBER.fullmatch(word.text) or (self._ahead and NUMBER.fullmatch(self._ahead.text)):
            raise self._error(word, f"the {keyword} must be one number, written like 0.95")
        value = float(word.text)
        self._settings[keyword] = (
            int(value) if keyword == "horizon" and value.is_integer() else value
        )
        try:
            check_settings(**self._settings)  # type: ignore[arg-type]
        except ModelError as error:
            raise self._error(word, str(error)) from None

    def _action(self) -> None:
        name = self._word("the action's name")
        if name.name in self._actions:
            raise self._error(name, f"the action {name.name!r} is defined twice")
        action = self._actions[name.name] = _Action(name.offset)
        if (
            self._ahead
            and NUMBER.fullmatch(self._ahead.text)
            and self._ahead.text not in self._states
        ):
            action.costs += self._terms()
        while True:
            word = self._word("'endaction'")
            if word.name in self._states and word.name not in action.tables:
                self._table(action, word, self._states[word.name].next)
            elif word.text == "cost":
                action.costs += self._terms()
            elif word.text == "observe":
                while (word := self._word("'endobserve'")).text != "endobserve":
                    self._table(
                        action, word, self._lookup(word, self._observations, ["endobserve"])
                    )
            elif word.text == "endaction":
                break
            else:
                keywords = ["cost", "observe", "endaction"]
                self._table(action, word, self._lookup(word, self._states, keywords).next)
        for variable in self._states.keys() - action.tables.keys():
            message = f"action {name.name!r} has no table for {variable!r}"
            raise self._error(name, f"{message}; to keep its value, write (SAME{variable})")

    def _table(self, action: _Action, name: Item, outcome: Variable) -> None:
        if name.name in action.tables:
            raise self._error(name, f"this action has two tables for {name.name!r}")
        table = self._expressions.evaluate(self._group("a table"), outcome).whole()
        action.tables[name.name] = table, name.offset

    def _terms(self) -> list[Diagram]:
        item = self._next("a tree or a number")
        if NUMBER.fullmatch(item.text):
            return [self.builder.manager.constant(float(item.text))]
        if not item.is_group:
            raise self._error(item, f"expected a tree or a number, found {item.shown}")
        return self._expressions.evaluate(item).split("+")

    def _describe(self) -> None:
        """Done last, because a statement can change the meaning of earlier ones."""
        builder = self.builder
        normalise = any(keyword in self._offsets for keyword in _RESCALING)
        name = "action"
        while name in builder.manager.layout.encodings:
            name += "_"
        builder.action_variable(name, self._actions)
        builder.start_jointly(*self._start, normalise=normalise)
        for term in self._rewards:
            builder.reward(term, name="the reward")
        users: dict[tuple[str, Diagram], list[str]] = {}
        for name, action in self._actions.items():
            for variable, (table, _) in action.tables.items():
                users.setdefault((variable, table), []).append(name)
            for term in action.costs:
                builder.cost(term, when=name, name=f"the cost of {name!r}")
        sensors = [table for variable, table in users if variable in self._observations]
        primes = {x: x.next for x in self._states.values()} if self._senses_next(sensors) else {}
        for (variable, table), names in users.items():
            if variable in self._states:
                builder.transition(variable, table, when=names, normalise=normalise)
            else:
                builder.observe(variable, table.rename(primes), when=names, normalise=normalise)

    def _senses_next(self, sensors: list[Diagram]) -> bool:
        """Whether an unprimed variable in `observe` means the next state, as in SPUDD's own
        dialect, or the current one, as in Symbolic Perseus's."""
        if "init" in self._offsets:
            return "belief" in self._offsets
        read = {x.name for table in sensors for x in table.support}
        if read & self._states.keys() and not any(name.endswith("'") for name in read):
            raise self._source.error(
                None,
                "an unprimed variable in 'observe' means the next state in a file with 'belief', "
                "and the current one in a file with 'init'; this file has neither, so add one",
            )
        return False

    def _offset_of(self, subject: tuple[str, ...]) -> int | None:
        match subject:
            case ("table", action, variable):
                return self._actions[action].tables[variable][1]
            case ("action", action):
                return self._actions[action].offset
            case ("reward", name):
                costs = {f"the cost of {a!r}": action.offset for a, action in self._actions.items()}
                return costs.get(name, self._offsets.get("reward"))
            case ("start",):
                return self._offsets.get("init")
        return None

    def _lookup(self, word: Item, variables: dict[str, Variable], keywords: list[str]) -> Variable:
        if word.name not in variables:
            hint = suggestion(word.name, [*keywords, *variables])
            raise self._error(word, f"unexpected {word.shown}{hint}")
        return variables[word.name]

    def _next(self, expected: str) -> Item:
        item = self._ahead
        if item is None:
            raise self._source.error(self._source.end, f"the file ends where {expected} should be")
        self._ahead = next(self._items, None)
        return item

    def _word(self, expected: str) -> Item:
        return self._checked(self._next(expected), False, expected)

    def _group(self, expected: str) -> Item:
        return self._checked(self._next(expected), True, f"{expected} in brackets")

    def _checked(self, item: Item, is_group: bool, expected: str) -> Item:
        if item.is_group != is_group:
            raise self._error(item, f"expected {expected}, found {item.shown}")
        return item

    def _error(self, item: Item, message: str) -> ModelError:
        return self._source.error(item.offset, message)
