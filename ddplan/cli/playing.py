"""The conversation of `ddplan play`."""

from __future__ import annotations

import shlex
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING

import ddplan
from ddplan.cli import display

if TYPE_CHECKING:
    from ddplan.add import Variable

_HELP = """\
Type what is seen: the values in order, or name=value. A state variable that you leave out keeps
its last value. ':do ACTION' takes another action, ':reset' starts again, and ':quit' ends."""
_DIALOGUE_HELP = """\
Type what the recogniser hears, as acts: inform({slot}=x), affirm, negate or deny({slot}); or
nothing, for silence. ':reset' starts again, and ':quit' ends."""


def play(agent: ddplan.Agent) -> None:
    print(_HELP)
    model = agent.policy.model
    last: dict[str, Hashable] = {}
    action = _show(agent)
    while agent.steps_to_go != 0:
        try:
            line = input(display.printable(_prompt(agent.expects))).strip()
        except EOFError:
            print()
            return
        command, _, argument = line.partition(" ")
        try:
            if command in (":quit", ":q"):
                return
            if command == ":do":
                action = model.actions[model.action_index(argument.strip())].name
                print(display.printable(f"action: {action}"))
                continue
            if command == ":reset":
                agent.reset()
                last = {}
            else:
                seen = _read(line, agent.expects, last)
                agent.observe(seen, action)
                last = {x.name: seen[x.name] for x in model.states if x.name in seen}
            action = _show(agent)
        except ValueError as error:
            print(display.printable(str(error)))


def _show(agent: ddplan.Agent) -> str | None:
    if agent.steps_to_go == 0:
        print("\nThe horizon has been reached.")
    if agent.steps_to_go == 0 or not agent.has_started:
        return None
    decision = agent.decide()
    left = "" if agent.steps_to_go is None else f", {agent.steps_to_go} to go"
    print(f"\nstep {agent.steps_taken + 1}{left}")
    print(display.situation(agent.marginals(), decision, agent.policy.model.sign))
    print(display.printable(f"action: {decision.action}"))
    return decision.action


def _prompt(variables: Sequence[Variable]) -> str:
    def described(x: Variable) -> str:
        return f"{x.name} ({'/'.join(map(str, x.values[:6]))}{'/...' if x.size > 6 else ''})"

    return " ".join(map(described, variables)) + "> "


def _read(
    line: str, variables: Sequence[Variable], last: Mapping[str, Hashable]
) -> dict[str, Hashable]:
    """Names and values that are unknown go through as typed, for the agent to report."""
    by_name = {x.name: x for x in variables}
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t,", True, ""
    words = list(lexer)
    if len(words) > len(variables):
        raise ValueError(f"expected at most {len(variables)} values; quote one that has a space")
    seen = dict(last)
    for word, in_order in zip(words, variables, strict=False):
        name, _, text = word.partition("=")
        if "=" not in word or word in map(str, in_order.values):
            name, text = in_order.name, word
        values = by_name[name].values if name in by_name else ()
        spellings = {str(v).lower(): v for v in values} | {str(v): v for v in values}
        seen[name] = spellings.get(text, spellings.get(text.lower(), text))
    return seen


def converse(policy: ddplan.MdpPolicy | ddplan.PomdpPolicy) -> bool:
    """Play a slot-filling strategy, in dialogue acts. False if the policy is no such thing."""
    from ddplan.domains.dialogue import format_acts, slot_filling

    if not slot_filling.strategies.slots_of(policy.model):
        return False
    manager = slot_filling.DialogueManager(policy)
    print(_DIALOGUE_HELP.format(slot=display.printable(manager.settings.slots[0])))
    while True:
        print(f"\n{display.slots(manager.beliefs(), manager.values)}")
        print(display.printable(f"system: {format_acts(manager.prompt) or 'null'}"))
        try:
            line = ":quit" if manager.is_over else input("user> ").strip()
            if line in (":quit", ":q"):
                return True
            if line == ":reset":
                manager.reset()
            else:
                manager.hear(line)
        except EOFError:
            print()
            return True
        except ValueError as error:
            print(display.printable(str(error)))
