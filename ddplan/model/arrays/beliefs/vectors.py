"""Functions of the state, as the kernels read them: block by block."""

from typing import Protocol

from ddplan.add.kernels.jit import Floats, Integers
from ddplan.model.arrays.beliefs.kernels.lanes import address_of


class Blocks(Protocol):
    """Sets of states, such that each belief that can arise lies within one."""

    count: int
    largest: int
    first_blocks: list[int]
    """The block of each first belief."""

    def members(self, block: int) -> Integers:
        """The numbers of its states, ascending."""


class BlockVector:
    """Values in one block. In all other states it stands for what any policy earns."""

    __slots__ = ("_address", "block", "values")

    def __init__(self, block: int, values: Floats) -> None:
        self.block, self.values = block, values
        self._address = address_of(values)

    def part(self, block: int) -> Floats:
        assert block == self.block
        return self.values

    def address(self, block: int) -> int:
        assert block == self.block
        return self._address


class WholeVector:
    """Values in every listed state. It copies out a block's when they are first wanted."""

    __slots__ = ("_blocks", "_parts", "values")

    def __init__(self, blocks: Blocks, values: Floats) -> None:
        self._blocks, self.values = blocks, values
        self._parts: dict[int, tuple[Floats, int]] = {}

    def part(self, block: int) -> Floats:
        self.address(block)
        return self._parts[block][0]

    def address(self, block: int) -> int:
        if block not in self._parts:
            members = self._blocks.members(block)
            part = self.values if len(members) == len(self.values) else self.values[members]
            self._parts[block] = part, address_of(part)
        return self._parts[block][1]


ArrayVector = BlockVector | WholeVector
