"""POMDPs: how soon ddplan has the bounds that SARSOP and HSVI2 end on, and by which means."""

import math
import shutil
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from benchmarks.peers import pomdp_solvers
from benchmarks.peers.pomdp_solvers import PeerRun
from benchmarks.plotting import plot_bounds
from benchmarks.public import POMDPS, models
from benchmarks.recorded import PERSEUS_SECONDS_AND_VALUE
from benchmarks.reporting import PAGE, Report, SkippedError, Verdict, figure, on_all, table
from benchmarks.running import PRINTED_DIGITS, Run, check_overlap, median_run, solve

PEER_SECONDS = 60
PLOT = PAGE.with_name("pomdp-bounds.svg")
_OWN_SECONDS = 10
_SPARE_MEGABYTES = 250
_ALSO_THREADED = "perseus/cycle13.txt", "perseus/RockSample_10_15.SPUDD"


class _Race(NamedTuple):
    peer: PeerRun
    target: float
    seconds: float
    """ddplan's."""

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.seconds

    def cells(self) -> list[str]:
        theirs = f"{self.peer.name}, {self.peer.seconds:.0f}"
        return [f"{self.target:.6g}", theirs, figure(self.seconds), f"{self.ratio:.0f}x"]


def against_peers() -> Report:
    if missing := [name for name in pomdp_solvers.PROGRAMS if not shutil.which(name)]:
        raise SkippedError(f"{missing[0]} is not on PATH")
    rows, gaps, lowers, fits, traces = [], [], [], [], {}
    for path in (models() / name for name in POMDPS):
        peers = [pomdp_solvers.sarsop(path, PEER_SECONDS)]
        if path.suffix != ".pomdpx":
            peers.append(pomdp_solvers.hsvi2(path, PEER_SECONDS))
        for limit in (_OWN_SECONDS, PEER_SECONDS):
            run = solve(path, "--time-limit", limit)
            gap, lower = _races(run, peers)
            if max(gap.seconds, lower.seconds) < math.inf:
                break
        for peer in peers:
            slack = peer.rounding + PRINTED_DIGITS * abs(run.bounds[0])
            check_overlap(f"ddplan on {path.name}", run.bounds, peer.bounds, slack)
        ours, theirs = solve(path, "--precision", gap.target).megabytes, gap.peer.megabytes
        gaps.append(gap.ratio)
        lowers.append(lower.ratio)
        fits.append(ours <= theirs + _SPARE_MEGABYTES)
        rows.append([path.name, *gap.cells(), *lower.cells(), f"{theirs:,.0f}", f"{ours:,.0f}"])
        traces[path.name] = {"ddplan": run.result["trace"], **{p.name: p.trace for p in peers}}
        print(*rows[-1], sep="; ", flush=True)
    plot_bounds(traces, PLOT)
    race = "Peer, s", "ddplan, s", "Ratio"
    return [
        table(["Model", "Gap", *race, "Lower", *race, "Peer, MB", "ddplan, MB"], rows),
        _sooner("gap", gaps, mean=10, least=2),
        _sooner("lower bound", lowers, mean=4, least=1),
        on_all(fits, f"reach the gap in at most {_SPARE_MEGABYTES} MB more than the peer"),
    ]


def representations() -> Report:
    rows, ratios = [], []
    for name in [*POMDPS, *(f"perseus/{name}" for name in PERSEUS_SECONDS_AND_VALUE)]:
        path = models() / name
        target = "--precision", _gap_after(path, trials=100)
        auto = median_run(path, *target)
        cap = max(3 * auto.seconds, 2)
        forced = [
            median_run(path, *target, "--time-limit", cap, representation=kind)
            for kind in ("diagram", "array")
        ]
        ratios.append(auto.seconds / min(run.seconds if run.converged else cap for run in forced))
        times = (figure(run.seconds) if run.converged else f"over {cap:.3g}" for run in forced)
        chosen = f"{figure(auto.seconds)}, {auto.result['representation']}"
        rows.append([path.name, chosen, *times, f"{ratios[-1]:.2f}"])
        print(*rows[-1], sep="; ", flush=True)
    sentence = f"`auto` takes at most {max(ratios):.2f} times as long as the better (target 1.5)."
    return [
        table(["Model", "`auto`, s", "`diagram`, s", "`array`, s", "`auto` over the better"], rows),
        Verdict(max(ratios) <= 1.5, sentence),
    ]


def two_threads() -> Report:
    rows, gains, alike = [], [], []
    for path in (models() / name for name in [*POMDPS, *_ALSO_THREADED]):
        trials = max(solve(path, "--time-limit", 4).result["iterations"], 100)
        one, two = (solve(path, "--trials", trials, threads=threads) for threads in (1, 2))
        gains.append(one.seconds / two.seconds)
        alike.append(one.bounds == two.bounds)
        times = figure(one.seconds), figure(two.seconds), f"{gains[-1]:.2f}x"
        rows.append([path.name, f"{trials:,}", *times])
        print(*rows[-1], sep="; ", flush=True)
    return [
        table(["Model", "Trials", "One thread, s", "Two threads, s", "Gain"], rows),
        f"The geometric mean of the gains is {geometric_mean(gains):.2f}x.",
        on_all(alike, "end on identical bounds"),
    ]


def _races(run: Run, peers: list[PeerRun]) -> tuple[_Race, _Race]:
    """Against the peer with the narrower gap, and the one with the greater lower bound."""
    narrowest = min(peers, key=lambda peer: (peer.gap, peer.seconds))
    highest = max(peers, key=lambda peer: (peer.bounds[0], -peer.seconds))
    gap, lower = narrowest.gap, highest.bounds[0]
    return (
        _Race(narrowest, gap, run.first_time(lambda low, up: up - low <= gap)),
        _Race(highest, lower, run.first_time(lambda low, _: low >= lower - highest.rounding)),
    )


def _gap_after(path: Path, trials: int) -> float:
    lower, upper = solve(path, "--trials", trials).bounds
    return upper - lower


def _sooner(what: str, ratios: list[float], mean: float, least: float) -> Verdict:
    found = geometric_mean(ratios) if all(ratios) else 0
    return Verdict(
        found >= mean and min(ratios) >= least,
        f"The {what} is reached {found:.0f}x sooner in the geometric mean (target {mean}x), and "
        f"{min(ratios):.0f}x sooner at the least (target {least}x).",
    )
