"""A quadratic model of the logistic loss, among a few features, and the step that it recommends."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.linear_model import lasso_path

_DENSE_SHARE = 0.08
"""A feature that more dialogues have is quicker to multiply as a dense column."""
_RIDGE = 1e-5
"""Keeps the curvature, which is summed in float32, positive definite. It moves no optimum."""
_CHUNK = 256
_SWEEPS = 25, 400
"""The least and most passes of the lasso. The more dialogues, the dearer a step, and the better it
pays to finish each."""
_FEATURES_PER_STEP = 400
"""Renewing the model costs about a step for each so many features."""


class Standardised:
    """z-scores that are never written out, since they would not be sparse."""

    def __init__(self, features: sparse.csr_array) -> None:
        count = features.shape[0]
        self.columns = features.T.tocsr()
        self.mean = self.columns.sum(axis=1) / count
        parts = self.columns.data**2, self.columns.indices, self.columns.indptr
        square = sparse.csr_array(parts, shape=self.columns.shape).sum(axis=1) / count
        variance = square - self.mean**2
        varies = variance > 1e-12 * square
        self.scale = varies / np.sqrt(np.where(varies, variance, 1))
        self.is_dense = np.diff(self.columns.indptr) > _DENSE_SHARE * count
        self.dense = np.empty((count, self.is_dense.sum()), np.float32)
        for start in range(0, count, _CHUNK):
            rows = features[start : start + _CHUNK].toarray().compress(self.is_dense, axis=1)
            rows -= self.mean[self.is_dense]
            np.multiply(rows, self.scale[self.is_dense], out=self.dense[start : start + _CHUNK])

    def correlate(self, values: np.ndarray) -> np.ndarray:
        return self.scale * (self.columns @ values - self.mean * values.sum())


class Step(NamedTuple):
    """The changes to make."""

    weights: np.ndarray
    intercept: float
    scores: np.ndarray


class Curvature:
    """The second derivatives as they were when this was made, with the intercept eliminated.
    They only steer the steps, so they are kept for as long as they serve."""

    def __init__(self, z: Standardised, chances: np.ndarray, chosen: np.ndarray) -> None:
        common, rare = chosen[z.is_dense[chosen]], chosen[~z.is_dense[chosen]]
        self.chosen = np.concatenate([common, rare])
        spread = np.maximum(chances * (1 - chances), 1e-6)
        self._total, self._root = spread.sum(), np.sqrt(spread).astype(np.float32)
        # In both blocks each dialogue is weighted by its root.
        self._dense = z.dense.take(np.cumsum(z.is_dense)[common] - 1, axis=1)
        self._dense *= self._root[:, None]
        self._sparse = block = z.columns[rare]
        block.data *= np.repeat(z.scale[rare], np.diff(block.indptr)) * self._root[block.indices]
        self._centre = np.concatenate([self._root @ self._dense, block @ self._root]) / self._total
        self._offsets = self._centre - np.r_[np.zeros(len(common)), (z.mean * z.scale)[rare]]
        across = block.astype(np.float32).tocsc() @ self._dense
        hessian = np.block(
            [[self._dense.T @ self._dense, across.T], [across, (block @ block.T).toarray()]]
        )
        hessian[np.diag_indices_from(hessian)] *= 1 + _RIDGE
        hessian -= np.outer(self._total * self._centre, self._centre)
        self._hessian = np.ascontiguousarray(hessian)
        self._stretch, self._error, self._steps = 1.0, 0.0, 0

    def slope(self, gradient: np.ndarray, pull: float) -> np.ndarray:
        """The chosen features' gradient, once the intercept has answered its own `pull`."""
        return gradient[self.chosen] - pull * self._offsets

    def newton(self, weights: np.ndarray, slope: np.ndarray, pull: float, penalty: float) -> Step:
        target = self._hessian @ weights - slope / self._stretch
        sweeps = int(np.clip(len(self._root) // 50, *_SWEEPS))
        change = _lasso(self._hessian, target, penalty / self._stretch, weights, sweeps) - weights
        common, rare = np.split(change, [self._dense.shape[1]])
        scores = (self._dense @ common.astype(np.float32) + self._sparse.T @ rare) / self._root
        shift = -pull / (self._total * self._stretch)
        return Step(change, shift - self._offsets @ change, scores - self._centre @ change + shift)

    def learn(self, change: np.ndarray, response: np.ndarray, was_whole: bool) -> None:
        """From how the slope responded to a step, against how it should have."""
        expected = self._hessian @ change
        error = np.abs(response - self._stretch * expected).max(initial=0)
        self._error, self._steps = error if was_whole else np.inf, self._steps + 1
        if change @ expected > 0:
            self._stretch = np.clip(change @ response / (change @ expected), 0.7, 1.5)

    def is_spent(self, excess: np.ndarray) -> bool:
        """Whether it lacks the feature furthest from optimal, or misleads and has paid its way."""
        has_paid = self._steps > len(self.chosen) / _FEATURES_PER_STEP
        return excess.argmax() not in self.chosen or (has_paid and self._error > excess.max() / 2)


def _lasso(
    hessian: np.ndarray, target: np.ndarray, penalty: float, start: np.ndarray, sweeps: int
) -> np.ndarray:
    """Towards the least of  ½ wᵀ·hessian·w − target·w + λ‖w‖₁."""
    # Given the two products, the lasso reads its data only for their shape and for a sum of
    # squares, which may be any that is too large to be explained.
    _, weights, _ = lasso_path(
        np.zeros((1, len(start))),
        np.array([1e6]),
        alphas=np.array([penalty]),
        precompute=hessian,
        Xy=target,
        coef_init=start.copy(),
        max_iter=sweeps,
        tol=0,
        check_input=False,
    )
    return weights[:, 0]
