"""Time limits, memory limits and Ctrl-C.

The solver runs on a thread of its own, and its kernels release the GIL. The calling thread
watches it, and halts the kernels when a limit is reached, even in the middle of an operation.
"""

import concurrent.futures
import math
import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager

import psutil
import threadpoolctl

from ddplan.add import HaltedError, Manager, resources
from ddplan.model import ModelError
from ddplan.policy import Status, StopReason
from ddplan.policy.progress import Progress

_WATCH_SECONDS = 0.05
_SHARE_OF_FREE_MEMORY = 0.8
_SIZE = re.compile(r"(\d+\.?\d*|\.\d+)\s*(?:([kmgt])i?)?b?", re.IGNORECASE)
_LIBRARIES = threadpoolctl.ThreadpoolController()


def parse_size(size: int | float | str) -> int:
    """Bytes, from a number of them or from text such as "4G" or "512 MB". A K is 1,024."""
    if isinstance(size, str) and (match := _SIZE.fullmatch(size.strip())):
        size = float(match[1]) * 1024 ** " kmgt".index((match[2] or " ").lower())
    if isinstance(size, str) or not 2**20 <= size < math.inf:
        raise ModelError(f"a memory limit is a size of 1M or more, such as 4G, not {size!r}")
    return int(size)


def default_memory_limit() -> int:
    free = psutil.virtual_memory().available
    return resources.memory_in_use() + int(_SHARE_OF_FREE_MEMORY * free)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def one_blas_thread() -> AbstractContextManager[object]:
    """The solvers split their own work. BLAS's threads would be extra, and change rounding."""
    return _LIBRARIES.limit(limits=1, user_api="blas")


def supervise(
    run: Callable[[], StopReason],
    manager: Manager,
    progress: Progress,
    time_limit: float,
    memory_limit: int,
    show: Callable[[Status], object] | None,
) -> StopReason:
    def exceeded() -> StopReason | None:
        if progress.seconds >= time_limit:
            return StopReason.TIME_LIMIT
        return StopReason.MEMORY_LIMIT if resources.memory_in_use() > memory_limit else None

    def run_in_time() -> StopReason:
        resources.end_within(time_limit - progress.seconds)
        try:
            return run()
        except TimeoutError:
            return StopReason.TIME_LIMIT

    if reason := exceeded():
        return reason
    with resources.memory_limit(memory_limit):
        running = resources.start_on_deep_stack(run_in_time)
    try:
        while not reason:
            wait = min(_WATCH_SECONDS, time_limit - progress.seconds)
            if concurrent.futures.wait([running], wait).done:
                break
            if show:
                show(progress.status())
            reason = exceeded()
    except KeyboardInterrupt:
        reason = StopReason.INTERRUPTED
    finally:
        manager.halt()
        while not running.done():
            try:
                running.exception()
            except (
                KeyboardInterrupt
            ):  # The solver is already stopping; its result is not to be lost.
                reason = StopReason.INTERRUPTED
        manager.resume()
    error = running.exception()
    if isinstance(error, HaltedError | MemoryError):
        error.__traceback__ = None  # Its frames hold what the solver was in the middle of.
        return reason or StopReason.MEMORY_LIMIT
    finished = running.result()
    return reason if reason is StopReason.INTERRUPTED else finished
