"""One dialogue, as every corpus reader gives it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Act(NamedTuple):
    """Such as `inform(food=thai)`, `request(area)` or `affirm`."""

    name: str
    slot: str | None = None
    value: str | None = None


@dataclass(frozen=True, slots=True)
class Turn:
    """A system prompt and the user's answer. None stands for what the log does not say."""

    system: tuple[Act, ...] | None = None
    said: tuple[Act, ...] | None = None
    """What the user really meant."""
    heard: tuple[Act, ...] | None = None
    """What the recogniser made of it."""
    prompt: str | None = None
    """The system's words."""
    text: str | None = None
    """The user's words, as recognised or typed."""
    state: str | None = None
    """The system's own name for where the dialogue stands."""
    confidence: float | None = None
    barge_in: bool | None = None
    system_start: float | None = None
    """This and the other times are in seconds, on one clock for the whole dialogue."""
    system_end: float | None = None
    user_start: float | None = None
    user_end: float | None = None
    tools: tuple[Act, ...] | None = None
    """The tools that an assistant called before it spoke."""


@dataclass(frozen=True, slots=True)
class Dialogue:
    id: str
    turns: tuple[Turn, ...]
    origin: str = ""
    """Its file and line, for messages."""
    caller: str | None = None
    date: str | None = None
    """As the log spells it. Only splitting by date needs to understand it."""
    success: bool | None = None
    outcome: str | None = None
    """How it ended, in the system's own words."""
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Whatever else the log says about the whole dialogue."""
