"""What the belief space asks of a way to apply P(next state, observation | state, action)."""

from collections.abc import Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

from ddplan.add.kernels.jit import Floats
from ddplan.model.arrays.beliefs.table import BeliefTable
from ddplan.model.arrays.beliefs.vectors import ArrayVector, Blocks


class JointStep(Protocol):
    """An expansion is an array of `ROW`s, whose weights last until the next call."""

    @property
    def blocks(self) -> Blocks: ...

    def spread(self, beliefs: BeliefTable, belief: int, action: int, width: int) -> NDArray[Any]:
        """A row for each of the `width` likeliest sights after a kept belief; then the rest, summed
        block by block. The same arguments give the same rows."""

    def regress(
        self,
        beliefs: BeliefTable,
        belief: int,
        action: int,
        options: Sequence[ArrayVector],
        floor: float,
    ) -> Floats:
        """From each state of the belief's block, the expected value of following the option that is
        best at the belief for each sight; `floor` where none applies."""

    def inform(self, bounds: Sequence[Floats]) -> list[Floats]:
        """For each action, by state, Σ over sights of the greatest expectation of any bound."""

    def informed_work(self) -> float: ...
