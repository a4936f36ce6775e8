"""The 40 relays, whose 2^40 states nothing could list."""

import dataclasses

import ddplan
from benchmarks.reporting import Report, Verdict
from benchmarks.running import median_run, solve


def relay() -> Report:
    return [_mdp(), _pomdp()]


def _mdp() -> Verdict:
    run = median_run("relay:size=40", representation="diagram")
    ending = "converges" if run.converged else "stops short"
    sentence = f"The MDP {ending} in {run.seconds:.2f} s (target 5 s)."
    return Verdict(run.converged and run.seconds <= 5, sentence)


def _pomdp() -> Verdict:
    source = "relay:size=40,pomdp=true"
    model = ddplan.load(source)
    blind = max(
        ddplan.solve(dataclasses.replace(model, actions=(action,))).upper
        for action in model.actions
    )
    run = solve(source, "--time-limit", 30, representation="diagram")
    seconds = run.first_time(lambda lower, upper: upper - lower <= 0.03 * (upper - blind))
    lower, upper = run.bounds
    return Verdict(
        seconds <= 30,
        f"The POMDP's gap is 3% of (upper − blind) after {seconds:.1f} s (target 30 s). "
        f"At 30 s it is {(upper - lower) / (upper - blind):.1%}, with bounds {lower:.1f} and "
        f"{upper:.1f}, blind {blind:.1f}, in {run.megabytes:.0f} MB.",
    )
