"""One dialogue, as every corpus reader gives it."""

from dataclasses import dataclass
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


@dataclass(frozen=True, slots=True)
class Dialogue:
    id: str
    turns: tuple[Turn, ...]
    origin: str = ""
    """Its file and line, for messages."""
