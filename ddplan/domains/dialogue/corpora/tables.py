"""CSV logs: a row for each turn, or for each message."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, TextIO

from ddplan.domains.dialogue.corpora import fields
from ddplan.domains.dialogue.corpora.fields import Naming, read_fields
from ddplan.domains.dialogue.corpora.messages import Message, check_speaker, paired
from ddplan.domains.dialogue.corpora.sources import Source
from ddplan.domains.dialogue.record import Dialogue, Turn
from ddplan.model import ModelError

_DELIMITERS = ",;\t|"
_TITLE_LINES = 20
_CONTENT = ("system", "said", "heard", "prompt", "text")
_NUMBERS = ("turn", "confidence", "time", "system_start", "system_end", "user_start", "user_end")
_TOTALS = ("total", "totals", "sum")
_LONGEST_CELL = 1 << 24


@dataclass
class _Gathered:
    """The rows of one dialogue, which need not be next to each other."""

    line: int
    about: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    rows: list[tuple[float, Any]] = field(default_factory=list)
    numbers: set[float] = field(default_factory=set)


class _Table:
    def __init__(self, header: list[str], names: dict[str, str], delimiter: str) -> None:
        self.header, self.has_decimal_commas = header, delimiter == ";"
        self.by_message = "speaker" in names and "prompt" not in names
        self.readers = fields.MESSAGE_FIELDS if self.by_message else fields.TURN_FIELDS
        wanted = {"dialogue", "turn", *self.readers, *fields.DIALOGUE_FIELDS}
        self.places = {f: header.index(name) for f, name in names.items() if f in wanted}
        # A column such as `ticket` stays among the others, to be split by under that name too.
        used = {i for f, i in self.places.items() if f in (*self.readers, "turn", header[i])}
        self.others = {name: i for i, name in enumerate(header) if name and i not in used}
        self.numbers = [name for name in _NUMBERS if name in self.places]
        self.blank = {name for name in _CONTENT if name in self.places}
        """The columns that no row has filled so far."""
        self.dialogues: dict[str, _Gathered] = {}

    def add(self, row: list[str], line: int) -> None:
        if any(row[len(self.header) :]):
            raise ModelError(
                f"it has {len(row)} cells, and the header {len(self.header)}; "
                "a cell that holds the delimiter needs double quotes"
            )
        row += [""] * (len(self.header) - len(row))
        cells = {name: row[place] for name, place in self.places.items()}
        if self.has_decimal_commas:
            cells |= {name: cells[name].replace(",", ".") for name in self.numbers}
        if not (name := cells["dialogue"]):
            raise ModelError(f"its {self.header[self.places['dialogue']]!r} cell is empty")
        if name.lower() in _TOTALS and not any(cells.get(field) for field in _CONTENT):
            return
        if not (dialogue := self.dialogues.get(name)):
            dialogue = self.dialogues[name] = _Gathered(line)
        self.blank -= {name for name in self.blank if cells[name]}
        filled = [(name, cell) for name, cell in cells.items() if cell]
        for key, value in read_fields(filled, fields.DIALOGUE_FIELDS).items():
            # A dialogue begins on its first date, and ends as its last row says.
            if value is not None and (key != "date" or key not in dialogue.about):
                dialogue.about[key] = value
        for column, place in self.others.items():
            if row[place]:
                dialogue.columns.setdefault(column, row[place])
        values = read_fields(cells.items(), self.readers)
        if self.by_message:
            check_speaker(values["speaker"])
        entry = Message(**values) if self.by_message else Turn(**values)
        dialogue.rows.append((self._position(cells, dialogue), entry))

    def _position(self, cells: dict[str, str], dialogue: _Gathered) -> float:
        if "turn" not in cells:
            return 0
        number = read_fields(cells.items(), {"turn": fields.number})["turn"]
        if number is None:
            raise ModelError("it has no turn number")
        if number in dialogue.numbers and not self.by_message:
            raise ModelError(f"dialogue {cells['dialogue']!r} has turn {number:g} twice")
        dialogue.numbers.add(number)
        return number

    def finish(self, source: Source) -> Iterator[Dialogue]:
        unlogged: dict[str, Any] = dict.fromkeys(self.blank)
        for name, found in self.dialogues.items():
            rows = [row for _, row in sorted(found.rows, key=lambda row: row[0])]
            turns = paired(rows) if self.by_message else tuple(rows)
            if unlogged:
                turns = tuple(replace(turn, **unlogged) for turn in turns)
            yield Dialogue(
                name, turns, source.place(found.line), **found.about, columns=found.columns
            )


def read_table(source: Source, naming: Naming) -> list[Dialogue]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    with source.open() as file:
        top = list(itertools.islice(file, _TITLE_LINES))
        if not "".join(top).strip():
            return []
        skipped, delimiter, header = _find_header(top, source, naming)
        table = _Table(header, naming.find(tuple(header)), delimiter)
        rows = _rows(top[skipped:], file, delimiter)
        line = skipped + 1
        try:
            for cells in rows:
                row = [cell.strip() for cell in cells]
                if any(row) and row != header:  # Files that were joined repeat their header.
                    table.add(row, line)
                line = skipped + rows.line_num + 1
        except csv.Error as error:
            raise ModelError(f"{source.place(line)}: a stray or unclosed quote: {error}") from None
        except ModelError as error:
            raise ModelError(f"{source.place(line)}: {error}") from None
    return list(table.finish(source))


def _rows(top: list[str], rest: TextIO, delimiter: str) -> Any:
    lines = itertools.chain(top, rest)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _find_header(top: list[str], source: Source, naming: Naming) -> tuple[int, str, list[str]]:
    """The first line that, under some delimiter, names the columns that a log needs."""
    if "\0" in top[0]:
        raise ModelError(f"{source.name}: this is not UTF-8 text; save it as UTF-8")
    candidates = []
    for (index, line), delimiter in itertools.product(enumerate(top), _DELIMITERS):
        [cells] = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        header = [cell.strip() for cell in cells]
        names = naming.find(tuple(header))
        if not _lacking(names, naming):
            counts = Counter(map(fields.plain, header))
            if twice := [name for name in names.values() if counts[fields.plain(name)] > 1]:
                raise ModelError(f"{source.place(index + 1)}: two columns are called {twice[0]!r}")
            return index + 1, delimiter, header
        candidates.append((len(names), len(header) > 1, -index, header))
    *_, index, header = max(candidates)
    raise ModelError(
        f"{source.place(1 - index)}: {_lacking(naming.find(tuple(header)), naming)}; "
        f"the columns are {', '.join(repr(name[:40]) for name in header[:30])}"
    )


def _lacking(names: dict[str, str], naming: Naming) -> str | None:
    if absent := [column for name, column in naming.chosen.items() if name not in names]:
        return f"there is no column {absent[0]!r}"
    if "dialogue" not in names:
        return "no column says which dialogue a row is in (name one: --column dialogue=NAME)"
    if names.keys().isdisjoint(_CONTENT):
        return "no column holds words or acts (name them: --column prompt=NAME --column text=NAME)"
    return None
