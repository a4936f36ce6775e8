"""The commands on a model. Each calls the library and shows what it returns."""

import dataclasses
import enum
import json
import sys
import time
from pathlib import Path
from typing import Annotated

import typer

import ddplan
from ddplan.cli import display
from ddplan.cli.conventions import (
    EXIT_INTERRUPTED,
    AsJson,
    Instance,
    ModelSource,
    check_output,
    load,
    option,
    reporting_errors,
)


class Representation(enum.StrEnum):
    AUTO = "auto"
    DIAGRAM = "diagram"
    ARRAY = "array"


def solve(
    source: ModelSource,
    precision: Annotated[
        float | None, option("GAP", "Stop when upper − lower is this small (default 0.001).")
    ] = None,
    relative_precision: Annotated[
        float | None, option("R", "Stop when the gap is this share of the value.")
    ] = None,
    bellman_error: Annotated[
        float | None, option("E", "MDP: stop when no value changes by more than this.")
    ] = None,
    trials: Annotated[int | None, option("N", "POMDP: stop after this many trials.")] = None,
    time_limit: Annotated[
        float | None,
        option("SECONDS", "Counts loading too (default 60 for a POMDP; inf for none)."),
    ] = None,
    memory_limit: Annotated[
        str | None, option("SIZE", "For the whole process, as 4G (default: most of what is free).")
    ] = None,
    horizon: Annotated[int | None, option("H", "Sum exactly this many steps.")] = None,
    discount: Annotated[float | None, option("G", "Replace the model's discount.")] = None,
    representation: Annotated[
        Representation, typer.Option(help="What the solver computes on.")
    ] = Representation.AUTO,
    all_states: Annotated[
        bool, typer.Option("--all-states", help="Solve for unreachable states too.")
    ] = False,
    skip_reduction: Annotated[
        list[str] | None, option("NAME", "irrelevant, transient, reachability or observed.")
    ] = None,
    threads: Annotated[
        int | None, option("N", "The most threads to compute on (default: every core).", min=1)
    ] = None,
    output: Annotated[Path | None, option("POLICY", "Write the policy to this file.")] = None,
    instance: Instance = None,
    as_json: AsJson = False,
) -> None:
    """Solve a model, and print bounds on its optimal value. Ctrl-C prints those so far."""
    with reporting_errors(), display.live_progress(display.status) as show:
        memory = None if memory_limit is None else ddplan.planning.parse_size(memory_limit)
        if output:
            check_output(output, source, instance)
        began = time.perf_counter()
        with ddplan.add.memory_limit(memory):
            model = load(source, instance)
        result = ddplan.solve(
            model,
            precision=precision,
            relative_precision=relative_precision,
            bellman_error=bellman_error,
            trials=trials,
            time_limit=time_limit,
            memory_limit=memory,
            horizon=horizon,
            discount=discount,
            representation=representation.value,
            all_states=all_states,
            skip_reductions=skip_reduction or (),
            threads=threads,
            progress=show,
            load_seconds=time.perf_counter() - began,
        )
    print(json.dumps(result.summary()) if as_json else display.result(model, result))
    if output:
        with reporting_errors():
            ddplan.save_policy(result.policy, output)
    if result.stop_reason is ddplan.StopReason.INTERRUPTED:
        raise typer.Exit(EXIT_INTERRUPTED)


def info(source: ModelSource, instance: Instance = None, as_json: AsJson = False) -> None:
    """Check a model, and print its sizes and settings."""
    with reporting_errors():
        summary = ddplan.summarise(load(source, instance))
    sys.set_int_max_str_digits(0)  # The number of states may have thousands of digits.
    print(json.dumps(summary) if as_json else display.summary(summary))


def convert(
    source: ModelSource,
    output: Annotated[
        Path, typer.Argument(metavar="OUT", help="Ends in .spudd, .pomdp, .mdp or .pomdpx.")
    ],
    discount: Annotated[float | None, option("G", "Replace the model's discount.")] = None,
    drop_horizon: Annotated[
        bool, typer.Option("--drop-horizon", help="Leave it out; only SPUDD can hold one.")
    ] = False,
    instance: Instance = None,
) -> None:
    """Write a model in another format, with the same value."""
    with reporting_errors():
        check_output(output, source, instance)
        model = load(source, instance)
        discount = model.discount if discount is None else discount
        horizon = None if drop_horizon else model.horizon
        ddplan.write_model(dataclasses.replace(model, discount=discount, horizon=horizon), output)


def domains() -> None:
    """List the built-in and installed problems, and their parameters."""
    with reporting_errors():
        print(display.domains(ddplan.describe_domains()))
