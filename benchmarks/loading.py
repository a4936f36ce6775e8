"""How long the public models take to read and check."""

import statistics
import subprocess
import sys

from benchmarks.public import MODELS, models
from benchmarks.reporting import Report, Verdict, table
from benchmarks.running import REPEATS

ANY_FILE_SECONDS = 5.0
TARGET_SECONDS = {"cassandra/RockSample_7_8.pomdp.gz": 2.0, "pomdpx/RockSample_11_11.pomdpx": 2.0}

_TIMER = """
import sys, time
from ddplan.formats import read_model
for path in sys.argv[1:]:
    began = time.perf_counter()
    read_model(path)
    print(time.perf_counter() - began)
"""


def loading() -> Report:
    """A table of the files with targets of their own, and the slowest file of each folder."""
    names = sorted(path.relative_to(MODELS).as_posix() for path in models().glob("*/*"))
    seconds = _median_seconds(names)
    for name in TARGET_SECONDS:  # Again, each as the first file of its process.
        seconds |= _median_seconds([name])
    slowest = {name.partition("/")[0]: name for name in sorted(names, key=seconds.get)}
    targets = dict.fromkeys(names, ANY_FILE_SECONDS) | TARGET_SECONDS
    shown = sorted({*TARGET_SECONDS, *slowest.values()})
    rows = [[name, f"{seconds[name]:.2f}", f"{targets[name]:g}"] for name in shown]
    met = sum(seconds[name] < targets[name] for name in names)
    return [
        table(["Model", "Loading, s", "Target, s"], rows),
        Verdict(met == len(names), f"{met} of {len(names)} files load within their targets."),
    ]


def _median_seconds(names: list[str]) -> dict[str, float]:
    command = [sys.executable, "-c", _TIMER, *(str(MODELS / name) for name in names)]
    runs = [map(float, subprocess.check_output(command).split()) for _ in range(REPEATS)]
    return {name: statistics.median(times) for name, *times in zip(names, *runs, strict=True)}
