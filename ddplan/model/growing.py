"""An array that can be appended to."""

from typing import Any

import numpy as np


class GrowingArray:
    """`items` is a view of the filled part. It is replaced whenever the length changes."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self._room = np.empty(8, dtype)
        self.items = self._room[:0]

    def append(self, item: Any) -> int:
        """Returns the item's position."""
        position = len(self.items)
        if position == len(self._room):
            self._room = np.concatenate([self._room, self._room])
        self.items = self._room[: position + 1]
        self.items[position] = item
        return position

    def keep(self, chosen: Any) -> None:
        """Drop the items that the Boolean array `chosen` leaves out."""
        kept = self.items[chosen]
        self._room[: len(kept)] = kept
        self.items = self._room[: len(kept)]
