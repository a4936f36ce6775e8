"""Splitting a file into statements.

A file has millions of words but few distinct ones. Each word becomes the number of its spelling,
so that Python looks at a spelling once, and numpy does all that is done for every word.
"""

import bisect
import collections
import itertools
import math
import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ddplan.formats.source import Source, not_a_number, number, shown
from ddplan.model import ModelError

Positions = NDArray[np.int64]

MAX_FIELDS = 4
_COLON = 0
_CHUNK_LENGTH = 1 << 18
_COMMENT = re.compile(r"#[^\n]*")
_SPACE = re.compile(r"\s|\Z")
_WORD = re.compile(r":|[^\s:]+")


class Words:
    """A statement is a head, a colon, and a body that runs to the next head. A head is any word
    that has a colon after it and none before it."""

    def __init__(self, source: Source) -> None:
        source.text = _COMMENT.sub("", source.text)
        source.check_is_text()
        self._source = source
        self._chunk_offsets, self._chunk_positions = [0], [0]
        numbering: dict[str, int] = collections.defaultdict(itertools.count().__next__)
        assert numbering[":"] == _COLON
        chunks = iter(self._next_chunk, None)
        self._ids: NDArray[np.int32] = np.concatenate(
            [np.fromiter(map(numbering.__getitem__, each), np.int32, len(each)) for each in chunks]
        )
        self._spellings = list(numbering)
        self._numbering = numbering
        self._is_colon = np.append(self._ids == _COLON, np.zeros(2 * MAX_FIELDS + 2, bool))

        is_colon = self._is_colon
        for stray in np.flatnonzero(is_colon[1:] & is_colon[:-1])[:1]:
            raise self.error(stray, "a name is missing between two colons")
        self.heads = np.flatnonzero(is_colon[1:] & ~np.roll(is_colon, 1)[:-1])
        self.ends = np.append(self.heads[1:], len(self))

        values = [number(spelling) for spelling in self._spellings]
        self.numbers = np.array([math.nan if v is None else v for v in values])[self._ids]
        self._is_text = np.append(np.array([v is None for v in values])[self._ids], False)

    def __len__(self) -> int:
        return len(self._ids)

    def __getitem__(self, position: int) -> str:
        return self._spellings[int(self._ids[position])]

    def between(self, start: int, stop: int) -> list[str]:
        return [self._spellings[each] for each in self._ids[start:stop].tolist()]

    def spell(self, positions: Positions, word: str) -> NDArray[np.bool_]:
        """Which of these positions hold `word`."""
        return np.equal(self._ids.take(positions, mode="clip"), self._numbering.get(word, -1))

    def field_counts(self, heads: Positions) -> Positions:
        """How many fields follow each head, as in `T: a : s`; one too many at most."""
        goes_on = [self._is_colon[heads + 1 + 2 * field] for field in range(MAX_FIELDS + 1)]
        return np.logical_and.accumulate(goes_on).sum(axis=0)

    def translate(self, positions: Positions, meaning: Callable[[str], int]) -> Positions:
        """The meaning of each of these words. A ValueError is reported at the first that has it."""
        ids = self._ids[positions]
        meanings = np.zeros(len(self._spellings), np.int64)
        for each in np.flatnonzero(np.bincount(ids)).tolist():
            try:
                meanings[each] = meaning(self._spellings[each])
            except ValueError as error:
                raise self.error(positions[np.argmax(ids == each)], str(error)) from None
        return meanings[ids]

    def check_numbers(self, starts: Positions, stops: Positions) -> None:
        bounds = np.column_stack([starts, stops]).ravel()
        has_text = np.logical_or.reduceat(self._is_text, bounds)[::2] & (starts < stops)
        for start in starts[has_text][:1]:
            wrong = start + self._is_text[start:].argmax()
            raise self.error(wrong, not_a_number(self[wrong]))

    def shown(self, start: int, stop: int) -> str:
        return shown(" ".join(self.between(start, min(stop, start + 20))).replace(" :", ":"))

    def error(self, position: int, message: str) -> ModelError:
        position = min(int(position), len(self) - 1)
        chunk = bisect.bisect_right(self._chunk_positions, position) - 1
        words = _WORD.finditer(self._source.text, self._chunk_offsets[chunk])
        word = next(itertools.islice(words, position - self._chunk_positions[chunk], None))
        return self._source.error(word.start(), message)

    def _next_chunk(self) -> list[str] | None:
        """The words of a short stretch, so that the whole file is never held as strings."""
        text, start = self._source.text, self._chunk_offsets[-1]
        if start == len(text):
            return None
        stop = next(_SPACE.finditer(text, start + _CHUNK_LENGTH)).start()
        words = text[start:stop].replace(":", " : ").split()
        self._chunk_offsets.append(stop)
        self._chunk_positions.append(self._chunk_positions[-1] + len(words))
        return words
