"""`ddplan dialogue study`."""

import contextlib
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import ddplan
from ddplan.cli import display
from ddplan.cli.conventions import AsJson, check_output, option, reporting_errors
from ddplan.cli.dialogue_commands import Columns, column_names


def study(
    corpus: Annotated[
        Path | None, typer.Argument(help="A file, folder or archive; by default, synthetic calls.")
    ] = None,
    settings: Annotated[Path | None, option("FILE.toml", "Slots, rewards and act names.")] = None,
    error_rate: Annotated[
        float | None, option("P", "The recogniser's, for a corpus with no true responses.")
    ] = None,
    column: Columns = None,
    dialogues: Annotated[int, option("N", "In each simulation (default 1000).", min=2)] = 1000,
    samples: Annotated[int, option("N", "Models from each posterior (default 30).", min=2)] = 30,
    trials: Annotated[int, option("N", "For each POMDP (default 50).", min=1)] = 50,
    seed: Annotated[
        int, option("S", "The same seed gives the same result (default 0).", min=0)
    ] = 0,
    jobs: Annotated[
        int | None, option("N", "Local processes (default: every core).", min=1)
    ] = None,
    scheduler: Annotated[str | None, option("ADDRESS", "Run on this Dask cluster.")] = None,
    output: Annotated[Path | None, option("FOLDER", "For models, policies and a report.")] = None,
    as_json: AsJson = False,
) -> None:
    """Fit five user models, plan an MDP and a POMDP strategy for each, and evaluate them all."""
    with reporting_errors():
        from ddplan.domains.dialogue import slot_filling
        from ddplan.domains.dialogue.slot_filling import report, tables

        calls = slot_filling.load_corpus(
            corpus, settings, error_rate=error_rate, columns=column_names(column)
        )
        if output:
            try:
                output.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise ddplan.ModelError(f"{output}: {error.strerror}") from None
            for name in report.file_names(slot_filling.USER_MODELS):
                check_output(output / name, *filter(None, (corpus, settings)))
        with _bars() as progress:
            found = slot_filling.study(
                calls,
                dialogues=dialogues,
                samples=samples,
                trials=trials,
                seed=seed,
                jobs=jobs or -1,
                scheduler=scheduler,
                progress=progress,
            )
    if as_json:
        print(json.dumps(found.summary()))
    else:
        shown = [tables.user_models(found), tables.cross_model(found), tables.corpus(found)]
        parts = [_aligned(*table) for table in (*shown, *tables.bias_variance(found))]
        notes = "\n".join(map(display.printable, tables.warnings(found)))
        print(*filter(None, [display.printable(tables.overview(found)), *parts, notes]), sep="\n\n")
    if output:
        with reporting_errors():
            slot_filling.write_study(found, output)


def _aligned(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = (
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
        for row in (header, *rows)
    )
    return "\n".join([title, *lines])


@contextlib.contextmanager
def _bars() -> Iterator[Callable[[str, int, int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    tasks: dict[str, Any] = {}
    console, is_hidden = Console(stderr=True), not sys.stderr.isatty()
    with Progress(console=console, transient=True, disable=is_hidden) as bars:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total)
            bars.update(tasks[stage], completed=done)

        yield show
