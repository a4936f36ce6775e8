"""The simulator beside APPL's pomdpeval, and the agent's step."""

import random
import shutil
import tempfile
import time
from pathlib import Path

import ddplan
from benchmarks.appl import pomdpeval
from benchmarks.running import MODELS, REPEATS, print_table, verdict

NAMES = ("cassandra/TagAvoid.pomdp", "pomdpx/RockSample_7_8.pomdpx")
EPISODES = (100_000, 3_000_000)
LENGTH = 100
TRIALS = 500


def against_pomdpeval() -> bool:
    if not shutil.which("pomdpeval"):
        print("APPL's pomdpeval is not on PATH, so the simulator is not compared with it.\n")
        return True
    rows, is_met = [], True
    with tempfile.TemporaryDirectory() as folder:
        for name in NAMES:
            saved, exported = Path(folder, "policy"), Path(folder, "policy.xml")
            policy = ddplan.solve(ddplan.load(MODELS / name), trials=TRIALS).policy
            ddplan.save_policy(policy, saved)
            ddplan.export_sarsop_policy(policy, exported)
            loading = _theirs(name, exported, episodes=10, length=1).seconds
            for episodes in EPISODES:
                theirs, ours = (
                    _theirs(name, exported, episodes, LENGTH),
                    _ours(name, saved, episodes),
                )
                if abs(ours.mean - theirs.mean) > 4 * (ours.stderr + theirs.stderr):
                    raise SystemExit(f"on {name}, the means differ: {ours.mean}, {theirs.mean}")
                seconds = theirs.seconds - loading
                figures = (
                    f"{episodes:,} {seconds:.2f} {ours.seconds:.2f} {seconds / ours.seconds:.1f}x"
                )
                means = f"{theirs.mean:.3f}, {ours.mean:.3f}"
                rows.append([Path(name).name, *figures.split(), means])
            is_met &= seconds >= 10 * ours.seconds
    print_table(["Model", "Episodes", "pomdpeval, s", "ddplan, s", "Ratio", "Means"], rows)
    return verdict(is_met, "10x pomdpeval on both models, in the longer run")


def agent_step() -> bool:
    agent, steps = ddplan.Agent(ddplan.solve(ddplan.load("tiger")).policy), 100_000
    growls = random.Random(0).choices(["left", "right"], k=steps)
    began = time.perf_counter()
    for growl in growls:
        agent.act()
        agent.observe(growl)
    micros = (time.perf_counter() - began) / steps * 1e6
    return verdict(micros < 50, f"an agent's step on Tiger takes {micros:.1f} µs (target 50)")


def _theirs(name: str, policy: Path, episodes: int, length: int):
    return _median(pomdpeval(MODELS / name, policy, episodes, length) for _ in range(REPEATS))


def _ours(name: str, saved: Path, episodes: int):
    """From a fresh model each time, so that no run profits from the beliefs of another."""
    policies = (ddplan.load_policy(saved, ddplan.load(MODELS / name)) for _ in range(REPEATS))
    return _median(ddplan.simulate(p, episodes=episodes, horizon=LENGTH) for p in policies)


def _median(runs):
    return sorted(runs, key=lambda run: run.seconds)[REPEATS // 2]
