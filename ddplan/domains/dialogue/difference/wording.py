"""A comparison in plain words, for the terminal and the report alike."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ddplan.domains.dialogue.difference.protocol import SPARSE_LIMIT
from ddplan.domains.dialogue.difference.result import Cause, Difference
from ddplan.domains.dialogue.difference.significance import DRAWS, LEVEL, TTest


class Table(NamedTuple):
    """The first column is text, and the others are numbers."""

    header: list[str]
    rows: list[list[str]]


def title(found: Difference) -> str:
    return f"{found.sides[0].name} (A) against {found.sides[1].name} (B)"


def verdict(found: Difference) -> str:
    answer = "The sets differ" if found.significant else "No difference was found"
    relation = "<=" if found.p_value <= 1 / DRAWS else "="
    return (
        f"{answer}: distance {found.distance:.3f} ± {found.stderr:.3f}, "
        f"p {relation} {_chance(found.p_value)}."
    )


def meaning(found: Difference) -> str:
    return (
        "The distance is how often a classifier names the set of a dialogue that it has not seen: "
        f"0.5 is a guess. The best model used {found.feature_count:.0f} of "
        f"{found.features_tried:,} features. One with under {SPARSE_LIMIT} "
        f"scores {found.sparse_distance:.3f} ± {found.sparse_stderr:.3f}."
    )


def causes(found: Difference) -> Table:
    rows = [
        [cause.name, *_means(cause), f"{cause.weight:+.2f}", _chance(cause.p_value)]
        for cause in found.features
    ]
    return Table(["What differs", "Mean in A", "Mean in B", "Weight", "p"], rows)


CAUSES_KEY = (
    "A positive weight points to B. A squared feature can show a change in spread, so its means "
    f"come ± a standard deviation. A feature with p over {LEVEL} helps beside the others, but "
    "alone could be chance."
)


def baseline(found: Difference) -> Table:
    rows = [
        [name, *(map(_figure, test.means) if test else ["–", "–"]), _outcome(test)]
        for name, test in found.baseline.items()
    ]
    return Table(["Conventional t-test", "Mean in A", "Mean in B", "p"], rows)


def coverage(found: Difference) -> list[str]:
    a, b = found.sides
    lines = [
        f"A has {a.dialogues:,} dialogues and B {b.dialogues:,}. Of these, {a.long_enough:,} and "
        f"{b.long_enough:,} have at least {found.min_turns} turn{'s' * (found.min_turns != 1)} "
        f"and count; the classifier took {a.used:,} of each."
    ]
    if found.missing_families:
        lacking = (f"{name} ({needs})" for name, needs in found.missing_families.items())
        lines.append(f"Not computed, for want in one log or both: {'; '.join(lacking)}.")
    if found.unused_families:
        lines.append(f"Excluded, or only used with --include: {', '.join(found.unused_families)}.")
    return lines


def overview(comparisons: Sequence[Difference]) -> Table:
    rows = [
        [
            f"{found.sides[0].name} against {found.sides[1].name}",
            f"{found.distance:.3f} ± {found.stderr:.3f}",
            f"{found.sparse_distance:.3f}",
            _chance(found.p_value),
            *map(_outcome, found.baseline.values()),
        ]
        for found in comparisons
    ]
    return Table(["Sets", "Distance", "Sparse", "p", "Turns, p", "Success, p"], rows)


def _means(cause: Cause) -> list[str]:
    return [
        _figure(mean) + (f" ± {_figure(deviation)}" if cause.name.endswith(", squared") else "")
        for mean, deviation in zip(cause.means, cause.deviations, strict=True)
    ]


def _outcome(test: TTest | None) -> str:
    return _chance(test.p_value) if test else "not logged"


def _chance(p_value: float) -> str:
    if p_value < 0.0001:
        return "< 0.0001"
    return f"{p_value:.{4 if p_value < 0.01 else 3}f}"


def _figure(number: float) -> str:
    if math.isnan(number):
        return "–"
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:#.3g}" if number else "0"
