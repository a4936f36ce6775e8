"""What the solvers need of a model: the interface that each representation implements.

`F` is the representation's function of the state, such as a value function or an alpha vector.
Actions are positions in `model.actions`, and beliefs are numbers that the representation gives out.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram
from ddplan.add.kernels.jit import Floats, Integers, records
from ddplan.model.model import Model


class Function(Protocol):
    def __add__(self, other: Any, /) -> Self: ...
    def __sub__(self, other: Any, /) -> Self: ...
    def __mul__(self, other: Any, /) -> Self: ...


F = TypeVar("F", bound=Function)
F_contra = TypeVar("F_contra", bound=Function, contravariant=True)
Assignment = Mapping[Any, Hashable]
"""Values by variable, or by its name."""


class Dynamics(Protocol[F]):
    """The model as an MDP. Nothing costly happens before it is asked for."""

    name: str
    model: Model
    discount: float
    resolution: float
    """The relative error of one operation."""

    @property
    def work(self) -> int:
        """A count of the work done so far, the same on every run."""

    def constant(self, value: float) -> F: ...

    def last_values(self) -> F:
        """The value with no steps to go: the terminal reward, or 0 without a horizon."""

    def action_values(self, values: F, action: int) -> F:
        """R + γ E[values(next state)], or −inf where the action is not available."""

    def backup(self, values: F) -> F:
        """The maximum of `action_values` over the actions."""

    def minimum(self, f: F, g: F) -> F: ...

    def maximum(self, functions: Sequence[F]) -> F: ...

    def difference_range(self, f: F, g: F) -> tuple[float, float]:
        """The least and greatest value of f − g."""

    def start_value(self, values: F) -> float:
        """The expectation under the start distribution."""

    def to_diagram(self, f: F) -> Diagram: ...


class Branches(NamedTuple):
    """What can be seen next: the distinct beliefs that follow, and their probabilities."""

    probabilities: Floats
    beliefs: list[int]
    labels: Sequence[Any]
    """The observations that lead to each, in a form that only the representation reads."""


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


class VectorSet(Protocol[F_contra]):
    """Alpha vectors, each under a serial number greater than those before it."""

    def add(self, serial: int, vector: F_contra, belief: int | None) -> None:
        """The vector is masked to the support of `belief`, if one is given."""

    def retain(self, serials: Collection[int]) -> None: ...

    def refresh(self, estimates: Estimates, rows: Integers, weights: Floats) -> float:
        """Raise `lower` in these rows by the vectors not yet seen. Returns the weighted sum."""


class PointSet(Protocol[F_contra]):
    """Upper bounds at single beliefs, which hold between them by sawtooth interpolation."""

    def set_action_bounds(self, bounds: Sequence[F_contra]) -> None:
        """Set a vector for each action that bounds its value. Their maximum gives the corners."""

    def action_bounds(self, belief: int) -> list[float]: ...

    def add(self, serial: int, belief: int, value: float) -> None: ...

    def discard(self, serial: int) -> None: ...

    def retain(self, serials: Collection[int]) -> None: ...

    def refresh(self, estimates: Estimates, rows: Integers, weights: Floats) -> float:
        """Lower `upper` in these rows by the points not yet seen. Returns the weighted sum."""


class BeliefSpace(Dynamics[F], Protocol[F]):
    """The model as a POMDP. A step is the joint P(next state, observation | state, action)."""

    def start(self) -> Branches:
        """The first beliefs: one for each start value of the observed variables."""

    def successors(self, belief: int, action: int) -> Branches: ...

    def expected_reward(self, belief: int, action: int) -> float: ...

    def vector_backup(
        self, belief: int, action: int, followed: Sequence[F], floors: tuple[float, float]
    ) -> F:
        """The value of taking `action` and then, on each of its `successors`, following a vector.

        It is masked to the belief's support. `floors` are what any policy earns, from now and from
        the next step; the first fills the rest of the vector.
        """

    def informed_backup(self, bounds: Sequence[F], action: int) -> F:
        """One step of the fast informed bound, for one action."""

    def dominates(self, f: F, g: F) -> bool:
        """Whether f ≥ g in every state."""

    def vector_set(self) -> VectorSet[F]: ...

    def point_set(self) -> PointSet[F]: ...
