"""Running the command line in a process of its own, as a user would."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.public import known_bounds
from benchmarks.reporting import BenchmarkError, figure

REPEATS = 3
REPEATED_SECONDS = 2.0
"""Anything slower is timed once."""
PRECISION = 1e-3
ROUNDING = 1e-6
"""Allowed between bounds that should overlap."""
PRINTED_DIGITS = 1e-5
"""The share of a value that a peer may have rounded off in printing it."""
_THREAD_SETTINGS = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"


class RefusedError(BenchmarkError):
    """The program would not take its input, and said why."""


@dataclass(frozen=True)
class Run:
    result: dict
    megabytes: float

    @property
    def seconds(self) -> float:
        return self.result["load_seconds"] + self.result["solve_seconds"]

    @property
    def bounds(self) -> tuple[float, float]:
        return self.result["lower"], self.result["upper"]

    @property
    def converged(self) -> bool:
        return self.result["stop_reason"] == "converged"

    @property
    def ending(self) -> str:
        reason = self.result["stop_reason"].replace("_", " ")
        return figure(self.seconds) + ("" if self.converged else f", {reason}")

    def fits(self, gigabytes: float) -> bool:
        return self.megabytes <= 1024 * gigabytes

    def first_time(self, holds: Callable[[float, float], bool]) -> float:
        """When `holds(lower, upper)` first did, loading included; infinity if it never did."""
        times = (seconds for seconds, *bounds in self.result["trace"] if holds(*bounds))
        return next(times, float("inf"))


def run_module(*arguments: object, threads: int = 1) -> Run:
    """`python -m`, on a module that prints JSON."""
    words = list(map(str, arguments))
    environment = os.environ | dict.fromkeys(_THREAD_SETTINGS, str(threads))
    command = [sys.executable, "-m", *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if code := os.waitstatus_to_exitcode(status):
        error = RefusedError if code == 2 else BenchmarkError
        raise error(f"`{' '.join(words)}` ended with status {code}")
    return Run(json.loads(output), usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def solve(
    source: str | Path, *options: object, representation: str = "auto", threads: int = 1
) -> Run:
    """The bounds on a public model, given as a `Path`, are checked against those known."""
    options += "--representation", representation, "--threads", threads, "--json"
    run = run_module("ddplan", "solve", source, *options, threads=threads)
    if isinstance(source, Path):
        is_printed = run.result["solver"] == "hsvi"
        slack = ROUNDING + is_printed * PRINTED_DIGITS * abs(run.bounds[0])
        check_overlap(f"ddplan on {source.name}", run.bounds, known_bounds(source), slack)
    return run


def median_run(
    source: str | Path,
    *options: object,
    key: Callable[[Run], float] = lambda run: run.seconds,
    **settings: str | int,
) -> Run:
    first = solve(source, *options, **settings)
    if key(first) > REPEATED_SECONDS:
        return first
    runs = [first, *(solve(source, *options, **settings) for _ in range(REPEATS - 1))]
    return sorted(runs, key=key)[REPEATS // 2]


def check_overlap(
    who: str, found: tuple[float, float], expected: tuple[float, float], slack: float
) -> None:
    if not (found[0] <= expected[1] + slack and expected[0] <= found[1] + slack):
        raise BenchmarkError(f"{who} gives {found}, which disagrees with {expected}")
