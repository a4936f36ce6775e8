"""What diagram operations can run out of: the native stack, memory and time."""

import contextvars
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import TypeVar

import psutil

if sys.platform != "win32":
    import resource

T = TypeVar("T")

_STACK_BYTES_PER_BIT = 512
"""Kernels recurse at most twice for each bit."""
SHALLOW_BITS = 1024
"""With this many bits, any thread's stack is enough."""
MAX_BITS = 32768
_DEEP_STACK_BYTES = 128 << 20

_stack_size_lock = threading.Lock()
_deep = contextvars.ContextVar("deep", default=False)
_ceiling: contextvars.ContextVar[int | None] = contextvars.ContextVar("ceiling", default=None)
_deadline = contextvars.ContextVar("deadline", default=math.inf)


def start_on_deep_stack(function: Callable[[], T]) -> Future[T]:
    """Start `function` on a thread whose stack suffices for `MAX_BITS` bits."""
    future: Future[T] = Future()

    def run() -> None:
        _deep.set(True)
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    with _stack_size_lock:
        usual = threading.stack_size(_DEEP_STACK_BYTES)
        try:
            threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
        finally:
            threading.stack_size(usual)
    return future


def stack_holds(bits: int) -> bool:
    """Whether the calling thread's stack is known to be enough."""
    if bits <= SHALLOW_BITS or _deep.get():
        return True
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        return False
    return bits * _STACK_BYTES_PER_BIT <= 0.8 * resource.getrlimit(resource.RLIMIT_STACK)[0]


@contextmanager
def memory_limit(size: int | None) -> Iterator[None]:
    """Within the block, an operation raises MemoryError rather than take the process past `size`
    bytes. With no limit it does so when the machine has too little free."""
    token = _ceiling.set(size)
    try:
        yield
    finally:
        _ceiling.reset(token)


def end_within(seconds: float) -> None:
    """For the rest of this thread: begin nothing that could not be halted by then."""
    _deadline.set(time.perf_counter() + seconds)


def time_allows(seconds: float) -> bool:
    return time.perf_counter() + seconds < _deadline.get()


def memory_in_use() -> int:
    return int(psutil.Process().memory_info().rss)


def memory_allows(size: int) -> bool:
    """Whether the process may take `size` more bytes."""
    ceiling = _ceiling.get()
    if ceiling is not None and memory_in_use() + size > ceiling:
        return False
    return bool(size < psutil.virtual_memory().available)
