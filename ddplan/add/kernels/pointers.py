"""Teaching numba the values that are one address: structs, arrays and callbacks.

Any of them can be made from an integer, is false if that is 0, and can be compared with another.
"""

import operator
from typing import Any, NamedTuple

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing import templates

WORD = ir.IntType(64)


class Member(NamedTuple):
    offset: int
    type: Any
    is_fixed: bool
    is_inline: bool
    """Its value is its own address."""


MEMBERS: dict[str, dict[str, Member]] = {}
"""By the name of the struct, since structs may refer to each other."""


class AddressType(types.Type):  # type: ignore[misc]
    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Integer) else None

    def can_convert_to(self, context: Any, other: Any) -> Any:
        return Conversion.unsafe if other == types.int64 else None


class PointerType(AddressType):
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Pointer({item})")


class StructType(AddressType):
    def can_convert_to(self, context: Any, other: Any) -> Any:
        """A struct will do for one that it extends, and may be stored where one of those is."""
        if isinstance(other, StructType):
            ours, theirs = MEMBERS[self.name].keys(), MEMBERS[other.name].keys()
            return Conversion.safe if theirs <= ours or ours <= theirs else None
        return super().can_convert_to(context, other)


class CallbackType(AddressType, types.Callable):  # type: ignore[misc]
    """The address of two words: a kernel and its first argument, or 0 and a Python function."""

    def __init__(self, arguments: tuple[Any, ...], result: Any) -> None:
        self.arguments, self.result = arguments, result
        super().__init__(f"Callback({arguments}, {result})")

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        return templates.signature(self.result, *self.arguments, recvr=self)

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], False

    def get_impl_key(self, signature: Any) -> type:
        return CallbackType


class _WordModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, WORD)


class _FieldTyping(templates.AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        member = MEMBERS[struct.name].get(name)
        return member and member.type


class _ItemTyping(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, keywords: Any) -> Any:
        pointer, _, *assigned = arguments
        if not isinstance(pointer, PointerType):
            return None
        if assigned:
            return types.none(pointer, types.int64, pointer.item)
        return pointer.item(pointer, types.int64)


class _TestTyping(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, keywords: Any) -> Any:
        are_addresses = all(isinstance(each, AddressType) for each in arguments)
        return types.boolean(*[types.int64] * len(arguments)) if are_addresses else None


def _unbox(kind: Any, struct: Any, unboxer: Any) -> Any:
    boxed = unboxer.pyapi.object_getattr_string(struct, "address")
    address = unboxer.pyapi.long_as_longlong(boxed)
    unboxer.pyapi.decref(boxed)
    return extending.NativeValue(address)


def _place(context: Any, builder: Any, member: Member, struct: Any) -> Any:
    first = builder.gep(builder.inttoptr(struct, cgutils.voidptr_t), [WORD(member.offset)])
    return builder.bitcast(first, context.get_data_type(member.type).as_pointer())


def _get_field(context: Any, builder: Any, kind: StructType, struct: Any, name: str) -> Any:
    member = MEMBERS[kind.name][name]
    if member.is_inline:
        return builder.add(struct, WORD(member.offset))
    value = builder.load(_place(context, builder, member, struct))
    if member.is_fixed:  # So it may stay in a register.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    member = MEMBERS[signature.args[0].name][name]
    value = context.cast(builder, values[1], signature.args[1], member.type)
    builder.store(value, _place(context, builder, member, values[0]))


def _access_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer, index, *assigned = values
    item = signature.args[0].item
    first = builder.inttoptr(pointer, context.get_data_type(item).as_pointer())
    address = builder.gep(first, [index])
    if assigned:
        return context.pack_value(builder, item, assigned[0], address)
    return context.unpack_value(builder, item, address)


def _cast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    if isinstance(source, AddressType):
        return value
    return context.cast(builder, value, source, types.int64)


def _call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (kind, *kinds), (slot, *arguments), convention = signature.args, values, context.call_conv
    words = builder.inttoptr(slot, WORD.as_pointer())
    kernel, first = (builder.load(builder.gep(words, [WORD(index)])) for index in (0, 1))
    result = cgutils.alloca_once(builder, context.get_value_type(kind.result))
    with builder.if_else(cgutils.is_not_null(builder, kernel), likely=True) as (compiled, python):
        with compiled:
            every = [types.int64, *kinds]
            shape = convention.get_function_type(kind.result, every)
            function = builder.inttoptr(kernel, shape.as_pointer())
            status, value = convention.call_function(
                builder, function, kind.result, every, [first, *arguments]
            )
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            builder.store(value, result)
        with python:
            answer = _call_python(context, builder, first, arguments)
            if kind.result != types.none:
                builder.store(answer, result)
    return builder.load(result)


def _call_python(context: Any, builder: Any, function: Any, words: list[Any]) -> Any:
    """It takes integers and returns one. What it raises passes through the kernels."""
    api = context.get_python_api(builder)
    lock = api.gil_ensure()
    boxed = [api.long_from_longlong(word) for word in words]
    returned = api.call_function_objargs(builder.inttoptr(function, api.pyobj), boxed)
    for each in boxed:
        api.decref(each)
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, returned)):
        api.gil_release(lock)
        context.call_conv.return_exc(builder)
    answer = api.long_as_longlong(returned)
    api.decref(returned)
    api.gil_release(lock)
    return answer


for _kind in (PointerType, StructType, CallbackType):
    extending.register_model(_kind)(_WordModel)
for _test in (bool, operator.not_, operator.eq, operator.ne):
    templates.infer_global(_test)(_TestTyping)
for _pair in [(types.Integer, AddressType), (AddressType, types.Integer), (StructType, StructType)]:
    extending.lower_cast(*_pair)(_cast)
extending.unbox(StructType)(_unbox)
extending.box(StructType)(lambda kind, address, boxer: boxer.pyapi.long_from_longlong(address))
templates.infer_getattr(_FieldTyping)
templates.infer_global(operator.getitem)(_ItemTyping)
templates.infer_global(operator.setitem)(_ItemTyping)
extending.lower_getattr_generic(StructType)(_get_field)
extending.lower_setattr_generic(StructType)(_set_field)
extending.lower_builtin(operator.getitem, PointerType, types.int64)(_access_item)
extending.lower_builtin(operator.setitem, PointerType, types.int64, types.Any)(_access_item)
extending.lower_builtin(CallbackType, CallbackType, types.VarArg(types.Any))(_call)
