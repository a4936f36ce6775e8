"""What the user chose about how to solve."""

from dataclasses import dataclass
from typing import Literal

Representation = Literal["auto", "diagram", "array"]


@dataclass(frozen=True)
class Request:
    representation: Representation
    skipped: frozenset[str]
    """Reductions."""
    threads: int
    time_limit: float
    """On the clock of the solve's `Progress`."""
