"""Ten folds, each with as many dialogues of one set as of the other."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ddplan.domains.dialogue.record import Dialogue
from ddplan.model import ModelError

FOLDS = 10


class Sample(NamedTuple):
    """The dialogues that are used, by their row among all."""

    rows: np.ndarray
    labels: np.ndarray
    """True in the second set."""
    folds: np.ndarray
    units: np.ndarray
    """Dialogues with one number may depend on each other, and so lie in one fold."""


def units_of(dialogues: Sequence[Dialogue], by_caller: bool) -> np.ndarray:
    """A caller's dialogues are one unit, and so are copies of one dialogue."""
    numbers: dict[Hashable, int] = {}
    keys = ((by_caller and d.caller) or (d.id, tuple(d.turns)) for d in dialogues)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def balanced_sample(labels: np.ndarray, units: np.ndarray, random: np.random.Generator) -> Sample:
    """Balance within each fold makes a guess worth exactly 0.5, in training and in testing."""
    folds = _spread(labels, units, random)[units]
    kept = []
    for fold in range(FOLDS):
        sides = [np.flatnonzero((folds == fold) & (labels == side)) for side in (False, True)]
        if not (size := min(map(len, sides))):
            counts = [len(np.unique(units[labels == side])) for side in (False, True)]
            raise ModelError(
                f"the sets have {counts[0]:,} and {counts[1]:,} different callers or dialogues, "
                f"too few to fill {FOLDS} folds and so to tell the callers from the system; "
                "--ignore-callers treats each dialogue as a stranger's"
            )
        kept += [random.permutation(side)[:size] for side in sides]
    rows = np.sort(np.concatenate(kept))
    return Sample(rows, labels[rows], folds[rows], units[rows])


def _spread(labels: np.ndarray, units: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each unit's fold: largest first, to where its sets are thinnest."""
    shares = np.column_stack([np.bincount(units, side) / side.sum() for side in (~labels, labels)])
    shuffled = random.permutation(len(shares))
    folds, loads = np.zeros(len(shares), int), np.zeros((FOLDS, 2))
    for unit in shuffled[np.argsort(-shares[shuffled].sum(axis=1), kind="stable")]:
        folds[unit] = fold = (loads @ shares[unit]).argmin()
        loads[fold] += shares[unit]
    return folds
