"""Running the command line in a process of its own, as a user would."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

MODELS = Path(__file__).resolve().parents[2] / "shared" / "models"
REPEATS = 3


@dataclass(frozen=True)
class Run:
    result: dict
    megabytes: float

    @property
    def seconds(self) -> float:
        return self.result["load_seconds"] + self.result["solve_seconds"]

    def first_time(self, holds) -> float:
        """When `holds(lower, upper)` first did, loading included; infinity if it never did."""
        times = (seconds for seconds, *bounds in self.result["trace"] if holds(*bounds))
        return next(times, float("inf"))


def solve(source: str | Path, *options: object) -> Run:
    command = [sys.executable, "-m", "ddplan", "solve", source, *options]
    command += ["--representation", "diagram", "--threads", "1", "--json"]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{source} failed")
    return Run(json.loads(output), usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def median_run(source: str | Path, *options: object, key=lambda run: run.seconds) -> Run:
    return sorted((solve(source, *options) for _ in range(REPEATS)), key=key)[REPEATS // 2]


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
    print()


def verdict(is_met: bool, text: str) -> bool:
    print(f"{'met' if is_met else 'MISSED'}: {text}\n", flush=True)
    return is_met
