"""Running the POMDP peers, which must be on PATH: APPL's SARSOP, and ZMDP's HSVI2."""

import contextlib
import gzip
import os
import re
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.reporting import BenchmarkError

PROGRAMS = "pomdpsol", "zmdp"
_POLLING_SECONDS = 0.02


class PeerRun(NamedTuple):
    name: str
    trace: list[tuple[float, float, float]]
    """Seconds since it began to load, and both bounds."""
    gap: float
    rounding: float
    """How far its last lower bound may be from what it printed."""
    megabytes: float

    @property
    def seconds(self) -> float:
        return self.trace[-1][0]

    @property
    def bounds(self) -> tuple[float, float]:
        return self.trace[-1][1:]


def sarsop(model: Path, seconds: float) -> PeerRun:
    """Its clock, and so its time limit, starts after loading."""
    printed, megabytes = _run(["pomdpsol", "--timeout", seconds, "--output", os.devnull], model)
    [loading] = re.findall(r"loading time : (\S+)s", printed)
    rows = re.findall(r"^ ([\d.]+) +\d+ +\d+ +(\S+) +(\S+) +(\S+) +\d+", printed, re.MULTILINE)
    trace = [(float(loading) + float(at), float(low), float(up)) for at, low, up, _ in rows]
    exponent = int(f"{trace[-1][1]:e}".partition("e")[2])
    return PeerRun("SARSOP", trace, float(rows[-1][-1]), 0.5 * 10.0 ** (exponent - 5), megabytes)


def hsvi2(model: Path, seconds: float) -> PeerRun:
    """It reads no POMDPX, and prints its time in whole seconds, rounded down."""
    printed, megabytes = _run(["zmdp", "solve", "-s", "hsvi", "-t", seconds, "-o", "none"], model)
    rows = re.findall(r"^(\d+) .*\[ *(\S+) \.\. +(\S+)\], regret <= (\S+)", printed, re.MULTILINE)
    trace = [(float(at), float(low), float(up)) for at, low, up, _ in rows]
    return PeerRun("HSVI2", trace, float(rows[-1][-1]), 0.5e-4, megabytes)


def _run(command: list[object], model: Path) -> tuple[str, float]:
    """What it printed, and its peak memory. That is polled, since the system's own figure for a
    child is never less than its parent's."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        if model.suffix == ".gz":
            model, packed = Path(folder, model.stem), model
            model.write_bytes(gzip.decompress(packed.read_bytes()))
        process, peak = psutil.Popen(list(map(str, [*command, model])), stdout=output), 0
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(_POLLING_SECONDS)
        if process.returncode:
            raise BenchmarkError(f"{command[0]} ended with status {process.returncode} on {model}")
        output.seek(0)
        return output.read(), peak / 2**20
