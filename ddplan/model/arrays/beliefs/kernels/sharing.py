"""Letting a second thread take some of a batch of tasks, each of a few microseconds.

That is too short to wake a thread for, so the assistant spins between batches, and leaves if none
comes. The search never waits for it to arrive. Tasks write apart, so who does one changes nothing.
"""

from collections.abc import Callable
from typing import Any

from numba import extending, types

from ddplan.add.kernels.jit import inline, kernel, routine
from ddplan.add.kernels.pointers import WORD
from ddplan.model.arrays.beliefs.kernels.beliefs import held
from ddplan.model.arrays.beliefs.kernels.table import Scratch, Table, Tasks

MOST_AT_ONCE = 64
_IDLE_SPINS = 1 << 21
"""About a millisecond."""
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


@_intrinsic
def _atomic(typing: Any, operation: Any, counter: Any, value: Any) -> tuple[Any, Any]:
    """Read, add to or replace `counter[0]`. Returns what it was."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = builder.inttoptr(values[1], WORD.as_pointer())
        if operation.literal_value == "read":
            return builder.load_atomic(place, "acquire", 8)
        return builder.atomic_rmw(operation.literal_value, place, values[2], "acq_rel")

    is_known = isinstance(operation, types.StringLiteral)
    return (types.int64(operation, counter, types.int64), emit) if is_known else None  # type: ignore[return-value]


@inline
def held_prefix(table: Table, beliefs: Any, count: int) -> int:
    """How many of the first beliefs are held, once the very first is."""
    held(table, beliefs[0])
    most = min(count, MOST_AT_ONCE)
    for index in range(1, most):
        if beliefs[index].written_at < table.oldest:
            return index
    return most


@inline
def _take_tasks(tasks: Tasks, scratch: Scratch) -> None:
    while _atomic("read", tasks.left, 0) > 0:
        ticket = _atomic("add", tasks.left, -1)
        if ticket > 0:
            _do(tasks, scratch, tasks.count - ticket)
            _atomic("add", tasks.done, 1)


@inline
def _do(tasks: Tasks, scratch: Scratch, task: int) -> None:
    first, count = (
        tasks.beliefs + 8 * tasks.starts[task],
        tasks.starts[task + 1] - tasks.starts[task],
    )
    if tasks.is_upper:
        tasks.try_points(scratch, first)
    else:
        tasks.try_vectors(scratch, first, count)


@routine
def run_tasks(table: Table, cycles: int) -> None:
    """`cycles` is a guess at what they will take."""
    tasks, own = table.tasks, table.scratch
    if tasks.count < 2 or cycles < tasks.cycles_worth_sharing:
        for task in range(tasks.count):
            _do(tasks, own, task)
    else:
        if not tasks.has_assistant:
            tasks.has_assistant = True
            tasks.call_assistant()
        tasks.done[0] = 0
        _atomic("xchg", tasks.left, tasks.count)
        _take_tasks(tasks, own)
        while _atomic("read", tasks.done, 0) < tasks.count:
            pass
        table.cycles += tasks.scratch.cycles
        tasks.scratch.cycles = 0
    table.cycles += own.cycles
    own.cycles = 0
    if table.cycles > table.cycles_between_reports:
        table.report()


@kernel
def assist(tasks: Tasks) -> None:
    idle = 0
    while idle < _IDLE_SPINS:
        idle += 1
        if _atomic("read", tasks.left, 0) > 0:
            _take_tasks(tasks, tasks.scratch)
            idle = 0
    tasks.has_assistant = False
