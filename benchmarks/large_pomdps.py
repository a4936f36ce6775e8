"""POMDPs that no peer can load, and every public one at its limits."""

import math
import tempfile
from pathlib import Path

from benchmarks.public import models
from benchmarks.reporting import Report, on_all, table
from benchmarks.running import Run, run_module, solve

EPISODES = {
    "RockSample_15_12.SPUDD": 1000,
    "RockSample_10_15.SPUDD": 300,
    "cycle13.txt": 1000,
    "3legs16.txt": 300,
}
STEPS = 120
_STANDARD_ERRORS = 3
_LEEWAY = 1.1
_MISSING_DISCOUNT = 0.95
_PATTERNS = "cassandra/*", "pomdpx/*", "perseus/*", "ippc/*.sperseus", "spudd/*po*"


def beyond_the_peers(seconds: float = 60, gigabytes: int = 8) -> Report:
    rows, within, better = [], [], []
    for name, episodes in EPISODES.items():
        path = models() / "perseus" / name
        with tempfile.TemporaryDirectory() as folder:
            run = _solve_and_save(path, seconds, gigabytes, saved := Path(folder, "policy"))
            found = run_module("benchmarks.baselines", path, saved, episodes, STEPS).result
        ours, *others = (found[policy] for policy in ("ddplan", "qmdp", "blind"))
        margins = [_STANDARD_ERRORS * math.hypot(ours["stderr"], x["stderr"]) for x in others]
        better.append(
            all(ours["mean"] > x["mean"] + m for x, m in zip(others, margins, strict=True))
        )
        within.append(run.seconds <= seconds + 1 and run.fits(gigabytes))
        earned = ("{mean:.1f} ± {stderr:.1f}".format(**each) for each in (ours, *others))
        rows.append([name, f"{run.megabytes:,.0f}", _bounds(run), f"{episodes:,}", *earned])
        print(*rows[-1], sep="; ", flush=True)
    return [
        table(["Model", "MB", "Bounds", "Episodes", "Policy", "QMDP", "Best blind"], rows),
        on_all(within, f"end within {seconds:g} s and {gigabytes} GB"),
        on_all(better, "have a policy that beats both others by three standard errors"),
    ]


def every_pomdp(seconds: float = 10, gigabytes: int = 4) -> Report:
    rows, within, finite = [], [], []
    for path in (path for pattern in _PATTERNS for path in sorted(models().glob(pattern))):
        stated = run_module("ddplan", "info", path, "--json").result
        is_timed = stated["horizon"] or (stated["discount"] or 1) < 1
        options = () if is_timed else ("--discount", _MISSING_DISCOUNT)
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder, "policy")
            run = _solve_and_save(path, seconds, gigabytes, saved, *options)
            finite.append(all(map(math.isfinite, run.bounds)) and saved.exists())
        within.append(run.seconds <= _LEEWAY * seconds and run.fits(_LEEWAY * gigabytes))
        (_, least, most), (lower, upper) = run.result["trace"][0], run.bounds
        gaps = f"{upper - lower:.3g}", f"{most - least:,.0f}"
        name = path.name.replace("_inst_pomdp__", " ").removesuffix(".sperseus")
        held = run.result["representation"]
        rows.append([name, held, run.ending, f"{run.megabytes:,.0f}", _bounds(run), *gaps])
        print(*rows[-1], sep="; ", flush=True)
    return [
        table(["Model", "Held as", "s", "MB", "Bounds", "Gap", "Trivial gap"], rows),
        on_all(within, f"end within 10% of {seconds:g} s and of {gigabytes} GB"),
        on_all(finite, "have finite bounds and a policy"),
    ]


def _solve_and_save(
    path: Path, seconds: float, gigabytes: int, saved: Path, *options: object
) -> Run:
    limits = "--time-limit", seconds, "--memory-limit", f"{gigabytes}G"
    return solve(path, *limits, "--output", saved, *options)


def _bounds(run: Run) -> str:
    return "{:.5g}, {:.5g}".format(*run.bounds)
