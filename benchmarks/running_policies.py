"""The simulator beside APPL's pomdpeval, and the agent's step."""

import random
import shutil
import tempfile
import time
from pathlib import Path

import ddplan
from benchmarks.appl import pomdpeval
from benchmarks.public import models
from benchmarks.reporting import BenchmarkError, Report, SkippedError, Verdict, table
from benchmarks.running import REPEATS

NAMES = ("cassandra/TagAvoid.pomdp", "pomdpx/RockSample_7_8.pomdpx")
EPISODES = (100_000, 3_000_000)
LENGTH = 100
TRIALS = 500


def against_pomdpeval() -> Report:
    if not shutil.which("pomdpeval"):
        raise SkippedError("APPL's pomdpeval is not on PATH")
    rows, met = [], 0
    with tempfile.TemporaryDirectory() as folder:
        for name in NAMES:
            saved, exported = Path(folder, "policy"), Path(folder, "policy.xml")
            policy = ddplan.solve(ddplan.load(models() / name), trials=TRIALS).policy
            ddplan.save_policy(policy, saved)
            ddplan.export_sarsop_policy(policy, exported)
            loading = _theirs(name, exported, episodes=10, length=1).seconds
            for episodes in EPISODES:
                theirs, ours = (
                    _theirs(name, exported, episodes, LENGTH),
                    _ours(name, saved, episodes),
                )
                if abs(ours.mean - theirs.mean) > 4 * (ours.stderr + theirs.stderr):
                    raise BenchmarkError(f"on {name}, the means differ: {ours.mean}, {theirs.mean}")
                seconds = theirs.seconds - loading
                figures = (
                    f"{episodes:,} {seconds:.2f} {ours.seconds:.2f} {seconds / ours.seconds:.1f}x"
                )
                means = f"{theirs.mean:.3f}, {ours.mean:.3f}"
                rows.append([Path(name).name, *figures.split(), means])
            met += seconds >= 10 * ours.seconds
    sentence = f"In the longer run, {met} of the {len(NAMES)} models reach the target of 10x."
    return [
        table(["Model", "Episodes", "pomdpeval, s", "ddplan, s", "Ratio", "Means"], rows),
        Verdict(met == len(NAMES), sentence),
    ]


def agent_step() -> Report:
    agent, steps = ddplan.Agent(ddplan.solve(ddplan.load("tiger")).policy), 100_000
    growls = random.Random(0).choices(["left", "right"], k=steps)
    began = time.perf_counter()
    for growl in growls:
        agent.act()
        agent.observe(growl)
    micros = (time.perf_counter() - began) / steps * 1e6
    return [Verdict(micros < 50, f"A step takes {micros:.1f} µs (target 50).")]


def _theirs(name: str, policy: Path, episodes: int, length: int):
    return _median(pomdpeval(models() / name, policy, episodes, length) for _ in range(REPEATS))


def _ours(name: str, saved: Path, episodes: int):
    """From a fresh model each time, so that no run profits from the beliefs of another."""
    policies = (ddplan.load_policy(saved, ddplan.load(models() / name)) for _ in range(REPEATS))
    return _median(ddplan.simulate(p, episodes=episodes, horizon=LENGTH) for p in policies)


def _median(runs):
    return sorted(runs, key=lambda run: run.seconds)[REPEATS // 2]
