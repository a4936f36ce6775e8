"""Large MDPs: those that must converge, and those that must end usefully at their limits."""

import math
import tempfile
from pathlib import Path

import ddplan
from benchmarks.public import mdp
from benchmarks.reporting import Report, figure, on_all, table
from benchmarks.running import ROUNDING, median_run, run_module, solve

CONVERGING = "tamarisk 1", "wildfire 1", "recon 1", "sysadmin 3"
MAINTENANCE = f"{Path(__file__).with_name('maintenance.py')}:build"
TOO_LARGE = "traffic 1", "sysadmin 5", "academic_advising 3"
EPISODES = 2000
_SCREENING_EPISODES = 200
_FINALISTS = 3
_STANDARD_ERRORS = 3


def converging(seconds: float = 120, gigabytes: int = 8) -> Report:
    rows, within, alike = [], [], []
    limits = "--time-limit", seconds, "--memory-limit", f"{gigabytes}G"
    for name, source in [*((name, mdp(name)) for name in CONVERGING), ("maintenance", MAINTENANCE)]:
        one, two = (median_run(source, *limits, threads=threads) for threads in (1, 2))
        within.append(one.converged and one.seconds <= seconds and one.fits(gigabytes))
        alike.append(one.converged and one.bounds == two.bounds)
        gain = f"{one.seconds / two.seconds:.2f}x" if one.converged and two.converged else ""
        bounds = "{:.4f}, {:.4f}".format(*one.bounds)
        rows.append([name, bounds, one.ending, f"{one.megabytes:,.0f}", two.ending, gain])
        print(*rows[-1], sep="; ", flush=True)
    return [
        table(["Model", "Bounds", "One thread, s", "MB", "Two threads, s", "Gain"], rows),
        on_all(within, f"converge on one thread within {seconds:g} s and {gigabytes} GB"),
        on_all(alike, "converge to identical bounds on one thread and on two"),
    ]


def at_limits(seconds: float = 60, gigabytes: int = 4) -> Report:
    rows, within, consistent, better = [], [], [], []
    for name in TOO_LARGE:
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder, "policy")
            limits = "--time-limit", seconds, "--memory-limit", f"{gigabytes}G"
            run = solve(mdp(name), *limits, "--output", saved)
            options = "--episodes", EPISODES, "--json"
            ours = run_module("ddplan", "simulate", mdp(name), saved, *options).result
        model = ddplan.load(mdp(name))
        repeated = _best_repeated_action(model)
        (lower, upper), (least, most) = run.bounds, model.value_range(model.horizon)
        # A solver can only stop once it has seen the limit pass.
        within.append(run.seconds <= seconds + 1 and run.fits(gigabytes))
        noise = _STANDARD_ERRORS * math.hypot(ours["stderr"], repeated.stderr) + ROUNDING
        consistent.append(
            lower - noise <= ours["mean"] and max(ours["mean"], repeated.mean) <= upper + noise
        )
        better.append(ours["mean"] > repeated.mean + noise)
        gaps = f"{figure(lower)}, {figure(upper)}", figure(upper - lower), figure(most - least)
        earned = (
            "{mean:.1f} ± {stderr:.1f}".format(**found) for found in (ours, repeated.summary())
        )
        rows.append([name, run.ending, f"{run.megabytes:,.0f}", *gaps, *earned])
        print(*rows[-1], sep="; ", flush=True)
    header = ["Model", "s", "MB", "Bounds", "Gap", "Trivial gap", "Policy", "Best repeated action"]
    return [
        table(header, rows),
        on_all(within, f"end within {seconds:g} s and {gigabytes} GB"),
        on_all(consistent, "have bounds that the simulations bear out"),
        on_all(better, "have a policy that beats the best repeated action"),
    ]


def _best_repeated_action(model: ddplan.Model) -> ddplan.Simulation:
    """The few that do best in a short simulation go on to a long one, on other episodes."""

    def repeating(action: str, episodes: int, seed: int) -> ddplan.Simulation:
        return ddplan.simulate(lambda _: action, model, episodes=episodes, seed=seed)

    names = [action.name for action in model.actions]
    names.sort(key=lambda name: repeating(name, _SCREENING_EPISODES, seed=1).mean)
    finals = (repeating(name, EPISODES, seed=2) for name in names[-_FINALISTS:])
    return max(finals, key=lambda found: found.mean)
