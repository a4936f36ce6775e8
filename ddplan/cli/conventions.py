"""What the commands share: their arguments, their exit codes, and how they fail."""

import contextlib
import functools
import gc
import importlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import ddplan
from ddplan.cli import display

EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130


def option(metavar: str, help: str, **settings: Any) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False, **settings)


ModelSource = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        help="A file, plain or .gz; a domain, as rocksample:size=7,rocks=8; or file.py:function.",
    ),
]
Instance = Annotated[Path | None, option("FILE.rddl", "The instance of an RDDL domain.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


PolicyFile = Annotated[Path, typer.Argument(metavar="POLICY", help="A file from solve --output.")]


@functools.cache
def import_library() -> None:
    """numba makes so many objects that one pass of Python's collector over them can take longer
    than a solve. They last as long as the process, so it is told to leave them be."""
    importlib.import_module("ddplan.interop")
    importlib.import_module("ddplan.planning")
    gc.freeze()


def load(source: str, instance: Path | None = None) -> "ddplan.Model":
    with contextlib.redirect_stdout(sys.stderr):  # A user's `print` is not part of the result.
        return ddplan.load(source, instance)


def check_output(output: Path, *inputs: str | Path | None) -> None:
    """Before any work is done: that it can be written, and would destroy no input."""
    for source in filter(None, inputs):
        files = [source, str(source).partition(".py:")[0] + ".py"]
        if output.exists() and any(os.path.exists(f) and output.samefile(f) for f in files):
            raise ddplan.ModelError(f"{output} is an input of this command; name another output")
    ddplan.policy.atomic.check_writable(output)


@contextlib.contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        import_library()
        yield
    except KeyboardInterrupt:
        print("ddplan: interrupted before there was a result", file=sys.stderr)
        raise typer.Exit(EXIT_INTERRUPTED) from None
    except (ddplan.ModelError, FloatingPointError, MemoryError) as error:
        message = "that does not fit in memory" if isinstance(error, MemoryError) else error
        print(f"ddplan: {display.printable(str(message))}", file=sys.stderr)
        raise typer.Exit(EXIT_BAD_INPUT) from None
