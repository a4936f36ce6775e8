"""How the listed states are divided."""

from typing import Protocol

from ddplan.add.kernels.jit import Integers


class Blocks(Protocol):
    """Sets of states, such that each belief that can arise lies within one."""

    @property
    def sizes(self) -> Integers: ...

    first_blocks: list[int]
    """The block of each first belief."""

    def members(self, block: int) -> Integers:
        """The numbers of its states, ascending."""
