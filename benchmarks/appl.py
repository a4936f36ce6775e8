"""Running APPL's programs, which must be on PATH."""

import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple


class Evaluation(NamedTuple):
    mean: float
    stderr: float
    seconds: float
    """Of the whole process."""


def pomdpeval(model: Path, policy: Path, episodes: int, length: int) -> Evaluation:
    """With its look-ahead off, since that would be another policy, and a slower one."""
    command = ["pomdpeval", "--simNum", episodes, "--simLen", length, "--srand", 1]
    command += ["--lookahead", "no", "--policy-file", policy, model]
    began = time.perf_counter()
    ran = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    seconds = time.perf_counter() - began
    [(mean, low)] = re.findall(r"(\S+) +\((\S+), \S+\)", ran.stdout)
    return Evaluation(float(mean), (float(mean) - float(low)) / 1.96, seconds)
