"""A mutable struct that kernels receive as a single pointer.

numba passes an array as seven machine words and counts references to it, which would dominate a
recursive kernel. Here an array is its address, and indexing in a kernel is unchecked. An address
does not keep its memory alive, except where Python assigns an array or a struct to a field.
"""

import functools
import inspect
import struct
import weakref
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, ClassVar

import numba
import numpy as np
from numba import extending, types
from numpy.typing import NDArray

from ddplan.add.kernels.pointers import MEMBERS, WORD, CallbackType, Member, PointerType, StructType

_CLASSES: dict[str, type["Struct"]] = {}
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def address_of(array: NDArray[Any]) -> int:
    return int(array.__array_interface__["data"][0])


def view(address: int, dtype: Any, count: int, owner: object = None) -> NDArray[Any]:
    """The array that is at an address. It keeps `owner` alive."""
    layout = {"data": (address, False), "typestr": np.dtype(dtype).str, "shape": (count,)}
    return np.asarray(SimpleNamespace(__array_interface__=layout, owner=owner))


class Struct:
    """Subclasses list their fields with the functions below. One that extends another adds its
    fields at the end, and may give a link a narrower type. In a kernel as in Python,
    `SomeStruct(address)` is the one at that address."""

    _numba_type_: ClassVar[Any] = None
    _size: ClassVar[int] = 0

    def __init_subclass__(cls) -> None:
        members = dict(MEMBERS[cls._numba_type_.name]) if cls._numba_type_ else {}
        for name, field in list(vars(cls).items()):
            if isinstance(field, _Field):
                free = cls._size + -cls._size % min(field.size, 8)
                field.offset = members[name].offset if name in members else free
                cls._size = max(cls._size, field.offset + field.size)
                members[name] = Member(field.offset, field.type, field.is_fixed, field.is_inline)
        assert cls.__name__ not in MEMBERS
        MEMBERS[cls.__name__], _CLASSES[cls.__name__] = members, cls
        cls._numba_type_ = kind = StructType(cls.__name__)
        extending.type_callable(cls)(lambda context: lambda address: kind)
        extending.lower_builtin(cls, types.Any)(
            lambda context, builder, signature, values: context.cast(
                builder, values[0], signature.args[0], kind
            )
        )

    def __init__(self, address: Any = None) -> None:
        if address is None:
            memory = np.zeros(self._size // 8 + 1, np.int64)
            address = address_of(memory)
        else:
            memory = view(address, np.uint8, self._size)
        self.address: int = address
        self._memory = memory.data
        self._held: dict[int, Any] = {}


class _Field:
    offset = 0

    def __init__(self, kind: Any, code: str = "q", is_fixed: bool = False) -> None:
        self.type, self.is_fixed, self.is_inline = kind, is_fixed, False
        packing = struct.Struct(code)
        self.size, self._read, self._write = packing.size, packing.unpack_from, packing.pack_into

    def __get__(self, owner: Struct, kind: object) -> Any:
        return self._read(owner._memory, self.offset)[0]

    def __set__(self, owner: Struct, value: Any) -> None:
        self._write(owner._memory, self.offset, value)


class _AddressField(_Field):
    """Python reads back what it assigned, and otherwise an address."""

    def __get__(self, owner: Struct, kind: object) -> Any:
        held = owner._held.get(self.offset)
        return super().__get__(owner, kind) if held is None else held

    def __set__(self, owner: Struct, value: Any) -> None:
        owner._held[self.offset] = value
        super().__set__(owner, value.address if isinstance(value, Struct) else address_of(value))


class _CallbackField(_Field):
    def __set__(self, owner: Struct, function: Any) -> None:
        if isinstance(function, functools.partial):
            [compiled], [first] = function.func.overloads.values(), function.args  # type: ignore[attr-defined]
            kernel = compiled.library.get_pointer_to_function(compiled.fndesc.mangled_name)
            self._write(owner._memory, self.offset, kernel, first.address)
            return
        classes = [_CLASSES.get(kind.name, int) for kind in self.type.arguments]
        method = weakref.WeakMethod(function) if inspect.ismethod(function) else lambda: function

        def call(*words: int) -> int:
            result = method()(*[kind(word) for kind, word in zip(classes, words, strict=True)])  # type: ignore[misc]
            return result.address if isinstance(result, Struct) else int(result or 0)

        owner._held[self.offset] = call
        self._write(owner._memory, self.offset, 0, id(call))


def _type_of(item: Any) -> Any:
    """Of a dtype, or of a struct by its name."""
    return StructType(item) if isinstance(item, str) else numba.from_dtype(np.dtype(item))


def integer() -> Any:
    return _Field(types.int64)


def small() -> Any:
    """An integer of 32 bits."""
    return _Field(types.int32, "i")


def real() -> Any:
    return _Field(types.float64, "d")


def setting() -> Any:
    """An integer that cannot change while a kernel runs."""
    return _Field(types.int64, is_fixed=True)


def array(item: Any) -> Any:
    """One that cannot be replaced while a kernel runs. Its items are numbers, records or links."""
    return _AddressField(PointerType(_type_of(item)), is_fixed=True)


def pointer(item: Any) -> Any:
    """An array that can."""
    return _AddressField(PointerType(_type_of(item)))


def inline_array(item: Any, count: int) -> Any:
    """For kernels only."""
    kind = _type_of(item)
    field = _Field(PointerType(kind), f"{count * getattr(kind, 'bitwidth', 64) // 8}x")
    field.is_inline = True
    return field


def link(name: str) -> Any:
    """To a struct, by the name of its class."""
    return _AddressField(StructType(name))


def callback(*arguments: Any, returns: Any = None) -> Any:
    """A function that kernels can call, on integers and on structs given by name.

    Assign it `functools.partial(kernel, struct)`, or any other Python function. The field does not
    keep alive that struct, or the object of a method.
    """
    result = types.none if returns is None else _type_of(returns)
    field = _CallbackField(CallbackType(tuple(map(_type_of, arguments)), result), "qq")
    field.is_inline = True
    return field


def reader(item: Any) -> Callable[[Any], Any]:
    """A function for kernels, from an address to the array of such items that is there."""
    kind = PointerType(_type_of(item))

    def at(typing: Any, address: Any) -> tuple[Any, Any]:
        return kind(types.int64), lambda context, builder, signature, values: values[0]

    return _intrinsic(at)


@_intrinsic
def word(typing: Any, value: Any) -> tuple[Any, Any]:
    """In a kernel, the address of a struct or an array."""
    return types.int64(types.int64), lambda context, builder, signature, values: values[0]


@_intrinsic
def size_of(typing: Any, kind: Any) -> tuple[Any, Any]:
    """In a kernel, the bytes of a struct's class."""
    return types.int64(kind), lambda *_: WORD(kind.typing_key._size)
