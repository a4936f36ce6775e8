"""The commands on dialogue logs."""

import typer

dialogue = typer.Typer(help="Work with dialogue logs.", no_args_is_help=True)
