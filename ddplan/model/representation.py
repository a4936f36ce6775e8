"""What the solvers need of a model: the interface that each representation implements.

`F` is the representation's function of the state, such as a value function or an alpha vector.
Actions are positions in `model.actions`.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar

from ddplan.add.kernels.jit import Floats
from ddplan.model.model import Model


class Function(Protocol):
    def __add__(self, other: Any, /) -> Self: ...
    def __sub__(self, other: Any, /) -> Self: ...
    def __mul__(self, other: Any, /) -> Self: ...


F = TypeVar("F", bound=Function)
Assignment = Mapping[Any, Hashable]
"""Values by variable, or by its name."""


@dataclass(frozen=True)
class Frozen(Generic[F]):
    """A backup with some of its choices made for good, which works on an array of `values` and
    costs only `share` of a real one."""

    values: Floats
    apply: Callable[[Floats], Floats]
    share: float
    thaw: Callable[[Floats], F]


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

    def improve(self, values: F) -> tuple[F, Any]:
        """The backup, and the best action of each state; or None, if those would cost more."""

    def freeze(self, old: F, new: F, choices: Any) -> Frozen[F] | None:
        """The backup that took `old` to `new`, or one near it, if that can be had cheaply."""

    def minimum(self, f: F, g: F) -> F: ...

    def maximum(self, functions: Sequence[F]) -> F: ...

    def difference_range(self, f: F, g: F) -> tuple[float, float]:
        """The least and greatest value of f − g."""

    def start_value(self, values: F) -> float:
        """The expectation under the start distribution."""
