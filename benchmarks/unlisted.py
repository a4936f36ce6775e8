"""The 40 relays, whose 2^40 states nothing could list."""

import dataclasses

import ddplan
from benchmarks.running import median_run, solve, verdict


def relay_mdp() -> bool:
    run = median_run("relay:size=40")
    is_met = run.result["stop_reason"] == "converged" and run.seconds <= 5
    return verdict(is_met, f"the relay MDP converges in {run.seconds:.2f} s (target 5 s)")


def relay_pomdp() -> bool:
    source = "relay:size=40,pomdp=true"
    model = ddplan.load(source)
    blind = max(
        ddplan.solve(dataclasses.replace(model, actions=(action,))).upper
        for action in model.actions
    )
    run = solve(source, "--time-limit", 30)
    seconds = run.first_time(lambda lower, upper: upper - lower <= 0.03 * (upper - blind))
    lower, upper = run.result["lower"], run.result["upper"]
    return verdict(
        seconds <= 30,
        f"the relay POMDP's gap is 3% of (upper − blind) after {seconds:.1f} s (target 30 s); "
        f"at 30 s it is {(upper - lower) / (upper - blind):.1%}, with bounds {lower:.1f} and "
        f"{upper:.1f}, blind {blind:.1f}, in {run.megabytes:.0f} MB",
    )
