"""`ddplan solve` on the public MDPs: beside its peers, and beside its own two representations."""

import functools
import importlib.util
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.public import MDPS, known_bounds, mdp
from benchmarks.reporting import Report, SkippedError, Verdict, figure, table
from benchmarks.running import (
    PRECISION,
    ROUNDING,
    RefusedError,
    Run,
    check_overlap,
    median_run,
    run_module,
)

CAP_SECONDS = 30.0
LEAST_STORM_CAP_SECONDS = 15.0
COUNTED_SECONDS = 0.5


class Time(NamedTuple):
    seconds: float
    """The cap, if it did not finish."""
    finished: bool
    engine: str | None = None

    def __str__(self) -> str:
        if not self.finished:
            return f"over {self.seconds:.3g}"
        return figure(self.seconds) + (f", {self.engine}" if self.engine else "")


class Comparison(NamedTuple):
    cells: list[str]
    ratios: tuple[float | None, float | None]
    """To the better of SPUDD and Storm, and to scipy; None where it does not count."""
    is_solved: bool


def against_peers() -> Report:
    if not all(map(importlib.util.find_spec, ["scipy", "stormpy"])):
        raise SkippedError("the `bench` extra is not installed")
    found = {name: _compare(name) for name in MDPS}
    header = ["Model", "ddplan, s", "SPUDD, s", "Storm, s", "Ratio", "scipy, s", "Ratio"]
    report: Report = [table(header, [[name, *each.cells] for name, each in found.items()])]
    if unsolved := [name for name, each in found.items() if not each.is_solved]:
        report.append(f"No program finishes {', '.join(unsolved)}, so there is no ratio to count.")
    targets = ("the better of SPUDD and Storm", 20, 3), ("scipy", 3, 1)
    for column, target in enumerate(targets):
        ratios = {name: ratio for name, each in found.items() if (ratio := each.ratios[column])}
        report.append(_speed_verdict(ratios, *target))
    return report


def representations() -> Report:
    rows, ratios = [], {}
    for name in MDPS:
        auto = _time(_auto(name), CAP_SECONDS)
        cap = min(max(2.0, 3 * auto.seconds), CAP_SECONDS)
        forced = [_forced(name, representation, cap) for representation in ("diagram", "array")]
        if finished := [time.seconds for time in (auto, *forced) if time and time.finished]:
            ratios[name] = auto.seconds / min(time.seconds for time in forced if time)
        ratio = f"{ratios[name]:.2f}" if finished else ""
        rows.append([name, str(auto), *(str(time or "refused") for time in forced), ratio])
        print(*rows[-1], sep="; ", flush=True)
    worst = max(ratios, key=ratios.__getitem__)
    sentence = (
        f"`auto` takes at most {ratios[worst]:.2f} times as long as the better representation, "
        f"on {worst} (target 1.5)."
    )
    header = ["Model", "`auto`, s", "`diagram`, s", "`array`, s", "`auto` over the better"]
    return [table(header, rows), Verdict(ratios[worst] <= 1.5, sentence)]


def _compare(name: str) -> Comparison:
    ours, recorded = _time(_auto(name), CAP_SECONDS), MDPS[name]
    rivals: list[tuple[Time, float]] = []  # Each with ddplan's seconds at its precision.
    spudd, storm_cap = "", CAP_SECONDS
    if recorded:
        time, seconds = Time(recorded.seconds, recorded.finished), ours.seconds
        spudd = f"{time.seconds:g}" if time.finished else str(time)
        if recorded.bellman_error:
            seconds = median_run(mdp(name), "--bellman-error", recorded.bellman_error).seconds
            spudd += f" (ddplan {figure(seconds)})"
        rivals.append((time, seconds))
        beaten = time.seconds * ours.seconds / seconds  # Any slower, and SPUDD is the better.
        storm_cap = min(max(beaten, LEAST_STORM_CAP_SECONDS), CAP_SECONDS)
    storm, scipy = _peer("storm", name, storm_cap), _peer("scipy", name, CAP_SECONDS)
    rivals.append((storm, ours.seconds))
    is_solved = any(time.finished for time in (ours, scipy, *(time for time, _ in rivals)))

    def ratio(pairs: list[tuple[Time, float]]) -> tuple[float | None, str]:
        least = min(theirs.seconds / seconds for theirs, seconds in pairs)
        if is_solved and min(theirs.seconds for theirs, _ in pairs) > COUNTED_SECONDS:
            return least, f"{figure(least)}x"
        return None, f"({figure(least)}x)" if is_solved else ""

    ratios, shown = zip(ratio(rivals), ratio([(scipy, ours.seconds)]), strict=True)
    cells = [str(ours), spudd, str(storm), shown[0], str(scipy), shown[1]]
    print(name, *cells, sep="; ", flush=True)
    return Comparison(cells, ratios, is_solved)


def _speed_verdict(ratios: dict[str, float], peer: str, on_average: int, on_each: int) -> Verdict:
    mean, worst = geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
    return Verdict(
        mean >= on_average and ratios[worst] >= on_each,
        f"Against {peer}, the geometric mean of {len(ratios)} ratios is {figure(mean)}x (target "
        f"{on_average}x), and the least is {figure(ratios[worst])}x, on {worst} (target "
        f"{on_each}x).",
    )


def _peer(peer: str, name: str, cap: float) -> Time:
    found = run_module("benchmarks.peers", peer, mdp(name), cap).result
    if found["engine"]:
        for bounds in _auto(name).bounds, known_bounds(mdp(name)):
            check_overlap(f"{peer} on {name}", (found["value"],) * 2, bounds, PRECISION)
    return Time(found["seconds"], bool(found["engine"]), found["engine"])


def _forced(name: str, representation: str, cap: float) -> Time | None:
    try:
        run = _solved(name, representation, cap)
    except RefusedError:
        if representation == "array":
            return None
        raise
    check_overlap(f"{representation} on {name}", run.bounds, _auto(name).bounds, ROUNDING)
    return _time(run, cap)._replace(engine=None)


@functools.cache
def _auto(name: str) -> Run:
    return _solved(name, "auto", CAP_SECONDS)


def _solved(name: str, representation: str, cap: float) -> Run:
    limits = "--precision", PRECISION, "--time-limit", cap, "--memory-limit", "8G"
    return median_run(mdp(name), *limits, representation=representation)


def _time(run: Run, cap: float) -> Time:
    return Time(run.seconds if run.converged else cap, run.converged, run.result["representation"])
