"""What numba lacks for these kernels: vector registers.

*Lanes* are the 64 bytes of one cache line, as 16 float32 or 8 float64 that are computed on at once.
LLVM splits them over narrower registers on a machine that has no such instructions.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from ddplan.add.kernels.structs import reader

LINE_BYTES = 64
SINGLE_LANES = 16
DOUBLE_LANES = 8
_Emit = Callable[[Any, Any, Any, Any], Any]
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


doubles_at, indices_at = reader(np.float64), reader(np.int32)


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
