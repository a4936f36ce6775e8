"""L1 logistic regression along a path of penalties, each fit starting from the last.

It minimises  Σ log(1 + exp(−sign · score)) + λ‖weights‖₁  over standardised features, with a free
intercept. Of scikit-learn's logistic solvers, liblinear cannot start warm, and saga needs features
that are centred, and so dense. Its lasso can start warm, so each Newton step goes to that, on only
the features that are close to having a weight.
"""

import contextlib
import warnings
from collections.abc import Iterator

import numpy as np
import sklearn
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from ddplan.domains.dialogue.difference.curvature import Curvature, Standardised

_TOLERANCE, _NOISE_TOLERANCE = 0.03, 0.01
"""A fit ends when every feature's gradient is optimal to within the first share of λ, or the second
of the gradient's own sampling error, which on many dialogues is the larger."""
_MAX_STEPS = 100
_CANDIDATES = 50
"""A step considers the features with a weight, half as many more, and this many."""


@contextlib.contextmanager
def fitting() -> Iterator[None]:
    """A Newton step need not be exact. One thread gives the same sums on any number of cores."""
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        sklearn.config_context(skip_parameter_validation=True, assume_finite=True),
        threadpool_limits(1),
    ):
        yield


class Path:
    def __init__(self, features: sparse.csr_array, labels: np.ndarray) -> None:
        self._z, self._labels = Standardised(features), labels.astype(float)
        self.weights, self.intercept = np.zeros(features.shape[1]), special.logit(labels.mean())
        self._move(np.full(len(labels), self.intercept))
        self._curvature: Curvature | None = None

    @property
    def emptying_penalty(self) -> float:
        """Before any fit: the least λ under which no feature has a weight."""
        return float(np.abs(self._gradient).max(initial=0))

    def in_own_units(self) -> tuple[np.ndarray, float]:
        """The weights and intercept for features that are not standardised."""
        weights = self.weights * self._z.scale
        return weights, self.intercept - weights @ self._z.mean

    def fit(self, penalty: float) -> None:
        for _ in range(_MAX_STEPS):
            excess = np.where(
                self.weights == 0,
                np.abs(self._gradient) - penalty,
                np.abs(self._gradient + penalty * np.sign(self.weights)),
            )
            noise = np.sqrt(self._chances @ (1 - self._chances))
            allowed = max(_TOLERANCE * penalty, _NOISE_TOLERANCE * noise)
            if max(excess.max(initial=0), abs(self._pull)) <= allowed:
                return
            if self._curvature is None or self._curvature.is_spent(excess):
                self._curvature = None  # Its memory is needed for the next.
                self._curvature = Curvature(self._z, self._chances, self._candidates())
            self._step(self._curvature, penalty)

    def _candidates(self) -> np.ndarray:
        urgency = np.where(self.weights == 0, np.abs(self._gradient), np.inf)
        room = min(_CANDIDATES + 3 * np.count_nonzero(self.weights) // 2, np.count_nonzero(urgency))
        return np.sort(np.argsort(-urgency)[:room])

    def _step(self, curvature: Curvature, penalty: float) -> None:
        """To the optimum of the quadratic model, or as far towards it as lowers the objective."""
        before, slope = self.weights[curvature.chosen], curvature.slope(self._gradient, self._pull)
        step = curvature.newton(before, slope, self._pull, penalty)
        objective, size = self._objective(self.scores, before, penalty), 1.0
        while size > 1e-6:
            scores, weights = self.scores + size * step.scores, before + size * step.weights
            if self._objective(scores, weights, penalty) <= objective:
                self.weights[curvature.chosen] = weights
                self.intercept += size * step.intercept
                self._move(scores)
                break
            size /= 2
        response = curvature.slope(self._gradient, self._pull) - slope
        curvature.learn(size * step.weights, response, was_whole=size == 1)

    def _move(self, scores: np.ndarray) -> None:
        self.scores, self._chances = scores, special.expit(scores)
        residuals = self._chances - self._labels
        self._gradient, self._pull = self._z.correlate(residuals), residuals.sum()

    def _objective(self, scores: np.ndarray, weights: np.ndarray, penalty: float) -> float:
        return float(losses(scores, self._labels).sum() + penalty * np.abs(weights).sum())


def losses(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores))) - labels * scores
