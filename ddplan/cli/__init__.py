"""The command line."""

import typer

from ddplan.cli import (
    dialogue_commands,
    model_commands,
    plot_commands,
    policy_commands,
    study_command,
)

app = typer.Typer(
    help="Solve factored MDPs and POMDPs on decision diagrams, with bounds that are always true.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    model_commands.solve,
    policy_commands.simulate,
    policy_commands.play,
    policy_commands.export,
    model_commands.info,
    model_commands.convert,
    model_commands.domains,
):
    app.command()(command)
dialogue_commands.dialogue.command()(study_command.study)
app.add_typer(plot_commands.plot, name="plot")
app.add_typer(dialogue_commands.dialogue, name="dialogue")


def main() -> None:
    app(prog_name="ddplan")
