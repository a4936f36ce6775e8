"""The commands on dialogue logs."""

import json
from pathlib import Path
from typing import Annotated

import typer

import ddplan
from ddplan.cli import display
from ddplan.cli.conventions import AsJson, check_output, option, reporting_errors

dialogue = typer.Typer(help="Work with dialogue logs.", no_args_is_help=True)

Many = list[str] | None
Columns = Annotated[
    Many, option("FIELD=NAME", "What the log calls a field, as dialogue=ticket. May be repeated.")
]


def column_names(settings: Many) -> dict[str, str]:
    pairs = [setting.partition("=") for setting in settings or ()]
    if wrong := [field for field, _, name in pairs if not name]:
        raise ddplan.ModelError(f"--column takes FIELD=NAME, as text=question, not {wrong[0]!r}")
    return {field.strip(): name for field, _, name in pairs}


@dialogue.command()
def diff(
    logs: Annotated[
        list[Path],
        typer.Argument(metavar="A B...", help="Files, folders or archives of dialogues."),
    ],
    window: Annotated[int, option("N", "The opening turns to look into (default 4).", min=1)] = 4,
    min_turns: Annotated[int, option("N", "Leave out shorter dialogues (default 6).", min=0)] = 6,
    split_by: Annotated[
        str | None, option("COLUMN", "A set for each value; id:3 takes three characters of id.")
    ] = None,
    split_at: Annotated[Many, option("DATE", "Begin a new set here. May be repeated.")] = None,
    date_format: Annotated[
        str | None, option("FORMAT", "How the log writes dates, as %d/%m/%Y (default ISO).")
    ] = None,
    column: Columns = None,
    exclude: Annotated[Many, option("FAMILY", "Leave out these features, as timing.")] = None,
    include: Annotated[Many, option("FAMILY", "Also use wording or labels.")] = None,
    count: Annotated[Many, option("REGEX", "Add a feature that counts its matches.")] = None,
    ignore_callers: Annotated[
        bool, typer.Option("--ignore-callers", help="Take one caller's dialogues as independent.")
    ] = False,
    seed: Annotated[
        int, option("S", "The same seed gives the same result (default 0).", min=0)
    ] = 0,
    output: Annotated[Path | None, option("REPORT.html", "Also write a report.")] = None,
    as_json: AsJson = False,
) -> None:
    """Tell sets of dialogue logs apart, each from the next, and say how they differ."""
    with reporting_errors(), display.live_progress(str) as show:
        from ddplan.cli import difference_display
        from ddplan.domains.dialogue import difference, read_sets

        if output:
            check_output(output, *logs)
            if output.suffix.lower() not in (".html", ".htm"):  # It could be a log in a folder.
                raise ddplan.ModelError(f"{output}: the report is a page; end its name in .html")
        extra = {f'matches of "{pattern}"': difference.counting(pattern) for pattern in count or ()}
        if show:
            show("reading")
        sets = read_sets(
            logs,
            split_by=split_by,
            split_at=split_at or (),
            date_format=date_format,
            columns=column_names(column),
        )
        found = difference.compare_each(
            sets,
            window=window,
            min_turns=min_turns,
            exclude=exclude or (),
            include=include or (),
            extra=extra,
            ignore_callers=ignore_callers,
            seed=seed,
            progress=show,
        )
    summaries = [each.summary() for each in found]
    summary = summaries[0] if len(found) == 1 else {"comparisons": summaries}
    print(json.dumps(summary) if as_json else difference_display.comparisons(found))
    if output:
        with reporting_errors():
            difference.write_report(found, output)
