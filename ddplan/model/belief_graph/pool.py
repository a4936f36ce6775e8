"""Memory that kernels take for themselves, and that never moves."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from ddplan.add import resources
from ddplan.add.kernels.jit import inline, routine
from ddplan.add.kernels.structs import (
    Struct,
    address_of,
    callback,
    inline_array,
    integer,
    pointer,
    reader,
    view,
    word,
)

_LINE_BYTES = 64
_CHUNK_BYTES = 1 << 22
_SIZES_IN_AN_OCTAVE = 8
words_at = reader(np.int64)


class Pool(Struct):
    head = integer()
    end = integer()
    freed = inline_array(np.int64, 64 * _SIZES_IN_AN_OCTAVE)  # By size: a chain of pieces.
    more = callback(int, returns=int)


class List(Struct):
    items = pointer(np.int64)
    count = integer()
    room = integer()

    def tolist(self) -> list[int]:
        return view(self.items, np.int64, self.count).tolist() if self.count else []


def new_pool() -> Pool:
    """Its memory lasts as long as it does."""
    pool, chunks = Pool(), list[NDArray[Any]]()

    def more(size: int) -> int:
        if not resources.memory_allows(size):
            raise MemoryError("the beliefs and their bounds do not fit in memory")
        chunks.append(np.empty(size + _LINE_BYTES, np.uint8))
        return address_of(chunks[-1]) + -address_of(chunks[-1]) % _LINE_BYTES

    pool.more = more
    return pool


@inline
def _rounded(size: int) -> tuple[int, int]:
    """The next of the sizes that pieces come in, and its number."""
    shift = max(60 - leading_zeros(max(size - 1, 1)), 3)
    steps = ((max(size, 1) - 1) >> shift) + 1
    return steps << shift, _SIZES_IN_AN_OCTAVE * (shift - 3) + steps


@routine
def allocate(pool: Pool, size: int) -> int:
    """A piece of several cache lines begins on one."""
    size, number = _rounded(size)
    piece: int = pool.freed[number]
    if piece:
        pool.freed[number] = words_at(piece)[0]
        return piece
    if 4 * size > _CHUNK_BYTES:
        return pool.more(size)
    piece = pool.head + (-pool.head % _LINE_BYTES if size % _LINE_BYTES == 0 else 0)
    if piece + size > pool.end:
        piece = pool.more(_CHUNK_BYTES)
        pool.end = piece + _CHUNK_BYTES
    pool.head = piece + size
    return piece


@routine
def zeroed(pool: Pool, size: int) -> int:
    piece = allocate(pool, size)
    for index in range((size + 7) // 8):
        words_at(piece)[index] = 0
    return piece


@inline
def release(pool: Pool, piece: Any, size: int) -> None:
    """`size` is what it was asked for with."""
    number = _rounded(size)[1]
    words_at(piece)[0], pool.freed[number] = pool.freed[number], word(piece)


@routine
def _double(pool: Pool, items: List) -> None:
    room = max(2 * items.room, 64)
    longer = words_at(allocate(pool, 8 * room))
    for index in range(items.count):
        longer[index] = items.items[index]
    if items.room:
        release(pool, items.items, 8 * items.room)
    items.items, items.room = longer, room


@inline
def push(pool: Pool, items: List, item: Any) -> None:
    if items.count == items.room:
        _double(pool, items)
    items.items[items.count] = word(item)
    items.count += 1
