"""The slot-filling study, and its models on diagrams."""

import subprocess
import sys
import tempfile
import time
from json import loads
from pathlib import Path

import psutil

from benchmarks.public import MODELS
from benchmarks.reporting import BenchmarkError, Report, SkippedError, Verdict, figure, table
from benchmarks.running import ROUNDING, check_overlap, solve
from ddplan.domains.dialogue.slot_filling import USER_MODELS

DSTC2 = MODELS.parent / "dialogue" / "dstc2_traindev.tar.xz"
MOST_MEGABYTES = 4096
DIAGRAM_SECONDS = 600


def synthetic() -> Report:
    return _study(seconds=300)


def dstc2() -> Report:
    if not DSTC2.exists():
        raise SkippedError("../shared/dialogue is absent")
    return _study(DSTC2, seconds=180)


def on_diagrams() -> Report:
    rows, done = [], []
    for user in USER_MODELS:
        row = [user]
        for planner, *target in ("mdp", "--bellman-error", 0.02), ("pomdp", "--trials", 25):
            source = f"slot-filling:user={user},planner={planner}"
            array, diagram = (
                solve(source, *target, "--time-limit", DIAGRAM_SECONDS, representation=each)
                for each in ("array", "diagram")
            )
            check_overlap(f"{source} on diagrams", diagram.bounds, array.bounds, ROUNDING)
            done.append(diagram.result["stop_reason"] in ("converged", "iteration_limit"))
            row += [
                "{}: {:.1f}, {:.1f}".format(figure(r.seconds), *r.bounds) for r in (array, diagram)
            ]
        rows.append(row)
        print(*row, sep="; ", flush=True)
    header = ["User model", "MDP, array", "MDP, diagram", "POMDP, array", "POMDP, diagram"]
    claim = f"{sum(done)} of the {len(done)} finish on diagrams within {DIAGRAM_SECONDS} s."
    return [table(header, rows), Verdict(all(done), f"{claim} All the bounds overlap.")]


def _study(*corpus: Path, seconds: float) -> Report:
    found, took, megabytes = _timed(*corpus)
    users, rows, earns = list(found["user_models"]), [], []
    for own in found["strategies"]:
        means = [
            "{mean:.1f}".format(**own["cross_model"][user])
            + " / {mean:.1f}".format(**own["bias_variance"][user])
            for user in users
        ]
        correlations = (each["correlation"] for each in own["corpus"].values())
        shown = ", ".join("none" if r is None else f"{r:.2f}" for r in correlations)
        rows.append([f"{own['planner'].upper()} {own['user_model']}", *means, shown])
        if own["planner"] == "pomdp":
            at_home = own["cross_model"][own["user_model"]]
            earns.append(at_home["mean"] + 1.5 * at_home["ci95"] >= own["lower"])
    widest = [
        max(each["ci95"] for own in found["strategies"] for each in own[evaluator].values())
        for evaluator in ("cross_model", "bias_variance")
    ]
    fits = [
        [
            user,
            f"{fit['held_out_log_likelihood']:.3f}",
            f"{fit['left_out']:,}",
            f"{fit['lifelikeness']['distance']:.2f}",
        ]
        for user, fit in found["user_models"].items()
    ]
    limits = f"(limits {seconds:g} s and {MOST_MEGABYTES:,} MB)"
    return [
        table(["Strategy", *users, "RR, SQ, RSA"], rows),
        "The widest 95% intervals are ±{:.1f} and ±{:.1f}.".format(*widest),
        table(["User model", "Held-out log-likelihood", "Responses left out", "Distance"], fits),
        Verdict(
            took <= seconds and megabytes <= MOST_MEGABYTES,
            f"The study takes {took:.0f} s and {megabytes:,.0f} MB on two cores {limits}.",
        ),
        Verdict(
            all(earns),
            f"{sum(earns)} of the {len(earns)} POMDP strategies earn their `lower` on their own "
            "simulator, within three standard errors.",
        ),
    ]


def _timed(*corpus: Path) -> tuple[dict, float, float]:
    """With the seconds, importing included, and the peak memory of all its processes together."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "ddplan", "dialogue", "study", *corpus]
        began, peak = time.perf_counter(), 0
        with psutil.Popen(
            [*command, "--jobs", "2", "--output", folder], stdout=subprocess.DEVNULL
        ) as own:
            while own.poll() is None:
                try:
                    peak = max(peak, sum(p.memory_info().rss for p in (own, *own.children(True))))
                except psutil.NoSuchProcess:
                    continue
                time.sleep(0.2)
        if own.returncode:
            raise BenchmarkError(f"the study ended with status {own.returncode}")
        found = loads(Path(folder, "study.json").read_text())
        return found, time.perf_counter() - began, peak / 2**20
