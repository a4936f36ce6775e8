"""The user's handle on a diagram."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ddplan.add import arrays, conditions, drawing, entries, graphs, merging
from ddplan.add.conditions import Condition
from ddplan.add.kernels import pointwise, reduction, substitution, transfer
from ddplan.add.kernels.tables import LEAF, ONE, ZERO
from ddplan.add.prepared import Scope, Substitution
from ddplan.add.variable import Variable

if TYPE_CHECKING:
    from ddplan.add.manager import Manager

Operand: TypeAlias = "Diagram | float | Condition"
Over: TypeAlias = Scope | Variable | str | Iterable[Variable | str]


def _arithmetic(operator: int, swapped: bool = False) -> Callable[[Diagram, Operand], Diagram]:
    def method(self: Diagram, other: Operand) -> Diagram:
        other = self.manager.lift(other)
        f, g = (other, self) if swapped else (self, other)
        return self.manager.compute(pointwise.apply, operator, f.node, g.node)

    return method


def _comparison(operator: int, swapped: bool = False) -> Callable[[Diagram, Operand], Condition]:
    compare = _arithmetic(operator, swapped)
    return lambda self, other: compare(self, other).nonzero()


class Diagram:
    """An immutable function from assignments of a manager's variables to floats.

    Equal functions are one object, so `f == g` says whether two are the same everywhere. The
    pointwise tests `<`, `<=`, `>`, `>=`, `eq` and `ne` return `dd` functions. Arithmetic is
    numpy's, except that there is one zero, with no sign, and that zero times anything is zero.
    """

    __slots__ = ("__weakref__", "_support", "manager", "node")
    __array_ufunc__ = None  # Makes `np.float64(2) * f` come here.

    def __init__(self, manager: Manager, node: int) -> None:
        self.manager = manager
        self.node = node
        self._support: tuple[int, list[Variable]] = (-1, [])  # With the layout's version.

    __add__ = __radd__ = _arithmetic(pointwise.ADD)
    __mul__ = __rmul__ = _arithmetic(pointwise.MULTIPLY)
    __sub__, __rsub__ = _arithmetic(pointwise.SUBTRACT), _arithmetic(pointwise.SUBTRACT, True)
    __truediv__, __rtruediv__ = _arithmetic(pointwise.DIVIDE), _arithmetic(pointwise.DIVIDE, True)
    __pow__, __rpow__ = _arithmetic(pointwise.POWER), _arithmetic(pointwise.POWER, True)
    maximum, minimum = _arithmetic(pointwise.MAXIMUM), _arithmetic(pointwise.MINIMUM)
    __lt__, __gt__ = _comparison(pointwise.LESS), _comparison(pointwise.LESS, True)
    __le__, __ge__ = _comparison(pointwise.AT_MOST), _comparison(pointwise.AT_MOST, True)
    eq, ne = _comparison(pointwise.EQUAL), _comparison(pointwise.UNEQUAL)

    def __neg__(self) -> Diagram:
        return self * -1

    def __abs__(self) -> Diagram:
        return self.maximum(-self)

    def __round__(self, decimals: int = 0) -> Diagram:
        return self.map(lambda values: [round(value, decimals) for value in values.tolist()])

    def __float__(self) -> float:
        node = self.manager.store.tables.nodes[self.node]
        if node["level"] != LEAF:
            raise ValueError(f"the diagram is not constant: it reads {self.support[0].name!r}")
        return float(node["value"])

    def __bool__(self) -> bool:
        raise TypeError("a diagram has no truth value; compare it, or ask for its min or max")

    def __copy__(self) -> Diagram:
        return self

    def __repr__(self) -> str:
        names = ", ".join(variable.name for variable in self.support)
        return f"<Diagram of ({names}): {self.node_count} nodes, {self.min():g} to {self.max():g}>"

    def map(self, function: Callable[[NDArray[np.float64]], ArrayLike]) -> Diagram:
        """Apply a numpy function, such as `np.exp`, to the values."""
        rows = self._rows()
        leaves = rows["level"] == LEAF
        rows["value"][leaves] = function(rows["value"][leaves])
        return self.manager.hold(int(self.manager.store.load(rows)[-1]))

    def merged(self, tolerance: float, upwards: bool = False) -> Diagram:
        """A smaller diagram that is nowhere above this one, or `upwards` nowhere below it. Leaves
        merge if they are much nearer than `tolerance`, or parted only by a variable that moves
        the value by about that much at most."""
        return merging.merged(self, tolerance, upwards)

    def nonzero(self) -> Condition:
        return conditions.from_rows(self.manager.layout, self._rows())

    def restrict(self, assignment: Mapping[Any, Hashable]) -> Diagram:
        """Fix some variables, given as objects or by name."""
        fixed = {self.manager[variable]: value for variable, value in assignment.items()}
        return Substitution(self.manager, fix=fixed)(self)

    def constrain(self, care: Diagram) -> Diagram:
        """The same where `care` is not zero; elsewhere, the value at the nearest such assignment.
        That makes a diagram about as small as the set that matters."""
        return self.manager.compute(substitution.constrain, self.node, self.manager.lift(care).node)

    def rename(self, variables: Mapping[Any, Variable | str]) -> Diagram:
        """Put other variables, of the same sizes, in the place of some, all at once."""
        renamed = {self.manager[old]: self.manager[new] for old, new in variables.items()}
        return Substitution(self.manager, rename=renamed)(self)

    def sum(self, over: Over) -> Diagram:
        return self._eliminate(pointwise.ADD, ONE, over)

    def multiply_sum(self, other: Operand, over: Over) -> Diagram:
        """`(self * other).sum(over)` in one pass, without building the product."""
        other = self.manager.lift(other)
        return self._eliminate(pointwise.ADD, other.node, over)

    def dot(self, other: Operand, over: Over) -> float:
        """The sum of `self * other` over variables that include all that either reads."""
        other, scope = self.manager.lift(other), self._scope(over)
        try:
            return self.manager.store.run(reduction.dot, self.node, other.node, scope.node)
        except reduction.UncoveredError:
            self.covering_scope(scope)
            other.covering_scope(scope)
            raise

    @overload
    def min(self) -> float: ...
    @overload
    def min(self, over: Over) -> Diagram: ...
    def min(self, over: Over | None = None) -> Diagram | float:
        """The least value; or, as a diagram, the least over some variables."""
        if over is not None:
            return self._eliminate(pointwise.MINIMUM, ONE, over)
        return self._least_difference(self.node, ZERO)

    @overload
    def max(self) -> float: ...
    @overload
    def max(self, over: Over) -> Diagram: ...
    def max(self, over: Over | None = None) -> Diagram | float:
        """The greatest value; or, as a diagram, the greatest over some variables."""
        if over is not None:
            return self._eliminate(pointwise.MAXIMUM, ONE, over)
        return 0.0 - self._least_difference(ZERO, self.node)

    def argmax(self) -> dict[str, Hashable]:
        """The first assignment of the support, in the variable order, with the greatest value."""
        manager, rest, best = self.manager, self, self.max()
        codes = {variable.encoding: 0 for variable in self.support}
        while (node := manager.store.tables.nodes[rest.node].copy())["level"] != LEAF:
            rest = manager.hold(int(node["low"]))
            if not ((reached := rest.max()) == best or math.isnan(reached)):
                rest, owner = manager.hold(int(node["high"])), manager.layout.owners[node["level"]]
                codes[owner] += 1 << (owner.level + len(owner.bits) - 1 - int(node["level"]))
        return {encoding.name: encoding.values[code] for encoding, code in codes.items()}

    def evaluate(self, assignment: Mapping[Any, Hashable]) -> float:
        return float(self.evaluate_many({x: [value] for x, value in assignment.items()})[0])

    def evaluate_many(self, assignments: Mapping[Any, Any]) -> NDArray[np.float64]:
        """`assignments` has a column of values for each variable, as `sample` returns."""
        return arrays.evaluate(self, assignments)

    def sample(
        self, over: Over, count: int = 1, seed: int | np.random.Generator | None = None
    ) -> dict[str, NDArray[Any]]:
        """Draw assignments in proportion to the values: a column for each variable's name."""
        return arrays.sample(self, self.covering_scope(over), count, np.random.default_rng(seed))

    def to_numpy(self, variables: Sequence[Variable | str] | None = None) -> NDArray[np.float64]:
        """An array with an axis for each variable; by default, for each of the support."""
        axes = self.support if variables is None else variables
        return arrays.to_numpy(self, [self.manager[variable] for variable in axes])

    def to_entries(
        self, columns: Iterable[Over], wildcards: bool = False, limit: int = arrays.MAX_ENTRIES
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """The codes and values of the non-zero entries, as `Manager.from_entries` takes them.

        A column is a variable, or several that are numbered as one, the last fastest. With
        `wildcards`, one that makes no difference has the code `ANY`. Past `limit`, it is an error.
        """
        groups = [self._scope(column).variables for column in columns]
        self.covering_scope([variable for group in groups for variable in group])
        read = set(self.support)
        wild = {x.encoding for g in groups if len(g) == 1 or read.isdisjoint(g) for x in g}
        encodings = [[variable.encoding for variable in group] for group in groups]
        return entries.to_entries(self, encodings, wild if wildcards else (), limit)

    def to_networkx(self) -> Any:
        """A DiGraph. A node has a `variable` or a `value`, an edge `values`, the graph a `root`."""
        return graphs.to_networkx(self)

    def to_dot(self, max_nodes: float = math.inf) -> str:
        """For Graphviz. What lies past `max_nodes` is summed up by the range of its values."""
        return drawing.to_dot(self, max_nodes)

    def _repr_svg_(self) -> str | None:
        """A notebook falls back on the text if there is no pygraphviz."""
        try:
            return drawing.rendered(self.to_dot(drawing.MAX_NODES), "svg").decode()
        except ImportError:
            return None

    @property
    def support(self) -> list[Variable]:
        """The variables that the value depends on, top first."""
        layout = self.manager.layout
        if self._support[0] != layout.version:
            rows = self._rows()["level"]
            levels = np.bincount(rows[rows != LEAF]).nonzero()[0].tolist()
            names = dict.fromkeys(layout.owners[level].name for level in levels)
            self._support = layout.version, [self.manager[name] for name in names]
        return list(self._support[1])

    @property
    def leaves(self) -> NDArray[np.float64]:
        """The distinct values, ascending."""
        rows = self._rows()
        return np.sort(rows["value"][rows["level"] == LEAF])

    @property
    def node_count(self) -> int:
        """Leaves and decisions on bits."""
        return self.manager.store.run(transfer.list_nodes, np.array([self.node], np.int64))

    @property
    def leaf_count(self) -> int:
        return len(self.leaves)

    def covering_scope(self, over: Over) -> Scope:
        """These variables, after checking that they include the support."""
        scope = self._scope(over)
        covered = set(scope.variables)
        if missing := [variable for variable in self.support if variable not in covered]:
            raise ValueError(f"the diagram also depends on {missing[0].name!r}") from None
        return scope

    def _scope(self, over: Over) -> Scope:
        if isinstance(over, Scope):
            if over.manager is not self.manager:
                raise ValueError("the scope belongs to another manager")
            return over
        return Scope(self.manager, [over] if isinstance(over, Variable | str) else over)

    def _eliminate(self, operator: int, weight: int, over: Over) -> Diagram:
        scope = self._scope(over)
        return self.manager.compute(reduction.eliminate, operator, self.node, weight, scope.node)

    def _least_difference(self, f: int, g: int) -> float:
        return self.manager.store.run(reduction.least, pointwise.SUBTRACT, f, g, -math.inf)

    def _rows(self) -> NDArray[Any]:
        return self.manager.store.export([self.node])[0]
