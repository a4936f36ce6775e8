"""What the POMDP solver needs of a representation, beyond `representation.Dynamics`.

Beliefs are numbers that the representation gives out.
"""

from collections.abc import Collection, Sequence
from typing import Annotated, Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram
from ddplan.add.kernels.jit import Floats, Integers, records
from ddplan.model.arrays.beliefs.export import Listed
from ddplan.model.representation import Dynamics, F, Function

F_contra = TypeVar("F_contra", bound=Function, contravariant=True)
Vector = Any
"""An alpha vector, in a form that only the representation reads."""


class Branches(NamedTuple):
    """What can be seen next: the distinct beliefs that follow, and their probabilities."""

    probabilities: Floats
    beliefs: list[int]
    lumps: int = 0
    """How many of them, at the end, are each the mean of several unlikely beliefs. A vector's value
    there is its mean value at those, and a `PointSet` bounds the mean of their values."""


ESTIMATE = np.dtype(
    [
        ("belief", "i8"),
        ("lower", "f8"),
        ("vector", "i8"),  # The serial number of the vector that gives `lower`.
        ("vectors_seen", "i8"),  # Vectors with smaller serial numbers have been tried here.
        ("upper", "f8"),
        ("corner", "f8"),  # The belief's value by the corners alone; NaN until it is computed.
        ("point", "i8"),  # The serial number of its own point, while that gives `upper`; else -1.
        ("points_seen", "i8"),
    ]
)
"""What is known of one belief's value. Remembering what it has seen makes a refresh cheap."""
Estimates = Annotated[NDArray[Any], records(ESTIMATE)]


class VectorSet(Protocol):
    """Alpha vectors, each under a serial number greater than those before it."""

    def add(self, serial: int, vector: Vector, belief: int | None) -> None:
        """`belief` is the one that it was backed up at, if any, which decides its mask."""

    def retain(self, serials: Collection[int]) -> None: ...

    def refresh(self, estimates: Estimates, rows: Integers, weights: Floats) -> float:
        """Raise `lower` in these rows by the vectors not yet seen. Returns the weighted sum."""


class PointSet(Protocol[F_contra]):
    """Upper bounds at single beliefs, which hold between them by sawtooth interpolation."""

    def set_action_bounds(self, bounds: Sequence[F_contra]) -> None:
        """Set a vector for each action that bounds its value. Their maximum gives the corners."""

    def action_bounds(self, belief: int) -> list[float]: ...

    def add(self, serial: int, belief: int, value: float) -> None: ...

    def discard(self, serial: int, belief: int) -> None: ...

    def retain(self, serials: Collection[int]) -> None: ...

    def refresh(self, estimates: Estimates, rows: Integers, weights: Floats) -> float:
        """Lower `upper` in these rows by the points not yet seen. Returns the weighted sum."""


class BeliefSpace(Dynamics[F], Protocol[F]):
    """The model as a POMDP. A step is the joint P(next state, observation | state, action)."""

    def start(self) -> Branches:
        """The first beliefs: one for each start value of the observed variables."""

    def successors(self, belief: int, action: int, width: int) -> Branches:
        """All but the `width` likeliest observations may be lumped together."""

    def expected_reward(self, belief: int, action: int) -> float: ...

    def vector(self, f: F) -> Vector:
        """With no mask."""

    def vector_backup(
        self, belief: int, action: int, followed: Sequence[Vector], floors: tuple[float, float]
    ) -> Vector:
        """The value of taking `action` and then following a vector. `followed` has one for each of
        the `successors`; at the belief, the result is at least as good as following those.

        Its mask covers the belief's support. `floors` are what any policy earns, from now and from
        the next step; the first stands for the rest of the vector.
        """

    def dominates(self, f: Vector, g: Vector) -> bool:
        """True only if f ≥ g in every state."""

    def informed_backup(self, bounds: Sequence[F]) -> tuple[F, ...]:
        """One step of the fast informed bound, which has a function for each action."""

    def informed_work(self, backup_work: float) -> float:
        """An estimate of the work of that step, given that of a backup of the MDP."""

    def export(self, f: Vector | F, rest: float) -> Diagram | Listed:
        """For a policy. `rest` is the number for the states that `f` says nothing of."""

    def vector_set(self) -> VectorSet: ...

    def point_set(self) -> PointSet[F]: ...
