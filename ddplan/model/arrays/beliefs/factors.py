"""Tables as arrays with named axes."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ddplan.add.kernels.jit import Floats

_SMALL_TABLE = 256
_WORTH_SPLITTING = 8


class Axis(Hashable, Protocol):
    @property
    def size(self) -> int: ...


Axes = tuple[Axis, ...]


class ExtraAxis:
    """One that is no variable of the model."""

    def __init__(self, size: int) -> None:
        self.size = size


class Factor(NamedTuple):
    axes: Axes
    values: Floats


def size(axes: Iterable[Axis]) -> int:
    return math.prod([x.size for x in axes])


def product(factors: Sequence[Factor], output: Axes) -> Floats:
    """With every axis that is not in `output` summed out, as soon as it can be."""
    axes: Axes = ()
    values = np.ones(())
    for position, factor in enumerate(factors, 1):
        every = list(dict.fromkeys(axes + factor.axes))
        wanted = {*output, *(x for later in factors[position:] for x in later.axes)}
        kept = output if position == len(factors) else tuple(x for x in every if x in wanted)
        ours, theirs, result = (
            [every.index(x) for x in each] for each in (axes, factor.axes, kept)
        )
        axes, values = kept, np.einsum(values, ours, factor.values, theirs, result)  # type: ignore[arg-type]
    return values


def split(factor: Factor) -> list[Factor]:
    """A table that reads many variables, but only a summary such as "any of them" or their count,
    as a chain of small ones that pass the summary along. Its values are the distinct tables that
    remain once the variables so far are given, as in a diagram."""
    if factor.values.size <= _SMALL_TABLE or len(factor.axes) < 4:
        return [factor]
    parts, summary, rest = list[Factor](), tuple[ExtraAxis, ...](), factor.values
    for position, x in enumerate(factor.axes[:-1]):
        rows = np.ascontiguousarray(rest).reshape(-1, size(factor.axes[position + 1 :]))
        kinds: dict[bytes, int] = {}
        kind_of = np.array([kinds.setdefault(row.tobytes(), len(kinds)) for row in rows])
        if _WORTH_SPLITTING * len(rows) * len(kinds) > factor.values.size:
            return [factor]
        axes = (*summary, x, following := ExtraAxis(len(kinds)))
        parts.append(Factor(axes, np.eye(len(kinds))[kind_of].reshape([y.size for y in axes])))
        summary, rest = (following,), rows[np.unique(kind_of, return_index=True)[1]]
    parts.append(Factor((*summary, factor.axes[-1]), rest))
    total = math.fsum(part.values.size for part in parts)
    return parts if _WORTH_SPLITTING * total <= factor.values.size else [factor]
