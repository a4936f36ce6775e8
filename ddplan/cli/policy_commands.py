"""The commands on a saved policy."""

import json
import math
from pathlib import Path
from typing import Annotated

import typer

import ddplan
from ddplan.cli import display, playing
from ddplan.cli.conventions import (
    EXIT_INTERRUPTED,
    AsJson,
    Instance,
    ModelSource,
    PolicyFile,
    check_output,
    load,
    option,
    reporting_errors,
)


def simulate(
    source: ModelSource,
    policy_file: PolicyFile,
    episodes: Annotated[int, option("N", "How many to run (default 1000).")] = 1000,
    seed: Annotated[int, option("S", "The same seed gives the same episodes (default 0).")] = 0,
    world: Annotated[
        str | None, option("MODEL", "Run in this model, while the agent believes its own.")
    ] = None,
    time_limit: Annotated[
        float, option("SECONDS", "Start no more episodes after this long.", min=0)
    ] = math.inf,
    instance: Instance = None,
    as_json: AsJson = False,
) -> None:
    """Run a policy, and print its mean return with the standard error."""
    live = display.live_progress(lambda done: f"{done:,} of {episodes:,} episodes")
    with reporting_errors(), live as show:
        policy = ddplan.load_policy(policy_file, load(source, instance))
        found = ddplan.simulate(
            policy,
            None if world is None else load(world),
            episodes=episodes,
            seed=seed,
            time_limit=time_limit,
            progress=show,
        )
    print(json.dumps(found.summary()) if as_json else display.simulation(found, policy.bounds))
    if found.interrupted:
        raise typer.Exit(EXIT_INTERRUPTED)


def play(source: ModelSource, policy_file: PolicyFile, instance: Instance = None) -> None:
    """Step through a policy: type what is seen, and see the belief and each action's value."""
    with reporting_errors():
        policy = ddplan.load_policy(policy_file, load(source, instance))
        try:
            if not playing.converse(policy):
                playing.play(ddplan.Agent(policy))
        except KeyboardInterrupt:
            raise typer.Exit(EXIT_INTERRUPTED) from None


def export(
    source: ModelSource,
    policy_file: PolicyFile,
    output: Annotated[Path, typer.Argument(metavar="OUT", help="The XML file to write.")],
    instance: Instance = None,
) -> None:
    """Write a POMDP policy in SARSOP's format, for APPL's pomdpeval and pomdpsim."""
    with reporting_errors():
        check_output(output, source, instance, policy_file)
        ddplan.export_sarsop_policy(ddplan.load_policy(policy_file, load(source, instance)), output)
