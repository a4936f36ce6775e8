"""Counting things in turns: words, acts or states, as a sparse matrix of turns by things."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import sparse

T = TypeVar("T", bound=Hashable)
_PUNCTUATION = ".,;:!?\"'()*`-…“”‘’«»¿¡。，、！？；："  # noqa: RUF001
_UNSPACED = re.compile("([\u3040-\u30ff\u3400-\u9fff])")
"""Chinese and Japanese put no space between words, so each character counts as one."""
_MARKED = re.compile(r"\.[^.]+\.")
"""Some recognisers log a doubtful word as `.word.`, which is not the same as a sure one."""


class Tally(NamedTuple):
    counts: sparse.csr_array
    names: list[str]


def tally(values: Sequence[T], parts: Callable[[T], Iterable[str]]) -> Tally:
    """A row for each value. Logs repeat themselves, so each distinct one is taken apart once."""
    rows, distinct = _numbered(values)
    pieces = [list(parts(value)) for value in distinct]
    columns, names = _numbered(list(itertools.chain.from_iterable(pieces)))
    starts = np.cumsum([0, *map(len, pieces)])
    counts = sparse.csr_array(
        (np.ones(len(columns), np.float32), columns, starts), shape=(len(pieces), len(names))
    )
    counts.sum_duplicates()
    return Tally(counts[rows], names)


def tally_words(texts: Sequence[str | None]) -> Tally:
    words = _Words()
    return tally(texts, lambda text: filter(None, map(words.__getitem__, _split(text or ""))))


def folded(text: str) -> str:
    """The same whatever keyboard or editor it came from."""
    return unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'")


def _split(text: str) -> list[str]:
    return (text if text.isascii() else _UNSPACED.sub(r" \1 ", text)).split()


class _Words(dict[str, str]):
    """The word in each run of characters between spaces."""

    def __missing__(self, run: str) -> str:
        word = folded(run)
        self[run] = word = word if _MARKED.fullmatch(word) else word.strip(_PUNCTUATION)
        return word


def _numbered(values: Sequence[T]) -> tuple[np.ndarray, list[T]]:
    numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
    return np.fromiter(map(numbers.__getitem__, values), np.int32, len(values)), list(numbers)
