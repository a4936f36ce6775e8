"""The commands that draw."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import ddplan
from ddplan.cli.conventions import (
    Instance,
    ModelSource,
    PolicyFile,
    check_output,
    load,
    option,
    reporting_errors,
)

plot = typer.Typer(help="Draw a solve or its policy.", no_args_is_help=True)

Output = Annotated[
    Path, typer.Argument(metavar="OUT", help="Ends in .svg, .png or, for a graph, .dot.")
]
StepsToGo = Annotated[int | None, option("N", "With a horizon; by default, all of it.")]
MaxNodes = Annotated[int, option("N", "Sum up the rest past this many (default 40).", min=1)]


@plot.command()
def bounds(
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="What solve --json printed.")],
    output: Output,
) -> None:
    """Both bounds, and their gap, against time."""
    with reporting_errors():
        check_output(output, result)
        try:
            trace = json.loads(result.read_bytes())["trace"]
        except OSError as error:
            raise ddplan.ModelError(f"{result}: {error.strerror}") from None
        except (KeyError, RecursionError, TypeError, ValueError):
            raise ddplan.ModelError(f"{result}: this is not what `solve --json` prints") from None
        ddplan.plot_bounds(trace).save(output)


@plot.command()
def values(
    source: ModelSource,
    policy_file: PolicyFile,
    output: Output,
    steps_to_go: StepsToGo = None,
    max_nodes: MaxNodes = 40,
    instance: Instance = None,
) -> None:
    """An MDP's value function, as a decision diagram."""
    files = source, instance, policy_file, output
    _draw(*files, lambda found: ddplan.plot_values(found, steps_to_go, max_nodes))


@plot.command()
def policy(
    source: ModelSource,
    policy_file: PolicyFile,
    output: Output,
    steps_to_go: StepsToGo = None,
    max_nodes: MaxNodes = 40,
    instance: Instance = None,
) -> None:
    """An MDP's actions as a decision diagram, or a POMDP's policy graph."""
    files = source, instance, policy_file, output
    _draw(*files, lambda found: ddplan.plot_policy(found, steps_to_go, max_nodes))


@plot.command()
def vectors(
    source: ModelSource,
    policy_file: PolicyFile,
    output: Output,
    between: Annotated[
        tuple[str, str] | None, option("STATE STATE", "Each a value, or as pump=worn,tank=full.")
    ] = None,
    steps_to_go: StepsToGo = None,
    instance: Instance = None,
) -> None:
    """A POMDP's alpha vectors, between two states."""
    ends = between and [_state(text) for text in between]
    files = source, instance, policy_file, output
    _draw(*files, lambda found: ddplan.plot_vectors(found, ends, steps_to_go))


def _state(text: str) -> Any:
    pairs = [part.partition("=") for part in text.split(",")]
    return {name.strip(): value.strip() for name, _, value in pairs} if "=" in text else text


def _draw(
    source: str,
    instance: Path | None,
    policy_file: Path,
    output: Path,
    picture: Callable[[Any], "ddplan.Picture"],
) -> None:
    with reporting_errors():
        check_output(output, source, policy_file, instance)
        picture(ddplan.load_policy(policy_file, load(source, instance))).save(output)
