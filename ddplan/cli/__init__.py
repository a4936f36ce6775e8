"""The command line."""

from ddplan.cli.commands import app


def main() -> None:
    app(prog_name="ddplan")
