"""How named variables are laid out as bits of the `dd` manager, and in what order."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ddplan.add.backends import DEFAULT_BACKEND, new_bdd
from ddplan.add.resources import MAX_BITS

MAX_VALUES = 1 << 20


@dataclass(eq=False)
class Encoding:
    """A variable is a group of adjacent bits, most significant first, that holds a value's
    position. Codes past the last value are spare: every function repeats the last value there."""

    name: str
    values: tuple[Hashable, ...]
    level: int
    codes: dict[Hashable, int] = field(init=False)
    bits: tuple[str, ...] = field(init=False)

    def __post_init__(self) -> None:
        self.codes = {value: code for code, value in enumerate(self.values)}
        width = (len(self.values) - 1).bit_length()
        self.bits = (self.name,) if width == 1 else tuple(f"{self.name}#{i}" for i in range(width))

    @property
    def has_spare_codes(self) -> bool:
        return len(self.values) < 1 << len(self.bits)

    def bit_values(self, code: int) -> dict[str, bool]:
        return {bit: bool(code >> shift & 1) for shift, bit in enumerate(reversed(self.bits))}


def by_level(encodings: Sequence[Encoding]) -> list[int]:
    """The positions of these variables, top first."""
    if len(set(encodings)) < len(encodings):
        raise ValueError("a variable can be only one axis of an array")
    return sorted(range(len(encodings)), key=lambda axis: encodings[axis].level)


class Layout:
    """Keeps the store's levels equal to the levels of `bdd`."""

    def __init__(self, backend: str | None) -> None:
        self.backend = backend or DEFAULT_BACKEND
        self.bdd = new_bdd(self.backend)
        self.encodings: dict[str, Encoding] = {}  # Top first.
        self.owners: list[Encoding] = []  # By level.
        self.levels: dict[str, int] = {}  # By bit.
        self.version = 0  # Changes with the order.

    def declare(self, name: str, values: Iterable[Hashable]) -> Encoding:
        values = tuple(values)
        if not isinstance(name, str) or not name:
            raise ValueError(f"a variable's name must be a non-empty string, not {name!r}")
        if not 0 < len(values) <= MAX_VALUES:
            raise ValueError(f"variable {name!r} needs between 1 and {MAX_VALUES:,} values")
        encoding = Encoding(name, values, len(self.owners))
        if name in self.encodings or any(bit in self.levels for bit in encoding.bits):
            raise ValueError(f"variable {name!r} is declared twice")
        if len(encoding.codes) < len(values):
            twice = next(v for code, v in enumerate(values) if encoding.codes[v] != code)
            raise ValueError(f"variable {name!r} has the value {twice!r} twice")
        if len(self.owners) + len(encoding.bits) > MAX_BITS:
            raise ValueError(f"variable {name!r} is past the limit of {MAX_BITS:,} bits in all")
        self.bdd.declare(*encoding.bits)
        self._append(encoding)
        return encoding

    def bit_at(self, level: int) -> str:
        owner = self.owners[level]
        return owner.bits[level - owner.level]

    def levels_under(self, order: Sequence[Encoding]) -> NDArray[np.int64]:
        """Where each level would go."""
        old = [level for e in order for level in range(e.level, e.level + len(e.bits))]
        return np.argsort(np.array(old, np.int64))

    def arrange(self, order: Sequence[Encoding]) -> None:
        self.encodings, self.owners, self.levels = {}, [], {}
        for encoding in order:
            self._append(encoding)
        self.version += 1
        if self.levels:
            self.bdd.reorder(self.levels)

    def columns(self, encodings: Sequence[Encoding]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For each level, its variable's position in `encodings` (or -1) and its bit's shift."""
        columns = np.full(len(self.owners), -1, np.int64)
        shifts = np.zeros(len(self.owners), np.int64)
        for column, encoding in enumerate(encodings):
            for shift in range(len(encoding.bits)):
                level = encoding.level + len(encoding.bits) - 1 - shift
                columns[level], shifts[level] = column, shift
        return columns, shifts

    def _append(self, encoding: Encoding) -> None:
        encoding.level = len(self.owners)
        self.encodings[encoding.name] = encoding
        for bit in encoding.bits:
            self.levels[bit] = len(self.owners)
            self.owners.append(encoding)
