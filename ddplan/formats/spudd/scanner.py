"""Splitting a file into its top-level words and bracketed groups.

Most of a file is the same few tables, repeated for every action. The brackets are matched in one
vectorised pass, so that a group whose text has been seen before is never looked into.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ddplan.model import ModelError

MAX_NESTING = 100_000
NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_NOT_TEXT = {"\0": "it may be UTF-16, or binary", "\x1b": "it has terminal colour codes"}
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
        return repr(" ".join(self.text[:200].split())[:40])

    def tokens(self) -> list[str]:
        return _TOKEN.findall(self.text)

    def offset_of(self, token: int) -> int:
        starts = [match.start() for match in _TOKEN.finditer(self.text)]
        return self.offset + starts[min(token, len(starts) - 1)]


def unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 2 and word[0] == word[-1] == '"' else word


class Source:
    def __init__(self, text: str, name: str) -> None:
        self.name = name
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        self._text = _COMMENT_OR_QUOTED.sub(r"\1", text) if "//" in text else text

    def error(self, offset: int | None, message: str) -> ModelError:
        line = "" if offset is None else f", line {self._text.count(chr(10), 0, offset) + 1}"
        return ModelError(f"{self.name}{line}: {message}")

    @property
    def end(self) -> int:
        return len(self._text.rstrip())

    def items(self) -> Iterator[Item]:
        position = 0
        for start, stop in self._groups():
            yield from self._words(position, start)
            yield Item(self._text[start:stop], start)
            position = stop
        yield from self._words(position, len(self._text))

    def _words(self, start: int, stop: int) -> Iterator[Item]:
        return (Item(word[0], word.start()) for word in _WORD.finditer(self._text, start, stop))

    def _groups(self) -> Iterator[tuple[int, int]]:
        for character, cause in _NOT_TEXT.items():
            if (place := self._text.find(character)) >= 0:
                raise self.error(place, f"this is not plain UTF-8 text: {cause}")
        text = re.sub(_QUOTED, lambda quoted: "_" * len(quoted[0]), self._text)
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
