"""The paper's experiment: train on eight folds, choose λ on the ninth, and test on the tenth."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ddplan.domains.dialogue.difference.folds import FOLDS, Sample
from ddplan.domains.dialogue.difference.path import Path, fitting, losses

PENALTIES = (*range(100, 10, -10), *range(10, 0, -1))
"""The paper's 19 values of λ, from the sparsest model to the fullest."""
SPARSE_LIMIT = 15
"""A sparse model has fewer features than this."""
_GROWTH, _STRIDE = 1.25, 2


class Estimate(NamedTuple):
    """Means over the folds."""

    accuracy: float
    stderr: float
    feature_count: float


class Outcome(NamedTuple):
    best: Estimate
    sparse: Estimate
    weights: np.ndarray
    """Of one sparse model fitted to the whole sample, on standardised features."""
    scores: np.ndarray
    """That model's log-odds that each dialogue is of the second set."""


class _Fits(NamedTuple):
    """Each has an entry for each penalty, and perhaps before that for each fold."""

    validation: np.ndarray
    validation_loss: np.ndarray
    test: np.ndarray
    size: np.ndarray

    def choice(self, limit: float) -> int:
        """The most accurate on validation data with under `limit` features, then the surest."""
        return int(np.lexsort((self.validation_loss, -self.validation, self.size >= limit))[0])


def cross_validate(
    features: sparse.csr_array, sample: Sample, progress: Callable[[str], None]
) -> Outcome:
    with fitting():
        whole = Path(features, sample.labels)
        penalties = _penalties(whole.emptying_penalty)
        folds = []
        for fold in range(FOLDS):
            progress(f"fold {fold + 1} of {FOLDS}")
            folds.append(_fit_fold(features, sample, fold, penalties))
        last = _Fits(*np.mean(folds, axis=0)).choice(SPARSE_LIMIT)
        # The loss is a sum, so the same model on more dialogues takes a larger penalty.
        weights, scores = _explain(whole, penalties[: last + 1] * FOLDS / (FOLDS - 2))
    return Outcome(_estimate(folds, np.inf), _estimate(folds, SPARSE_LIMIT), weights, scores)


def _penalties(emptying: float) -> np.ndarray:
    """On many dialogues even λ = 100 leaves no sparse model, so the path begins further up."""
    penalties = [float(penalty) for penalty in PENALTIES]
    while penalties[0] < emptying:
        penalties.insert(0, penalties[0] * _GROWTH)
    return np.array(penalties)


def _fit_fold(
    features: sparse.csr_array, sample: Sample, fold: int, penalties: np.ndarray
) -> _Fits:
    tested, validated = sample.folds == fold, sample.folds == (fold + 1) % FOLDS
    trained = ~(tested | validated)
    path, models = Path(features[trained], sample.labels[trained]), []
    fitted = np.inf
    for penalty in penalties:
        # Once no longer sparse, the models above the paper's range are only stepping stones.
        is_wanted = penalty <= PENALTIES[0] or np.count_nonzero(path.weights) < SPARSE_LIMIT
        if is_wanted or penalty < fitted / _STRIDE:
            path.fit(fitted := penalty)
        models.append(path.in_own_units())
    weights, intercepts = (np.array(part) for part in zip(*models, strict=True))
    checks, tests = ((features[rows] @ weights.T + intercepts).T for rows in (validated, tested))
    return _Fits(
        _accuracy(checks, sample.labels[validated]),
        losses(checks, sample.labels[validated]).mean(axis=1),
        _accuracy(tests, sample.labels[tested]),
        np.count_nonzero(weights, axis=1),
    )


def _accuracy(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return ((scores > 0) == labels).mean(axis=1)


def _estimate(folds: list[_Fits], limit: float) -> Estimate:
    chosen = [(fits, fits.choice(limit)) for fits in folds]
    accuracies, sizes = np.array([(fits.test[at], fits.size[at]) for fits, at in chosen]).T
    stderr = accuracies.std(ddof=1) / np.sqrt(FOLDS)
    return Estimate(float(accuracies.mean()), float(stderr), float(sizes.mean()))


def _explain(path: Path, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    found = path.weights.copy(), path.scores
    for penalty in penalties:
        path.fit(penalty)
        if np.count_nonzero(path.weights) < SPARSE_LIMIT:
            found = path.weights.copy(), path.scores
    return found
