"""A model, flattened: one list of states and one of observations, and a line for each entry."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from ddplan import add
from ddplan.add import Diagram
from ddplan.add.layout import MAX_VALUES
from ddplan.formats.writing.draft import Draft
from ddplan.formats.writing.encodings import hold_observations, observe_by_copies
from ddplan.formats.writing.merging import MAX_ENTRIES, Group, joint_tables, size_of, values_of
from ddplan.formats.writing.text import decimal, entry_lines, spelled, with_wildcard
from ddplan.model import Model

_KEYWORDS = (
    *("discount", "values", "reward", "cost", "states", "actions", "observations"),
    *("start", "include", "exclude", "T", "O", "R", "uniform", "identity", "reset"),
)
_ADVICE = "a .spudd or .pomdpx file stays factored"
_LONGEST_LABEL = 24
"""Where names are longer, the lines give numbers."""


def write_cassandra(model: Model) -> Iterator[str]:
    draft = Draft(model, "Cassandra")
    _check_sizes(draft)
    hold_observations(draft)
    observe_by_copies(draft)
    _check_sizes(draft)
    try:
        yield from _Writer(draft).lines()
    except add.TooManyEntriesError:
        what = f"over {MAX_ENTRIES:,} entries of one kind, as the model has when it is flattened"
        raise draft.refusal(f"{what}; {_ADVICE}") from None


def _check_sizes(draft: Draft) -> None:
    for what, group in (("states", draft.states), ("observations", draft.observations)):
        if (size := size_of(group)) > MAX_VALUES:
            count = f"{size:,}" if size < 10**15 else f"over 2^{size.bit_length() - 1}"
            raise draft.refusal(f"{count} {what}: the limit is {MAX_VALUES:,}; {_ADVICE}")


class _Writer:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._labels: dict[str, Any] = {}

    def lines(self) -> Iterator[str]:
        draft = self._draft
        states, observations = draft.states, draft.observations
        after = [x.next for x in states]
        transitions = joint_tables(draft, states, after)
        sensors = joint_tables(draft, after, observations)
        yield from (f"# {note}\n" for note in dict.fromkeys(draft.notes))
        if draft.discount is not None:
            yield f"discount: {decimal(draft.discount)}\n"
        yield f"values: {'cost' if draft.is_cost else 'reward'}\n"
        yield self._declare("states", values_of(states))
        yield self._declare("actions", [step.name for step in draft.steps])
        if observations:
            yield self._declare("observations", values_of(observations))
        yield self._start()

        state, zero = self._labels["states"], draft.manager.constant(0)
        yield from self._table("T: {} : %s : %s %s", transitions, [states, after], [state, state])
        if observations:
            labels = [state, self._labels["observations"]]
            yield from self._table("O: {} : %s : %s %s", sensors, [after, observations], labels)
        sign = -1 if draft.is_cost else 1
        paid = [sign * add.total([zero, *(f for _, f in step.rewards)]) for step in draft.steps]
        line = "R: {} : %s : * : * %s" if observations else "R: {} : %s : * %s"
        yield from self._table(line, paid, [states], [state])

    def _declare(self, kind: str, values: Sequence[object]) -> str:
        numbers = list(map(str, range(len(values))))
        if numbers == list(map(str, values)) or values == [()]:
            self._labels[kind] = with_wildcard(numbers)
            return f"{kind}: {len(values)}\n"
        names = spelled(values, lambda name: _word(name, kind[0]), _KEYWORDS)
        is_short = max(map(len, names)) <= _LONGEST_LABEL
        self._labels[kind] = with_wildcard(names if is_short else numbers)
        return f"{kind}: {' '.join(names)}\n"

    def _start(self) -> str:
        """Other tools take no vector in an MDP, so there it is the last resort."""
        draft = self._draft
        start = add.product([draft.manager.constant(1), *draft.start.values()])
        chances = start.to_numpy([x for x in draft.states if x.size > 1]).ravel()
        if not draft.observations and not start.support:
            return ""
        if not draft.observations and len(possible := chances.nonzero()[0]) == 1:
            return f"start: {self._labels['states'][possible[0]]}\n"
        return f"start: {' '.join(map(decimal, chances.tolist()))}\n"

    def _table(
        self, line: str, tables: list[Diagram], columns: list[Group], labels: list[Any]
    ) -> Iterator[str]:
        """The lines for each action's table, or for all at once if they have the same."""
        yield "\n"
        room = MAX_ENTRIES
        actions = ["*"] if len(set(tables)) == 1 else self._labels["actions"]
        for action, table in zip(actions, tables, strict=False):
            codes, values = table.to_entries(columns, wildcards=True, limit=room)
            room -= len(values)
            yield from entry_lines(line.format(action) + "\n", labels, codes, values)


def _word(name: str, initial: str) -> str:
    """ASCII letters, digits, `_` and `-`, beginning with a letter."""
    if not name.isascii():
        letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
        name = "".join(c if c.isascii() else f"u{ord(c):x}" for c in letters)
    word = re.sub(r"[^\w-]+", "_", name)
    return word if word[:1].isalpha() else initial + word
