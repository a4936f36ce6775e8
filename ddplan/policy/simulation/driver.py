"""What chooses the actions in a simulation."""

import numpy as np
from numpy.typing import NDArray

from ddplan.policy.simulation import kernels
from ddplan.policy.simulation.edges import Edges
from ddplan.policy.simulation.listed_kernels import Listing
from ddplan.policy.simulation.world import World


class Driver:
    """Serves the episodes for which the kernel finds no action."""

    first_batch, largest_batch = 1, 1 << 30
    """In episodes."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.edges = Edges()
        self.listing = Listing()

    def begin(self, count: int) -> None:
        """A new batch of episodes is about to start."""

    def serve(self, batch: kernels.Batch, waiting: NDArray[np.int32]) -> None:
        """Let these episodes choose their next actions."""
