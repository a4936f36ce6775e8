"""What a comparison finds. Pairs hold the first set's figure, then the second's."""

import math
from dataclasses import dataclass, field
from typing import Any

from ddplan.domains.dialogue.difference.significance import LEVEL, TTest
from ddplan.domains.dialogue.record import Dialogue


@dataclass(frozen=True)
class Side:
    name: str
    dialogues: int
    long_enough: int
    """Those over which means and t-tests are taken."""
    used: int
    """Those left for the classifier once the sets are balanced."""
    examples: tuple[Dialogue, ...] = field(default=(), repr=False)
    """Those that the sparse model finds most typical of this set."""


@dataclass(frozen=True)
class Cause:
    """A feature of the sparse model."""

    name: str
    family: str
    weight: float
    """Log-odds for the second set, for each standard deviation of the feature."""
    means: tuple[float, float]
    """These and the deviations are of the value before any squaring; NaN if a set has none."""
    deviations: tuple[float, float]
    p_value: float
    """That it differs by itself, allowing for how many features were tried."""


@dataclass(frozen=True)
class Difference:
    sides: tuple[Side, Side]
    distance: float
    """The best model's accuracy on test dialogues: 0.5 is a guess, and 1 is never wrong."""
    stderr: float
    p_value: float
    feature_count: float
    """In the best model, as a mean over the folds."""
    sparse_distance: float
    sparse_stderr: float
    sparse_feature_count: float
    features: tuple[Cause, ...]
    """Largest weight first. There are none unless the difference is significant."""
    baseline: dict[str, TTest | None]
    """Of `turns` and `success`; None where the logs do not say."""
    features_tried: int
    families: tuple[str, ...]
    missing_families: dict[str, str]
    """Those that could not be computed, with what both logs would need."""
    unused_families: tuple[str, ...]
    """Those that were excluded, or are used only on request."""
    min_turns: int
    seed: int

    @property
    def significant(self) -> bool:
        return self.p_value < LEVEL

    def summary(self) -> dict[str, Any]:
        """As `ddplan dialogue diff --json` prints it."""
        fields = {name: value for name, value in vars(self).items() if name != "sides"}
        return fields | {
            "sets": [{k: v for k, v in vars(s).items() if k != "examples"} for s in self.sides],
            "features": [
                vars(cause) | {"means": _json(cause.means), "deviations": _json(cause.deviations)}
                for cause in self.features
            ],
            "baseline": {
                name: test and vars(test) | {"significant": test.significant}
                for name, test in self.baseline.items()
            },
        }


def _json(numbers: tuple[float, float]) -> list[float | None]:
    return [None if math.isnan(number) else number for number in numbers]
