"""Splitting a file into its top-level words and bracketed groups.

Most of a file is the same few tables, repeated for every action. The brackets are matched in one
vectorised pass, so that a group whose text has been seen before is never looked into.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ddplan.formats.source import COST_MARK, MAX_NESTING, Source, shown

NUMBER = re.compile(r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|nan|NaN)", re.ASCII)
_MARKED_AS_COST = re.compile(rf"^//[ \t]*{COST_MARK}[ \t]*$", re.MULTILINE)
_QUOTED = r'"[^"\n]*"'
_COMMENT_OR_QUOTED = re.compile(rf"//[^\n]*|({_QUOTED})")
_WORD = re.compile(rf"{_QUOTED}|[^\s,]+")
_TOKEN = re.compile(rf"[()\]]|\[\s*[-+*#]?|{_QUOTED}|[^\s,()\[\]]+")


class Item(NamedTuple):
    """A word, or a group with its brackets."""

    text: str
    offset: int

    @property
    def is_group(self) -> bool:
        return self.text[0] in "(["

    @property
    def name(self) -> str:
        return unquoted(self.text)

    @property
    def shown(self) -> str:
        return shown(self.text)

    def tokens(self) -> list[str]:
        return _TOKEN.findall(self.text)

    def offset_of(self, token: int) -> int:
        starts = [match.start() for match in _TOKEN.finditer(self.text)]
        return self.offset + starts[min(token, len(starts) - 1)]


def unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 2 and word[0] == word[-1] == '"' else word


class Scanner(Source):
    def __init__(self, text: str, name: str) -> None:
        super().__init__(text, name)
        self.is_cost = COST_MARK in self.text and bool(_MARKED_AS_COST.search(self.text))
        if "//" in self.text:
            self.text = _COMMENT_OR_QUOTED.sub(r"\1", self.text)
        self.check_is_text()

    def items(self) -> Iterator[Item]:
        position = 0
        for start, stop in self._groups():
            yield from self._words(position, start)
            yield Item(self.text[start:stop], start)
            position = stop
        yield from self._words(position, len(self.text))

    def _words(self, start: int, stop: int) -> Iterator[Item]:
        return (Item(word[0], word.start()) for word in _WORD.finditer(self.text, start, stop))

    def _groups(self) -> Iterator[tuple[int, int]]:
        text = re.sub(_QUOTED, lambda quoted: "_" * len(quoted[0]), self.text)
        characters = np.frombuffer(text.encode("ascii", errors="replace"), np.uint8)
        is_opening = (characters == ord("(")) | (characters == ord("["))
        places = np.flatnonzero(is_opening | (characters == ord(")")) | (characters == ord("]")))
        opens = is_opening[places]
        depths = np.where(opens, 1, -1).cumsum()
        if depths.max(initial=0) > MAX_NESTING:
            message = f"brackets nest deeper than the limit, {MAX_NESTING:,}"
            raise self.error(int(places[depths.argmax()]), message)
        stray = int(np.argmax(depths < 0)) if depths.min(initial=0) < 0 else len(places)
        starts = places[:stray][(opens & (depths == 1))[:stray]].tolist()
        stops = (places[:stray][depths[:stray] == 0] + 1).tolist()
        yield from zip(starts, stops, strict=False)
        if stray < len(places):
            raise self.error(int(places[stray]), f"this {text[places[stray]]!r} closes nothing")
        if len(starts) > len(stops):
            raise self.error(starts[-1], "this bracket is never closed; is the file cut short?")
