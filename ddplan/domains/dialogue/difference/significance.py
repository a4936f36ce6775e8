"""Whether the sets differ by more than chance: on all the features, and by the usual t-tests.

The folds' accuracies cannot say. Each fold trains on the others' test data, so they agree more than
independent trials would, and a test on them raises too many alarms. Instead, if one system made
both sets, a unit's share of the difference in a feature's means is as likely to have either sign.
Flipping those signs at random shows how large the differences grow by chance, whatever the
features' number and correlations.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from ddplan.domains.dialogue.difference.folds import Sample

LEVEL = 0.05
DRAWS = 2000
"""With the sets as they are among them, so that no p-value is under 1 / DRAWS."""
_BLOCKS = 256
"""Units are pooled into this many, which are as independent as they, so that size costs nothing."""


class Significance(NamedTuple):
    p_value: float
    of_features: np.ndarray
    """The chance that any feature would differ as much as each does."""


def flip_test(
    features: sparse.csr_array, sample: Sample, random: np.random.Generator
) -> Significance:
    units = np.unique(sample.units, return_inverse=True)[1]
    blocks = random.permutation(units.max() + 1)[units] % _BLOCKS
    signed = sparse.csr_array((2.0 * sample.labels - 1, (blocks, np.arange(len(blocks)))))
    shares = (signed @ features).toarray() - np.outer(signed.sum(axis=1), features.mean(axis=0))
    sizes = np.linalg.norm(shares, axis=0)
    is_real = sizes > 1e-9 * abs(features).sum(axis=0)  # Equal sets leave only rounding.
    shares *= is_real / np.where(is_real, sizes, 1)
    signs = random.choice(np.array([-1, 1], np.float32), (DRAWS, len(shares)))
    signs[0] = 1
    z = np.abs(signs @ shares.astype(np.float32))
    # The largest difference finds one sharp change, and the sum of squares many slight ones.
    largest, spread = z.max(axis=1, initial=0), np.einsum("ij,ij->i", z, z)
    rarity = np.minimum(_tail(largest, largest), _tail(spread, spread))
    return Significance(float(np.mean(rarity <= rarity[0])), _tail(largest, z[0]))


def _tail(draws: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The share of draws that are at least each value, rounding aside."""
    return (len(draws) - np.searchsorted(np.sort(draws), values * (1 - 1e-5))) / len(draws)


class Summary(NamedTuple):
    mean: float
    deviation: float
    size: int


@dataclass(frozen=True)
class TTest:
    means: tuple[float, float]
    p_value: float

    @property
    def significant(self) -> bool:
        return self.p_value < LEVEL


def summarise(values: np.ndarray) -> Summary:
    """Of those that are not NaN."""
    known = values[~np.isnan(values)]
    mean = float(known.mean()) if len(known) else np.nan
    return Summary(mean, float(known.std(ddof=1)) if len(known) > 1 else np.nan, len(known))


def t_test(first: Summary, second: Summary) -> TTest | None:
    """Welch's: on sets of one size its statistic is Student's, and it holds on unequal ones."""
    if min(first.size, second.size) < 2:
        return None
    if first.deviation == second.deviation == 0:
        return TTest((first.mean, second.mean), float(first.mean == second.mean))
    found = stats.ttest_ind_from_stats(*first, *second, equal_var=False)
    return TTest((first.mean, second.mean), float(found.pvalue))
