"""What the two kinds of array operator share."""

import itertools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Protocol

from ddplan.add import resources
from ddplan.add.kernels.jit import Floats, Shorts
from ddplan.model.arrays.states import StateList

Sweep = tuple[Callable[[Floats], Floats], float]

WORK_OF_A_BACKUP = 400
"""However few the states are."""
_WORK_FOR_A_THREAD = 20_000
"""Handing over less than this costs more than it saves."""


class Operator(Protocol):
    """The backups of `representation.Dynamics`, on arrays by listed state."""

    states: StateList

    def improve(self, values: Floats) -> tuple[Floats, Shorts]: ...

    def action_values(self, values: Floats, action: int) -> Floats: ...

    def following(self, choices: Shorts) -> Sweep:
        """A backup that tries at least these actions, and its cost as a share of a whole one."""


class Crew:
    """Threads for kernels that write apart, so that their number never changes a result."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._others = ThreadPoolExecutor(max(threads - 1, 1))  # It starts them when needed.

    def parts(self, count: int, work: float) -> list[tuple[int, int]]:
        """Where to cut `count` items that take this much work in all."""
        parts = max(min(self.threads, count, int(work // _WORK_FOR_A_THREAD)), 1)
        return list(itertools.pairwise(count * part // parts for part in range(parts + 1)))

    def start(self, kernel: Callable[..., None], *arguments: Any) -> None:
        """On another thread, without waiting for it."""
        self._others.submit(kernel, *arguments)

    def run(self, kernel: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]) -> None:
        if len(jobs) == 1:
            kernel(*jobs[0])
            return
        others = [self._others.submit(kernel, *job) for job in jobs[1:]]
        try:
            kernel(*jobs[0])
        finally:
            wait(others)
        for other in others:
            other.result()


def reserve(size: float) -> None:
    """Call before taking this many bytes."""
    if size > 2**24 and not resources.memory_allows(int(size)):
        raise MemoryError("the arrays do not fit in memory")
