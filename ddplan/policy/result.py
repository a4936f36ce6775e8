"""The outcome of a solve."""

import enum
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

from ddplan.model.model import Objective
from ddplan.policy.mdp import MdpPolicy
from ddplan.policy.notebooks import html_table
from ddplan.policy.pomdp import PomdpPolicy


class StopReason(enum.StrEnum):
    CONVERGED = "converged"
    TIME_LIMIT = "time_limit"
    MEMORY_LIMIT = "memory_limit"
    ITERATION_LIMIT = "iteration_limit"
    STALLED = "stalled"
    INTERRUPTED = "interrupted"


class Status(NamedTuple):
    """A running solve, as its `progress` callback sees it."""

    seconds: float
    lower: float
    upper: float
    iterations: int


@dataclass(frozen=True)
class Result:
    """`lower` and `upper` enclose the optimal value from the start, whatever the stop reason. The
    policy earns at least `lower`; or, if the objective is "cost", costs at most `upper`."""

    solver: Literal["spudd", "hsvi"]
    representation: str
    objective: Objective
    lower: float
    upper: float
    stop_reason: StopReason
    iterations: int
    """SPUDD's backups, or HSVI's trials."""
    load_seconds: float
    solve_seconds: float
    trace: list[tuple[float, float, float]] = field(repr=False)
    """(seconds since loading began, lower, upper)."""
    policy: MdpPolicy | PomdpPolicy = field(repr=False)

    @property
    def gap(self) -> float:
        return self.upper - self.lower

    def _repr_html_(self) -> str:
        return html_table(
            {
                "model": self.policy.model.name,
                "solver": f"{self.solver}, on {self.representation}s",
                self.objective: f"from {self.lower!r} to {self.upper!r}",
                "gap": f"{self.gap:.3g}",
                "stopped": self.stop_reason.replace("_", " "),
                "iterations": f"{self.iterations:,}",
                "seconds": f"{self.load_seconds + self.solve_seconds:.3g}",
            }
        )

    def summary(self) -> dict[str, Any]:
        """Everything but the policy, ready for `json.dumps`."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name != "policy"}
