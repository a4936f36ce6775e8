"""The belief graph's edges: from a belief, by the hash of what was seen, to the next belief."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add.kernels.jit import inline, kernel, records
from ddplan.add.kernels.structs import Struct, array, integer, setting
from ddplan.add.kernels.tables import scramble

START = 0
"""The number of the belief before anything has been seen. No edge leads to it."""
EDGE = np.dtype(
    [("sight", "u8"), ("source", "i4"), ("target", "i4"), ("action", "i4"), ("surprises", "i4")]
)
"""`action` is the world's number for what the policy does at the target."""
EdgeArray = Annotated[NDArray[Any], records(EDGE)]


class Edges(Struct):
    """Open-addressed, and at most half full. An empty place has the target START."""

    places = array(EDGE)
    capacity = setting()
    count = integer()

    def __init__(self) -> None:
        super().__init__()
        self.clear()

    def clear(self, capacity: int = 1 << 14) -> None:
        self.places, self.capacity, self.count = np.zeros(capacity, EDGE), capacity, 0

    def make_room(self, more: int) -> bool:
        """Says whether it had to grow."""
        if 2 * (self.count + more + 2) <= self.capacity:
            return False
        old = self.places[self.places["target"] != START]
        self.clear(4 << (self.count + more).bit_length())
        _add_all(self, old)
        return True

    def add(self, new: EdgeArray) -> None:
        self.make_room(len(new))
        _add_all(self, new)


@inline
def find(edges: Edges, source: int, sight: Any) -> np.record:
    """This edge, or the empty place where it would go."""
    place = scramble(source, sight, 0) & (edges.capacity - 1)
    while edges.places[place].target != START and (
        edges.places[place].source != source or edges.places[place].sight != sight
    ):
        place = (place + 1) & (edges.capacity - 1)
    return edges.places[place]


@kernel
def _add_all(edges: Edges, new: EdgeArray) -> None:
    for position in range(len(new)):
        given = new[position]
        edge = find(edges, given.source, given.sight)
        edges.count += edge.target == START
        edge.sight, edge.source, edge.target = given.sight, given.source, given.target
        edge.action, edge.surprises = given.action, given.surprises
