"""A mutable struct of integers and arrays that kernels receive as a single pointer.

numba passes an array as seven machine words and counts references to it, which would dominate a
recursive kernel. Here each field is one word of a header, an array being its address. Indexing
in a kernel is unchecked.
"""

import operator
from typing import Any, ClassVar

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core.typing import templates

_WORD = ir.IntType(64)


class _PointerType(types.Type):  # type: ignore[misc]
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Pointer({item})")


class _StructType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, fields: dict[str, Any], fixed: set[str]) -> None:
        self.fields, self.fixed = fields, fixed
        super().__init__(name)


class Struct:
    """Subclasses list their fields with `integer()`, `setting()` and `array(dtype)`."""

    _numba_type_: ClassVar[Any]

    def __init_subclass__(cls) -> None:
        fields = {name: field for name, field in vars(cls).items() if isinstance(field, _Field)}
        for position, field in enumerate(fields.values()):
            field.position = position
        kinds = {name: field.type for name, field in fields.items()}
        fixed = {name for name, field in fields.items() if field.is_fixed}
        cls._numba_type_ = _StructType(cls.__name__, kinds, fixed)

    def __init__(self) -> None:
        header = np.zeros(len(self._numba_type_.fields), np.int64)
        self._words = header.data
        self._arrays: dict[int, Any] = {}
        self._address = header.__array_interface__["data"][0]


class _Field:
    position = 0
    type = types.int64

    def __init__(self, is_fixed: bool) -> None:
        self.is_fixed = is_fixed

    def __get__(self, struct: Struct, owner: object) -> Any:
        return struct._words[self.position]

    def __set__(self, struct: Struct, value: Any) -> None:
        struct._words[self.position] = value


class _ArrayField(_Field):
    def __init__(self, dtype: Any) -> None:
        super().__init__(is_fixed=True)
        self.type = _PointerType(numba.from_dtype(np.dtype(dtype)))

    def __get__(self, struct: Struct, owner: object) -> Any:
        return struct._arrays[self.position]

    def __set__(self, struct: Struct, value: Any) -> None:
        struct._arrays[self.position] = value
        struct._words[self.position] = value.__array_interface__["data"][0]


def integer() -> Any:
    return _Field(is_fixed=False)


def setting() -> Any:
    """An integer that, like the address of an array, cannot change while a kernel runs."""
    return _Field(is_fixed=True)


def array(dtype: Any) -> Any:
    return _ArrayField(dtype)


class _WordModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _WORD)


class _FieldTyping(templates.AttributeTemplate):  # type: ignore[misc]
    key = _StructType

    def generic_resolve(self, struct: _StructType, name: str) -> Any:
        return struct.fields.get(name)


class _ItemTyping(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, keywords: Any) -> Any:
        pointer, _, *assigned = arguments
        if not isinstance(pointer, _PointerType):
            return None
        if assigned:
            return types.none(pointer, types.int64, pointer.item)
        return pointer.item(pointer, types.int64)


def _unbox(kind: Any, struct: Any, unboxer: Any) -> Any:
    boxed = unboxer.pyapi.object_getattr_string(struct, "_address")
    address = unboxer.pyapi.long_as_longlong(boxed)
    unboxer.pyapi.decref(boxed)
    return extending.NativeValue(address)


def _field_address(builder: Any, kind: _StructType, struct: Any, name: str) -> Any:
    header = builder.inttoptr(struct, _WORD.as_pointer())
    return builder.gep(header, [_WORD(list(kind.fields).index(name))])


def _get_field(context: Any, builder: Any, kind: _StructType, struct: Any, name: str) -> Any:
    word = builder.load(_field_address(builder, kind, struct, name))
    if name in kind.fixed:  # So it may stay in a register.
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
    return word


def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    word = context.cast(builder, values[1], signature.args[1], types.int64)
    builder.store(word, _field_address(builder, signature.args[0], values[0], name))


def _access_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer, index, *assigned = values
    item = signature.args[0].item
    first = builder.inttoptr(pointer, context.get_data_type(item).as_pointer())
    address = builder.gep(first, [index])
    if assigned:
        return context.pack_value(builder, item, assigned[0], address)
    return context.unpack_value(builder, item, address)


extending.register_model(_PointerType)(_WordModel)
extending.register_model(_StructType)(_WordModel)
extending.unbox(_StructType)(_unbox)
templates.infer_getattr(_FieldTyping)
templates.infer_global(operator.getitem)(_ItemTyping)
templates.infer_global(operator.setitem)(_ItemTyping)
extending.lower_getattr_generic(_StructType)(_get_field)
extending.lower_setattr_generic(_StructType)(_set_field)
extending.lower_builtin(operator.getitem, _PointerType, types.int64)(_access_item)
extending.lower_builtin(operator.setitem, _PointerType, types.int64, types.Any)(_access_item)
