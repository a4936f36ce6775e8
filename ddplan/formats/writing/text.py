"""Names and numbers as a format can spell them."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

_LINES_AT_ONCE = 1 << 14


def spelled(
    names: Iterable[object], clean: Callable[[str], str], reserved: Collection[str] = ()
) -> list[str]:
    """A distinct, cleaned word for each name. A name that needs no cleaning keeps its spelling."""
    texts = [_text(name) for name in names]
    words = [clean(text) for text in texts]
    taken = set(reserved)
    clashing = []
    for position in sorted(range(len(words)), key=lambda each: words[each] != texts[each]):
        if words[position] in taken:
            clashing.append(position)
        taken.add(words[position])
    counters: dict[str, Iterator[int]] = {}
    for position in clashing:
        counter = counters.setdefault(stem := words[position], itertools.count(2))
        words[position] = next(word for n in counter if (word := f"{stem}_{n}") not in taken)
        taken.add(words[position])
    return words


def _text(name: object) -> str:
    return "_".join(map(_text, name)) if isinstance(name, tuple) else str(name)


def decimal(value: float) -> str:
    """Exact, with digits on both sides of the point and no exponent, as older parsers need."""
    text = repr(float(value))
    return np.format_float_positional(value, trim="0") if "e" in text else text


def entry_lines(
    template: str,
    labels: Sequence[NDArray[np.object_]],
    codes: NDArray[np.int64],
    values: NDArray[np.float64],
) -> Iterator[str]:
    """`template`, filled in with each entry's labels and value, for many entries at a time."""
    distinct, positions = np.unique(values, return_inverse=True)
    numbers = np.array([decimal(value) for value in distinct.tolist()], object)
    for start in range(0, len(values), _LINES_AT_ONCE):
        part = slice(start, start + _LINES_AT_ONCE)
        columns = [names[column] for names, column in zip(labels, codes[part].T, strict=True)]
        yield "".join(map(template.__mod__, zip(*columns, numbers[positions[part]], strict=True)))


def with_wildcard(words: Iterable[str]) -> NDArray[np.object_]:
    """Labels for `entry_lines`. The code ANY, being -1, picks the last."""
    return np.array([*words, "*"], object)
