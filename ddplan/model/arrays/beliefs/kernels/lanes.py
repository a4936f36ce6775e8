"""What numba lacks for these kernels: vector registers, and arrays that are known by address.

*Lanes* are the 64 bytes of one cache line, as 16 float32 or 8 float64 that are computed on at once.
LLVM splits them over narrower registers on a machine that has no such instructions.

An address does not keep its array alive: whoever stores one holds the array too.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numpy.typing import NDArray

from ddplan.add.kernels import structs

LINE_BYTES = 64
SINGLE_LANES = 16
DOUBLE_LANES = 8
_Emit = Callable[[Any, Any, Any, Any], Any]
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def address_of(array: NDArray[Any]) -> int:
    return int(array.__array_interface__["data"][0])


def aligned_zeros(shape: tuple[int, ...], dtype: type[np.floating[Any]]) -> NDArray[Any]:
    """An array that begins on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + LINE_BYTES, np.uint8)
    skipped = -address_of(room) % LINE_BYTES
    return room[skipped : skipped + size].view(dtype).reshape(shape)


def reader(dtype: Any) -> Callable[[int], Any]:
    """A function for kernels, from an address to the unchecked array of `dtype` that is there."""
    pointer = structs.array(dtype).type

    def at(typing: Any, address: Any) -> tuple[Any, _Emit]:
        return pointer(types.int64), lambda context, builder, signature, values: values[0]

    return _intrinsic(at)


doubles_at, singles_at, indices_at = reader(np.float64), reader(np.float32), reader(np.int32)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, item: Any) -> None:
        scalar = ir.FloatType() if item == types.float32 else ir.DoubleType()
        self.item, self.vector = item, ir.VectorType(scalar, 8 * LINE_BYTES // item.bitwidth)
        super().__init__(f"Lanes({item})")


@extending.register_model(_LanesType)
class _LanesModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, kind.vector)


def _place(builder: Any, kind: _LanesType, pointer: Any, index: Any) -> Any:
    first = builder.inttoptr(pointer, kind.vector.element.as_pointer())
    return builder.bitcast(builder.gep(first, [index]), kind.vector.as_pointer())


@_intrinsic
def load(typing: Any, array: Any, index: Any) -> tuple[Any, _Emit]:
    """The lanes that begin at `array[index]`."""
    kind = _LanesType(array.item)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_place(builder, kind, *values), align=4)

    return kind(array, types.int64), emit


@_intrinsic
def store(typing: Any, array: Any, index: Any, lanes: Any) -> tuple[Any, _Emit]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _place(builder, lanes, *values[:2]), align=4)
        return context.get_dummy_value()

    return types.none(array, types.int64, lanes), emit


@_intrinsic
def filled(typing: Any, value: Any) -> tuple[Any, _Emit]:
    """Lanes of the value's own type, all equal to it."""
    kind = _LanesType(value)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        empty, index = kind.vector(ir.Undefined), ir.IntType(32)
        first = builder.insert_element(empty, values[0], index(0))
        return builder.shuffle_vector(first, empty, ir.VectorType(index, kind.vector.count)(None))

    return kind(value), emit


@_intrinsic
def plus(typing: Any, a: Any, b: Any) -> tuple[Any, _Emit]:
    return a(a, a), lambda context, builder, signature, values: builder.fadd(*values)


@_intrinsic
def times(typing: Any, a: Any, b: Any) -> tuple[Any, _Emit]:
    return a(a, a), lambda context, builder, signature, values: builder.fmul(*values)


@_intrinsic
def multiply_add(typing: Any, a: Any, b: Any, addend: Any) -> tuple[Any, _Emit]:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name = f"llvm.fmuladd.v{a.vector.count}f{a.item.bitwidth}"
        shape = ir.FunctionType(a.vector, [a.vector] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), values)

    return a(a, a, a), emit


@_intrinsic
def greater(typing: Any, a: Any, b: Any) -> tuple[Any, _Emit]:
    """The greater in each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), *values)

    return a(a, a), emit


@_intrinsic
def exceeds(typing: Any, a: Any, b: Any) -> tuple[Any, _Emit]:
    """A bit for each lane, the first one lowest: set where a > b."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *values), ir.IntType(a.vector.count))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, a), emit


def reordering_sums(function: Callable[..., float]) -> Callable[..., float]:
    """Like `jit.inline`, but the terms of a sum may be added in any order, and so in lanes."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
    return numba.njit(fastmath={"reassoc", "contract"}, **options)(function)  # type: ignore[no-any-return]
