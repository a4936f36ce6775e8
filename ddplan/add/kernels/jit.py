"""The decorators that compile kernels, from their annotations, and cache them on disk."""

import functools
import hashlib
import inspect
import logging
import sys
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

from ddplan.add.kernels.structs import Struct

Function = TypeVar("Function", bound=Callable[..., Any])

Integers = Annotated[NDArray[np.int64], numba.int64[::1]]
Floats = Annotated[NDArray[np.float64], numba.float64[::1]]
Shorts = Annotated[NDArray[np.int16], numba.int16[::1]]
IntegerRows = Annotated[NDArray[np.int64], numba.int64[:, ::1]]

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean, None: numba.void}
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def records(dtype: np.dtype[Any]) -> Any:
    """The numba type of a contiguous array of these records, for use in `Annotated`."""
    return numba.from_dtype(dtype)[::1]


def kernel(function: Function) -> Function:
    """Compile `function` now, or load it from the cache. It runs without the GIL."""
    signature = inspect.signature(function)
    arguments = [_numba_type(parameter.annotation) for parameter in signature.parameters.values()]
    result = _numba_type(signature.return_annotation)
    # numba names a cache file after the function and watches only that function's source file.
    # A callee in another file would go stale, so the name carries every source it can call.
    sources = _fingerprint(function.__module__)
    function.__qualname__ = f"{sources}.{function.__name__}"
    with event.install_listener("numba:compile", _FirstCompilation()):
        compiled = numba.njit(result(*arguments), cache=True, nogil=True, **_OPTIONS)(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """A piece of a kernel, compiled into each caller. Python cannot call it."""
    compiled = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    return cast(Function, compiled)


def routine(function: Function) -> Function:
    """A piece too large, or too seldom run, to be worth compiling more than once in a kernel."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def _numba_type(annotation: Any) -> Any:
    if typing.get_origin(annotation) is Annotated:
        return annotation.__metadata__[0]
    return _SCALARS.get(annotation) or annotation._numba_type_


@functools.cache
def _fingerprint(module: str) -> str:
    """Of this folder, the module's own, and those of the structs that the module names."""
    named = vars(sys.modules[module]).values()
    structs = [x for x in named if isinstance(x, type) and issubclass(x, Struct)]
    modules = {module, __name__, *(each.__module__ for each in structs)}
    folders = {Path(inspect.getfile(sys.modules[name])).parent for name in modules}
    sources = sorted(path for folder in folders for path in folder.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:10]


@functools.cache
def _announce() -> None:
    logging.getLogger("ddplan").warning("ddplan is compiling its kernels; later runs reuse them.")


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    def on_start(self, started: object) -> None:
        _announce()

    def on_end(self, ended: object) -> None:
        pass
