"""The commands. Each calls the library and shows what it returns."""

import contextlib
import enum
import json
import sys
import time
from collections.abc import Iterator
from typing import Annotated, Any

import typer

import ddplan
from ddplan.cli import display

EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130

app = typer.Typer(
    help="Solve factored MDPs and POMDPs on decision diagrams, with bounds that are always true.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


class Representation(enum.StrEnum):
    AUTO = "auto"
    DIAGRAM = "diagram"


def _option(metavar: str, help: str, **settings: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False, **settings)


ModelSource = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        help="A file, plain or .gz; a domain, as rocksample:size=7,rocks=8; or file.py:function.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


@app.command()
def solve(
    source: ModelSource,
    precision: Annotated[
        float | None, _option("GAP", "Stop when upper − lower is this small (default 0.001).")
    ] = None,
    relative_precision: Annotated[
        float | None, _option("R", "Stop when the gap is this share of the value.")
    ] = None,
    bellman_error: Annotated[
        float | None, _option("E", "MDP: stop when no value changes by more than this.")
    ] = None,
    trials: Annotated[int | None, _option("N", "POMDP: stop after this many trials.")] = None,
    time_limit: Annotated[
        float | None,
        _option("SECONDS", "Counts loading too (default 60 for a POMDP; inf for none)."),
    ] = None,
    memory_limit: Annotated[
        str | None, _option("SIZE", "For the whole process, as 4G (default: most of what is free).")
    ] = None,
    horizon: Annotated[int | None, _option("H", "Sum exactly this many steps.")] = None,
    discount: Annotated[float | None, _option("G", "Replace the model's discount.")] = None,
    representation: Annotated[
        Representation, typer.Option(help="What the solver computes on.")
    ] = Representation.AUTO,
    threads: Annotated[
        int | None, _option("N", "The most threads to compute on. Diagrams take one.", min=1)
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Solve a model, and print bounds on its optimal value. Ctrl-C prints those so far."""
    with _reporting_errors(), display.live_progress() as show:
        memory = None if memory_limit is None else ddplan.planning.parse_size(memory_limit)
        load = ddplan.load  # Brings in the kernels, which the clock does not count.
        began = time.perf_counter()
        with ddplan.add.memory_limit(memory):
            model = _load(load, source)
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
            progress=show,
            load_seconds=time.perf_counter() - began,
        )
    print(json.dumps(result.summary()) if as_json else display.result(model, result))
    if result.stop_reason is ddplan.StopReason.INTERRUPTED:
        raise typer.Exit(EXIT_INTERRUPTED)


@app.command()
def info(source: ModelSource, as_json: AsJson = False) -> None:
    """Check a model, and print its sizes and settings."""
    with _reporting_errors():
        summary = ddplan.summarise(_load(ddplan.load, source))
    sys.set_int_max_str_digits(0)  # The number of states may have thousands of digits.
    print(json.dumps(summary) if as_json else display.summary(summary))


@app.command()
def domains() -> None:
    """List the built-in problems and their parameters."""
    print(display.domains(ddplan.describe_domains()))


def _load(load: Any, source: str) -> "ddplan.Model":
    with contextlib.redirect_stdout(sys.stderr):  # A user's `print` is not part of the result.
        return load(source)  # type: ignore[no-any-return]


@contextlib.contextmanager
def _reporting_errors() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("ddplan: interrupted before there was a result", file=sys.stderr)
        raise typer.Exit(EXIT_INTERRUPTED) from None
    except (ddplan.ModelError, MemoryError) as error:
        message = error if isinstance(error, ValueError) else "the model does not fit in memory"
        print(f"ddplan: {display.printable(str(message))}", file=sys.stderr)
        raise typer.Exit(EXIT_BAD_INPUT) from None
