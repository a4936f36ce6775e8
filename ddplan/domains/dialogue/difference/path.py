"""L1 logistic regression along a path of penalties, each fit starting from the last.

It minimises  Σ log(1 + exp(−sign · score)) + λ‖weights‖₁  over standardised features, with a free
intercept. scikit-learn's logistic solvers for this either cannot start warm (liblinear) or crawl on
correlated features (saga). Its lasso can start warm, so each Newton step goes to that, on only the
features that have asked for a weight: the method of glmnet (Friedman, Hastie and Tibshirani, 2010).
"""

import contextlib
import warnings
from collections.abc import Iterator

import numpy as np
import sklearn
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lasso_path
from threadpoolctl import threadpool_limits

TOLERANCE = 0.03
"""A fit ends when every feature's gradient is within this share of λ of being optimal."""
_MAX_STEPS = 100
_SWEEPS = 25
_NEWCOMERS = 30
"""A step admits this many features, and as many more as have a weight: when features are
correlated, most that ask would get none."""
_RIDGE = 1e-5
"""Keeps the curvature, which is summed in float32, positive definite. It moves no optimum."""


@contextlib.contextmanager
def fitting() -> Iterator[None]:
    """A Newton step need not be exact, and its matrices are too small for threads to help."""
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        sklearn.config_context(skip_parameter_validation=True, assume_finite=True),
        threadpool_limits(1),
    ):
        yield


class Path:
    """The features stay sparse: standardising is done to the weights and gradients instead."""

    def __init__(self, features: sparse.csr_array, labels: np.ndarray) -> None:
        self.columns, self.labels = features.T.tocsr(), labels.astype(float)
        count, width = features.shape
        self.mean = self.columns.sum(axis=1) / count
        square = self.columns.power(2).sum(axis=1) / count
        variance = square - self.mean**2
        varies = variance > 1e-12 * square
        self.scale = varies / np.sqrt(np.where(varies, variance, 1))
        self.weights, self.intercept = np.zeros(width), special.logit(self.labels.mean())
        self._move(np.full(count, self.intercept))
        self._curvature = _Curvature(self)

    @property
    def emptying_penalty(self) -> float:
        """Before any fit: the least λ under which no feature has a weight."""
        return float(np.abs(self.gradient).max(initial=0))

    def in_own_units(self) -> tuple[np.ndarray, float]:
        """The weights and intercept for features that are not standardised."""
        weights = self.weights * self.scale
        return weights, self.intercept - weights @ self.mean

    def fit(self, penalty: float) -> None:
        last = np.inf
        for _ in range(_MAX_STEPS):
            excess = np.where(
                self.weights == 0,
                np.abs(self.gradient) - penalty,
                np.abs(self.gradient + penalty * np.sign(self.weights)),
            )
            worst = max(excess.max(initial=0), abs(self.residuals.sum()))
            if worst <= TOLERANCE * penalty:
                return
            # The curvature costs many gradients, so it is kept for as long as it serves.
            if worst > last / 2:
                self._curvature = _Curvature(self)
            last = worst
            urgency = np.where(self.weights == 0, excess, np.inf)
            wanted = np.flatnonzero(urgency > 0)
            room = _NEWCOMERS + 2 * np.count_nonzero(self.weights)
            self._curvature.include(self, wanted[np.argsort(-urgency[wanted])[:room]])
            self._step(penalty)

    def _step(self, penalty: float) -> None:
        """To the optimum of the quadratic model, or as far towards it as lowers the objective."""
        chosen = self._curvature.chosen
        before = self.weights[chosen]
        change, shift, direction = self._curvature.newton(self, penalty)
        objective, size = self._loss(self.scores) + penalty * np.abs(before).sum(), 1.0
        while size > 1e-6:
            scores, weights = self.scores + size * direction, before + size * change
            if self._loss(scores) + penalty * np.abs(weights).sum() <= objective:
                self.weights[chosen] = weights
                self.intercept += size * shift
                self._move(scores)
                break
            size /= 2

    def _move(self, scores: np.ndarray) -> None:
        self.scores, self.chances = scores, special.expit(scores)
        self.residuals = self.chances - self.labels
        self.gradient = self.scale * (
            self.columns @ self.residuals - self.mean * self.residuals.sum()
        )

    def _loss(self, scores: np.ndarray) -> float:
        return float(losses(scores, self.labels).sum())


def losses(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores))) - labels * scores


class _Curvature:
    """The loss's second derivatives as they were when this was made, among a growing set of
    features, with the intercept eliminated."""

    def __init__(self, path: Path) -> None:
        spread = np.maximum(path.chances * (1 - path.chances), 1e-6)
        self.total, self.root = spread.sum(), np.sqrt(spread).astype(np.float32)
        self.centre = path.columns @ spread / self.total
        self.chosen, self.is_chosen = np.zeros(0, int), np.zeros(len(path.weights), bool)
        self.block = np.empty((len(path.weights), len(spread)), np.float32)
        """A row for each chosen feature: centred, scaled and weighted. The rest is never touched,
        and so takes no memory."""
        self.hessian = np.zeros((0, 0))

    def include(self, path: Path, wanted: np.ndarray) -> None:
        new, old = wanted[~self.is_chosen[wanted]], len(self.chosen)
        if not len(new):
            return
        self.chosen, self.is_chosen[new] = np.concatenate([self.chosen, new]), True
        rows = self.block[old : len(self.chosen)]
        rows[:] = 0
        for row, start, end in zip(
            rows, *path.columns.indptr[[new, new + 1]].tolist(), strict=True
        ):
            row.put(path.columns.indices[start:end], path.columns.data[start:end])
        rows -= self.centre[new, None].astype(np.float32)
        rows *= path.scale[new, None].astype(np.float32)
        rows *= self.root
        hessian = np.empty((len(self.chosen),) * 2)
        hessian[:old, :old] = self.hessian
        hessian[old:, :old] = rows @ self.block[:old].T
        hessian[:old, old:] = hessian[old:, :old].T
        hessian[old:, old:] = rows @ rows.T * (1 + _RIDGE * np.eye(len(new)))
        self.hessian = hessian

    def newton(self, path: Path, penalty: float) -> tuple[np.ndarray, float, np.ndarray]:
        """The change in the chosen weights, in the intercept, and in each dialogue's score."""
        chosen, pull = self.chosen, path.residuals.sum()
        weights, offsets = path.weights[chosen], ((self.centre - path.mean) * path.scale)[chosen]
        target = self.hessian @ weights - (path.gradient[chosen] - pull * offsets)
        change = _lasso(self.hessian, target, penalty, weights) - weights
        scores = (change.astype(np.float32) @ self.block[: len(chosen)] / self.root).astype(float)
        shift = -pull / self.total
        return change, shift - offsets @ change, scores + shift


def _lasso(
    hessian: np.ndarray, target: np.ndarray, penalty: float, start: np.ndarray
) -> np.ndarray:
    """Towards the least of  ½ wᵀ·hessian·w − target·w + λ‖w‖₁."""
    if not len(start):
        return start
    # Given the two products, the lasso reads its data only for their shape and for when to stop.
    _, weights, _ = lasso_path(
        np.zeros((1, len(start))),
        np.array([1e6]),
        alphas=np.array([penalty]),
        precompute=hessian,
        Xy=target,
        coef_init=start.copy(),
        max_iter=_SWEEPS,
        tol=0,
        check_input=False,
    )
    return weights[:, 0]
