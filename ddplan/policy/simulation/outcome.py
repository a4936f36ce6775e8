"""What a simulation found."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ddplan.model.model import Objective
from ddplan.policy.notebooks import html_table

_USUAL_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


class Transition(NamedTuple):
    state: Mapping[str, Hashable]
    action: str
    reward: float
    """Undiscounted. The cost, in a cost model."""
    next_state: Mapping[str, Hashable]
    observation: Mapping[str, Hashable]


@dataclass(frozen=True, repr=False)
class Simulation:
    """Returns are discounted sums of rewards; of costs, if the world's objective is "cost"."""

    objective: Objective
    seed: int
    returns: NDArray[np.float64]
    """One for each episode."""
    terms: Mapping[str, float]
    """The mean return of each reward term, by its name. They add up to `mean`."""
    length: int
    """The most steps in an episode. One ends sooner where nothing can move or be paid any more."""
    steps: int
    """In all the episodes."""
    surprises: int
    """How often the agent saw what its own model calls impossible."""
    seconds: float
    interrupted: bool
    """Whether Ctrl-C cut it short."""
    trajectories: list[list[Transition]] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"<Simulation: {self.mean:.6g} ± {self.stderr:.2g} over {self.episodes:,} episodes>"

    def _repr_html_(self) -> str:
        mean = {f"mean {self.objective}": f"{self.mean:.6g} ± {self.stderr:.2g}"}
        terms = {f"of which {name}": f"{value:.6g}" for name, value in self.terms.items()}
        return html_table(mean | terms | {"episodes": f"{self.episodes:,}", "seed": self.seed})

    @property
    def episodes(self) -> int:
        return len(self.returns)

    @property
    def mean(self) -> float:
        return float(self.returns.mean())

    @property
    def stderr(self) -> float:
        """The standard error of the mean; NaN for a single episode."""
        if self.episodes < 2:
            return math.nan
        return float(self.returns.std(ddof=1)) / math.sqrt(self.episodes)

    def quantiles(self, levels: Iterable[float] = _USUAL_QUANTILES) -> dict[float, float]:
        levels = list(levels)
        return dict(zip(levels, np.quantile(self.returns, levels).tolist(), strict=True))

    def summary(self) -> dict[str, Any]:
        """Ready for `json.dumps`."""
        plain = (
            "episodes",
            "seed",
            "objective",
            "terms",
            "length",
            "steps",
            "surprises",
            "seconds",
        )
        return {
            "mean": self.mean,
            "stderr": None if math.isnan(self.stderr) else self.stderr,
            **{name: getattr(self, name) for name in plain},
            "quantiles": self.quantiles(),
        }
