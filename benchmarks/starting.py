"""How long the command takes to start, and whether a long run holds its memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import psutil

from benchmarks.reporting import Report, Verdict, figure, on_all, table
from ddplan import add

_REPEATS = 5
_DIAGRAMS = 1_000_000
_SPARE_MEGABYTES = 20


def starting() -> Report:
    with tempfile.TemporaryDirectory() as empty:
        first = _seconds("solve", "tiger", NUMBA_CACHE_DIR=empty)
    _seconds("solve", "tiger")
    timed = [
        ("`ddplan --help`", _median_seconds("--help"), 0.4),
        ("`ddplan solve tiger`", _median_seconds("solve", "tiger"), 1.5),
        ("The same, compiling its kernels", first, 40),
    ]
    early, late = _megabytes_while_discarding()
    return [
        table(
            ["Command", "s", "Target, s"],
            [[name, figure(s), f"{most:g}"] for name, s, most in timed],
        ),
        on_all([seconds < most for _, seconds, most in timed], "are within their targets"),
        Verdict(
            late <= early + _SPARE_MEGABYTES,
            f"While {_DIAGRAMS:,} distinct diagrams are made and dropped, the process has "
            f"{early:.0f} MB after the first half, and {late:.0f} MB after all.",
        ),
    ]


def _seconds(*arguments: str, **settings: str) -> float:
    began, command = time.perf_counter(), [sys.executable, "-m", "ddplan", *arguments]
    subprocess.run(command, env=os.environ | settings, capture_output=True, check=True)
    return time.perf_counter() - began


def _median_seconds(*arguments: str) -> float:
    return statistics.median(_seconds(*arguments) for _ in range(_REPEATS))


def _megabytes_while_discarding() -> list[float]:
    f, sizes = add.Manager().variable("x", range(8)).select(range(8)), []
    for half in range(2):
        for number in range(_DIAGRAMS // 2):
            f + (number + half / 3)
        sizes.append(psutil.Process().memory_info().rss / 2**20)
    return sizes
