"""The results of repeated backups, and what they prove about the backups not done."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from ddplan.model.model import discounted_length
from ddplan.model.representation import F, Function

G = TypeVar("G", bound=Function)


@dataclass
class Iterates(Generic[F]):
    """A backup is monotone, and turns an added constant c into γc. So if the last one changed
    every value by between `low` and `high`, the j-th after it changes them by between γ^j times
    those (MacQueen's bounds). That holds with a horizon too, and for γ = 1.

    An iterate is a tuple of functions. `history` has every iterate if there is a horizon, and
    otherwise the last two. `steps` is the number to go, or None for ever.
    """

    discount: float
    horizon: int | None
    history: list[tuple[F, ...]]
    count: int = 0
    low: float = -math.inf
    high: float = math.inf

    def nearest(self, steps: int | None) -> tuple[F, ...]:
        """The iterate for `steps`, or else the last."""
        return self.history[-1 if steps is None else min(steps, self.count)]

    def offsets(self, steps: int | None) -> tuple[float, float]:
        """Added to `nearest`, these bound the exact iterate for `steps` from below and above."""
        if steps is not None and steps <= self.count:
            return 0.0, 0.0
        if self.count == 0:
            return -math.inf, math.inf
        remaining = None if steps is None else steps - self.count
        reach = self.discount * discounted_length(self.discount, remaining)
        return self.low * reach, self.high * reach

    def below(self, steps: int | None) -> F:
        """A lower bound on the first function of the exact iterate."""
        return self.nearest(steps)[0] + self.offsets(steps)[0]

    def converted(self, convert: Callable[[F], G]) -> "Iterates[G]":
        kept = self.history if self.horizon is None else self.history[: self.count + 1]
        history = [tuple(map(convert, iterate)) for iterate in kept]
        return Iterates(self.discount, self.horizon, history, self.count, self.low, self.high)

    @property
    def error(self) -> float:
        """The distance between the bounds at the horizon."""
        below, above = self.offsets(self.horizon)
        return above - below
