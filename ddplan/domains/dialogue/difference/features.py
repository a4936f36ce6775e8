"""From templates to a sparse matrix of dialogues by features."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ddplan.domains.dialogue.difference.logs import Logs, Scopes
from ddplan.domains.dialogue.difference.templates import (
    Each,
    Mean,
    Overall,
    Template,
    Total,
    Variety,
)

MIN_DIALOGUES = 5
"""A feature that fewer dialogues have can tell nothing, and once standardised would look large."""
MAX_THINGS = 500
"""Of one tally in one scope, such as the user's words, only the commonest are features."""


class Column(NamedTuple):
    name: str
    rows: np.ndarray
    values: np.ndarray
    is_partial: bool
    """Whether the other rows have no value, as with a mean over no turns, or have 0."""


@dataclass(frozen=True)
class Feature:
    family: str
    column: Column
    is_squared: bool

    @property
    def name(self) -> str:
        return self.column.name + (", squared" if self.is_squared else "")

    def values(self, count: int) -> np.ndarray:
        """Before any squaring; NaN where there is none."""
        values = np.full(count, np.nan if self.column.is_partial else 0.0)
        values[self.column.rows] = self.column.values
        return values

    def entries(self) -> np.ndarray:
        """A missing value counts as the mean of both sets, so that it favours neither: otherwise
        a pause in some state would stand in for visiting that state."""
        values = self.column.values.astype(float) ** (2 if self.is_squared else 1)
        return values - values.mean() if self.column.is_partial else values


def instantiate(
    logs: Logs, templates: Iterable[tuple[str, Template]], by_state: bool
) -> list[Feature]:
    """Every template in its scopes, then the squares. Of features that are equal, the first."""
    scopes, count = Scopes(logs, by_state), len(logs.dialogues)
    columns: dict[tuple[int, int], tuple[str, Column]] = {}
    for family, template in templates:
        for column in map(_compact, _columns(template, scopes)):
            has_zeros = not column.is_partial and len(column.rows) < count
            if len(column.rows) >= MIN_DIALOGUES and (has_zeros or np.ptp(column.values) > 0):
                key = hash(column.rows.tobytes()), hash(column.values.tobytes())
                columns.setdefault(key, (family, column))
    features = [Feature(family, column, False) for family, column in columns.values()]
    return features + [
        Feature(family, column, True)
        for family, column in columns.values()
        if not _is_binary(column, count)
    ]


def matrix(features: list[Feature], count: int) -> sparse.csr_array:
    starts = np.cumsum([0, *(len(feature.column.rows) for feature in features)])
    entries = np.concatenate([np.zeros(0), *(feature.entries() for feature in features)])
    rows = np.concatenate([np.zeros(0, np.int32), *(feature.column.rows for feature in features)])
    parts = entries, rows, starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)
    return sparse.csc_array(parts, shape=(count, len(features))).tocsr()


def _columns(template: Template, scopes: Scopes) -> Iterator[Column]:
    match template:
        case Overall(name, values):
            yield Column(name, np.arange(len(values)), values, bool(np.isnan(values).any()))
        case Total(name, values):
            yield from _in_each_scope(name, scopes.turns @ np.nan_to_num(values), False, scopes)
        case Mean(name, values):
            known = scopes.turns @ np.isfinite(values).astype(float)
            means = (scopes.turns @ np.nan_to_num(values)) / np.where(known, known, np.nan)
            yield from _in_each_scope(name, means, True, scopes)
        case Variety(name, things):
            counts = scopes.turns @ things.counts
            different = np.diff(counts.indptr)
            yield from _in_each_scope(f"number of different {name}", different, False, scopes)
            repeats = counts.sum(axis=1) - different
            yield from _in_each_scope(f"number of repeated {name}", repeats, False, scopes)
        case Each(name, things, wanted):
            for scope in wanted:
                cells = scopes.cells(scope)
                counts = (scopes.turns[cells] @ things.counts).tocsc()
                for thing in np.argsort(-np.diff(counts.indptr), kind="stable")[:MAX_THINGS]:
                    part = slice(*counts.indptr[thing : thing + 2])
                    rows = scopes.dialogue[cells][counts.indices[part]]
                    title = name.format(things.names[thing]) + scopes.phrases[scope]
                    yield Column(title, rows, counts.data[part], False)


def _in_each_scope(
    name: str, values: np.ndarray, is_partial: bool, scopes: Scopes
) -> Iterator[Column]:
    for scope, phrase in enumerate(scopes.phrases):
        cells = scopes.cells(scope)
        yield Column(name + phrase, scopes.dialogue[cells], values[cells], is_partial)


def _compact(column: Column) -> Column:
    """Rounded, so that times which differ only by the error of a subtraction are equal."""
    values = np.round(column.values.astype(float), 9).astype(np.float32)
    kept = np.isfinite(values) if column.is_partial else values != 0
    return column._replace(rows=column.rows[kept].astype(np.int32), values=values[kept])


def _is_binary(column: Column, count: int) -> bool:
    has_zeros = not column.is_partial and len(column.rows) < count
    return len(np.unique(column.values)) + has_zeros <= 2
