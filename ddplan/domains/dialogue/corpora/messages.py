"""Turns from a log that lists each side's messages apart, as chats do."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ddplan.domains.dialogue.record import Act, Turn
from ddplan.model import ModelError

_USERS = ("user", "human", "customer", "caller", "client", "usr")
_SYSTEMS = ("assistant", "bot", "agent", "model", "ai", "gpt", "sys", "system")
_UNSPOKEN = ("developer", "tool", "function")


class Message(NamedTuple):
    speaker: str | None = None
    text: str | None = None
    time: float | None = None
    acts: tuple[Act, ...] | None = None
    tools: tuple[Act, ...] | None = None


def check_speaker(speaker: str | None) -> str:
    if (name := (speaker or "").lower()) not in (*_USERS, *_SYSTEMS, *_UNSPOKEN):
        raise ModelError(f"expected a speaker such as user or assistant, found {speaker or ''!r}")
    return name


def paired(messages: Iterable[Message], system_instructs: bool = False) -> tuple[Turn, ...]:
    """A turn is the system's messages and the user's that follow them.

    Beside an assistant, or if `system_instructs`, `system` gives instructions and is not heard.
    """
    named = [(check_speaker(message.speaker), message) for message in messages]
    system_instructs |= any(name in _SYSTEMS and name != "system" for name, _ in named)
    sides: list[tuple[list[Message], list[Message]]] = []
    for name, message in named:
        if name in _UNSPOKEN or (name == "system" and system_instructs):
            continue
        if not sides or (name not in _USERS and sides[-1][1]):
            sides.append(([], []))
        sides[-1][name in _USERS].append(message)
    has_acts = any(message.acts is not None for _, message in named)
    return tuple(_turn(system, user, has_acts) for system, user in sides)


def _turn(system: list[Message], user: list[Message], has_acts: bool) -> Turn:
    fields: dict[str, Any] = {}
    for side, words, acts, name in (
        (system, "prompt", "system", "system"),
        (user, "text", "said", "user"),
    ):
        if has_acts:
            fields[acts] = tuple(act for message in side for act in message.acts or ())
        if side:
            fields[words] = " ".join(message.text for message in side if message.text)
            fields[f"{name}_start"], fields[f"{name}_end"] = side[0].time, side[-1].time
    if (system or user)[0].tools is not None:
        fields["tools"] = tuple(call for message in system for call in message.tools or ())
    return Turn(**fields)
