"""Between diagrams and numpy arrays: tables, evaluation and sampling."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ddplan.add.kernels import reduction, transfer
from ddplan.add.kernels.tables import LEAF, ONE
from ddplan.add.layout import by_level
from ddplan.add.prepared import Scope
from ddplan.add.variable import Variable

if TYPE_CHECKING:
    from ddplan.add.diagram import Diagram
    from ddplan.add.manager import Manager

MAX_ENTRIES = 1 << 30


def from_numpy(manager: Manager, values: ArrayLike, variables: list[Variable]) -> Diagram:
    array = np.asarray(values, np.float64)
    axes = by_level([variable.encoding for variable in variables])
    if array.shape != (shape := tuple(variable.size for variable in variables)):
        names = ", ".join(variable.name for variable in variables)
        raise ValueError(f"an array over ({names}) has the shape {shape}, not {array.shape}")
    return from_list(array.transpose(axes).ravel(), Scope(manager, variables))


def from_list(
    values: NDArray[Any], scope: Scope, care: Diagram | None = None, fill: float = 0.0
) -> Diagram:
    """`values` are for the assignments of `scope` where `care` is not zero, in the manager's order
    of variables, the last changing fastest."""
    ends = np.zeros(len(scope.manager.layout.owners), np.int64)
    for encoding in (variable.encoding for variable in scope.variables):
        end = encoding.level + len(encoding.bits)
        ends[encoding.level : end] = end
    flat = np.require(values, np.float64, requirements=["C", "W"])
    places = scope.node, ONE if care is None else care.node
    return scope.manager.compute(
        transfer.read_values, flat, *places, fill, ends, np.zeros(1, np.int64)
    )


def to_list(
    f: Diagram, scope: Scope, count: int, care: Diagram | None = None
) -> NDArray[np.float64]:
    """The inverse of `from_list`. `scope` covers `f` and `care`, and gives `count` assignments."""
    values = np.empty(count)
    places = scope.node, ONE if care is None else care.node
    f.manager.store.run(transfer.write_values, f.node, *places, values, 0)
    return values


def to_numpy(f: Diagram, variables: list[Variable]) -> NDArray[np.float64]:
    axes = by_level([variable.encoding for variable in variables])
    scope = f.covering_scope(variables)
    if math.prod(variable.size for variable in variables) > MAX_ENTRIES:
        raise ValueError(f"the array would have more than {MAX_ENTRIES:,} entries")
    shape = [variables[axis].size for axis in axes]
    array = to_list(f, scope, math.prod(shape)).reshape(shape)
    return array.transpose([axes.index(axis) for axis in range(len(axes))])


def evaluate(f: Diagram, assignments: Mapping[Any, Sequence[Any]]) -> NDArray[np.float64]:
    variables = [f.manager[name] for name in assignments]
    counts = {len(column) for column in assignments.values()} or {1}
    if len(counts) > 1:
        raise ValueError("every variable needs the same number of values")
    codes = np.empty((counts.pop(), len(variables)), np.int64)
    for column, (variable, values) in enumerate(zip(variables, assignments.values(), strict=True)):
        codes[:, column] = _codes(variable, values)
    return evaluator(f.manager, variables, codes)(f)


def evaluator(
    manager: Manager, variables: Sequence[Variable], codes: NDArray[np.int64]
) -> Callable[[Diagram], NDArray[np.float64]]:
    """Evaluates diagrams at each row of `codes`, which has a column for each variable."""
    columns, shifts = manager.layout.columns([variable.encoding for variable in variables])

    def values_of(f: Diagram) -> NDArray[np.float64]:
        results = np.empty(len(codes))
        missing = manager.store.run(transfer.evaluate, f.node, columns, shifts, codes, results)
        if missing != LEAF:
            name = manager.layout.owners[missing].name
            raise ValueError(f"the assignment has no value for {name!r}")
        return results

    return values_of


def sample(
    f: Diagram, scope: Scope, count: int, random: np.random.Generator
) -> dict[str, NDArray[Any]]:
    if not (f.min() >= 0 and 0 < f.dot(1, scope) < math.inf):
        raise ValueError("sampling needs non-negative weights with a positive, finite sum")
    encodings = [variable.encoding for variable in scope.variables]
    codes = np.empty((count, len(encodings)), np.int64)
    draws = random.random(count * sum(len(encoding.bits) for encoding in encodings))
    columns, _ = f.manager.layout.columns(encodings)
    f.manager.store.run(reduction.sample, f.node, scope.node, columns, draws, codes)
    return {
        encoding.name: _as_array(encoding.values)[codes[:, column]]
        for column, encoding in enumerate(encodings)
    }


def _as_array(values: tuple[Any, ...]) -> NDArray[Any]:
    if len({type(value) for value in values}) == 1 and isinstance(values[0], str | int | float):
        return np.array(values)
    return np.fromiter(values, object, len(values))


def _codes(variable: Variable, values: Sequence[Any]) -> ArrayLike:
    if isinstance(values, np.ndarray) and values.dtype != object:
        distinct, inverse = np.unique(values, return_inverse=True)
        return np.array([variable.index(value) for value in distinct.tolist()], np.int64)[inverse]
    return [variable.index(value) for value in values]
