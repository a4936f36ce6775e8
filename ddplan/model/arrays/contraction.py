"""Compiling a plan of contractions: slices, the layout of each array, and the instructions."""

import functools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram, Variable
from ddplan.add.kernels.tables import NONE
from ddplan.model.arrays import contraction_kernels as kernels
from ddplan.model.arrays.elimination import Branch, Plan
from ddplan.model.arrays.operator import reserve
from ddplan.model.arrays.states import StateList

_CACHED_ENTRIES = 1 << 13
"""A slice's largest array should be no larger."""
_LONG_RUN, _GOOD_RUN, _LEAST_RUN = 256, 64, 16
"""In entries. Starting a run costs about as much as computing a dozen."""
_LINE = 8
"""Entries in a cache line."""

Strides = Mapping[Variable, int]


class _View(NamedTuple):
    """An array. An axis that it lacks, or that the slice fixes, is not in its `strides`, unless a
    kept variable has put it there."""

    place: int
    strides: Strides
    sliced_by: frozenset[Variable]


class Compiler:
    def __init__(self, plan: Plan, states: StateList, rewards: Sequence[Diagram]) -> None:
        """`rewards` has each action's own."""
        self._plan, self._rewards = plan, rewards
        arrivals = list(dict.fromkeys([*self._arrivals(plan.root), *states.variables]))
        self.sliced = _slice_axes(arrivals, plan.peak)
        self._outcome_rank = {y: rank for rank, y in enumerate(plan.order)}
        self._within = [x for x in reversed(arrivals) if x not in self.sliced]
        self.slice_count, self.slice_size = _size(self.sliced), _size(self._within)

        self._offsets, self._weights = _Pool(np.int64), _Pool(np.float64)
        self._offset_table = functools.cache(self._new_offset_table)
        self._weight_table = functools.cache(self._new_weight_table)
        self._instructions: list[dict[str, int]] = []
        self._passing: dict[int, int] = {}  # Sizes, by depth in the plan, of the arrays reused.
        self._lasting: list[int] = []
        by_state = _strides(states.variables)
        values = _View(kernels.VALUES, {x.next: s for x, s in by_state.items()}, frozenset())
        self._compile(plan.root, values, 0)
        self.state_by_slice = self._offsets_along(self.sliced, by_state)
        self.state_by_entry = self._offsets_along(self._within, by_state)

    def finish(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], int]:
        """The instructions, offsets and weights, and the room that a thread needs."""
        rows = [tuple(map(row.get, kernels.INSTRUCTION.names or ())) for row in self._instructions]
        instructions = np.array(rows, kernels.INSTRUCTION)
        # Until now a place was a number: the depth d of a passing array as 2d, a lasting one odd.
        sizes = np.zeros(2 * max(max(self._passing, default=0) + 1, len(self._lasting)), np.int64)
        sizes[[2 * depth for depth in self._passing]] = list(self._passing.values())
        sizes[1 : 2 * len(self._lasting) : 2] = self._lasting
        sizes = whole_lines(sizes) + _LINE * (sizes > 0)  # Apart, so as not to share cache sets.
        first = whole_lines(2 * self.slice_size)
        places = first + sizes.cumsum() - sizes
        reads, writes = instructions["source"] != kernels.VALUES, instructions["action"] == NONE
        instructions["source"][reads] = places[instructions["source"][reads]]
        instructions["target"][writes] = places[instructions["target"][writes]]
        room = first + int(sizes.sum())
        return instructions, self._offsets.joined(), self._weights.joined(), room

    def _arrivals(self, branch: Branch) -> list[Variable]:
        """State variables, in the order in which contractions bring in their axes."""
        found, layer, current = [], [branch], self._plan.current
        while layer:
            found += [current[y] for each in layer for y in each.kept]
            tables = [table for each in layer for _, table, _ in each.contractions]
            found += [x for table in dict.fromkeys(tables) for x in table.support]
            forks = [fork for each in layer for fork in each.forks]
            layer = forks + [rest for each in layer for *_, rest in each.contractions]
        states = set(current.values())
        return [x for x in found if x in states]

    def _compile(self, branch: Branch, view: _View, depth: int) -> None:
        strides = dict(view.strides)
        for outcome in branch.kept:  # Where both axes are there, this takes the diagonal.
            x = self._plan.current[outcome]
            strides[x] = strides.get(x, 0) + strides.pop(outcome)
        view = _View(view.place, strides, view.sliced_by.union(strides.keys() & self.sliced))
        for action in branch.actions:
            row = self._instruction(view, self._within, self._rewards[action], None)
            row |= {"action": action, "target": 0, "period": 1, "end": len(self._instructions)}
        for outcome, table, rest in branch.contractions:
            self._contract(view, outcome, table, rest, depth)
        for fork in branch.forks:
            self._compile(fork, view, depth)

    def _contract(
        self, view: _View, outcome: Variable, table: Diagram, rest: Branch, depth: int
    ) -> None:
        axes = {*view.strides, *table.support} - {outcome}
        sliced_by = view.sliced_by.union(axes.intersection(self.sliced))
        fixed = max((self.sliced.index(x) + 1 for x in sliced_by), default=0)
        period, layout = _size(self.sliced[fixed:]), self._layout(axes)
        if period > 1:
            place = 2 * len(self._lasting) + 1
            self._lasting.append(_size(layout))
        else:
            place = 2 * depth
            self._passing[depth] = max(self._passing.get(depth, 0), _size(layout))
        row = self._instruction(view, layout, table, outcome)
        self._compile(rest, _View(place, _strides(layout), sliced_by), depth + 1)
        row |= {"action": NONE, "target": place, "period": period, "end": len(self._instructions)}

    def _layout(self, axes: Collection[Variable]) -> list[Variable]:
        """The last axes make the runs, and should stay as they are from one array to the next. At
        first those are the outcomes that go last; later, the state variables that came first."""
        rank = self._outcome_rank
        outcomes = sorted((y for y in axes if y in rank), key=rank.__getitem__)
        states = [x for x in self._within if x in axes]
        is_late = _size(states) >= min(_GOOD_RUN, _size(outcomes[1:]))
        return outcomes + states if is_late else states + outcomes

    def _instruction(
        self, source: _View, layout: list[Variable], table: Diagram, outcome: Variable | None
    ) -> dict[str, int]:
        read, own = set(table.support), _strides(layout)
        adjacent = _trailing(layout, lambda x: source.strides.get(x) == own[x])
        even = _trailing(adjacent, lambda x: x not in read)
        if outcome and _size(even) >= min(_GOOD_RUN // 2, _size(layout)):
            kind, run = kernels.EVEN, even
        else:
            is_near = _size(adjacent) >= min(_LEAST_RUN, _size(layout))
            kind, run = (kernels.VARYING, adjacent) if is_near else (kernels.SCATTERED, layout)
            run = _trailing(run, lambda x: own[x] < _GOOD_RUN or own[x] * x.size <= _LONG_RUN)
        outer = layout[: len(layout) - len(run)]
        axes = [x for x in (*self.sliced, *outer) if x in read] + [outcome] * bool(outcome)
        axes += [] if kind == kernels.EVEN else run
        weights = _strides(axes)  # type: ignore[arg-type]
        scattered = run if kind == kernels.SCATTERED else []
        row = {
            "kind": kind,
            "source": source.place,
            "terms": outcome.size if outcome else 1,
            "term_stride": source.strides.get(outcome, 0) if outcome else 0,
            "runs": _size(outer),
            "length": _size(run),
            "weights": self._weight_table(table, tuple(axes)),
            "source_by_slice": self._offsets_along(self.sliced, source.strides),
            "source_by_run": self._offsets_along(outer, source.strides),
            "source_by_entry": self._offsets_along(scattered, source.strides),
            "weights_by_slice": self._offsets_along(self.sliced, weights),
            "weights_by_run": self._offsets_along(outer, weights),
        }
        self._instructions.append(row)
        return row

    def _offsets_along(self, axes: Sequence[Variable], strides: Strides) -> int:
        return self._offset_table(tuple((x.size, strides.get(x, 0)) for x in axes))

    def _new_offset_table(self, axes: tuple[tuple[int, int], ...]) -> int:
        table = np.empty(math.prod(size for size, _ in axes), np.int64)
        kernels.list_offsets(np.array(axes, np.int64).reshape(-1, 2), table)
        return self._offsets.add(table)

    def _new_weight_table(self, table: Diagram, axes: tuple[Variable, ...]) -> int:
        read = set(table.support)
        values = table.to_numpy([x for x in axes if x in read])
        shape = [x.size if x in read else 1 for x in axes]
        return self._weights.add(np.broadcast_to(values.reshape(shape), [x.size for x in axes]))


class _Pool:
    """Arrays, end to end."""

    def __init__(self, dtype: Any) -> None:
        self._dtype, self._length = dtype, 0
        self._parts: list[tuple[int, NDArray[Any]]] = []

    def add(self, array: NDArray[Any]) -> int:
        start, self._length = self._length, self._length + whole_lines(array.size)
        self._parts.append((start, array))
        return start

    def joined(self) -> NDArray[Any]:
        whole = aligned(self._length).view(self._dtype)
        for start, array in self._parts:
            whole[start : start + array.size].reshape(array.shape)[...] = array
        return whole


def aligned(length: int) -> NDArray[np.float64]:
    """An empty array that starts on a cache line. A vector load across two costs double."""
    reserve(8 * length)
    room = np.empty(length + _LINE)
    return room[-room.__array_interface__["data"][0] // 8 % _LINE :][:length]


def whole_lines(length: Any) -> Any:
    return (length + _LINE - 1) // _LINE * _LINE


def _slice_axes(arrivals: list[Variable], peak: int) -> list[Variable]:
    """The first to arrive, so that few arrays are made before the slice applies."""
    count = 0
    while (
        peak > _CACHED_ENTRIES * _size(arrivals[:count])
        and _size(arrivals[count + 1 :]) >= _GOOD_RUN * _LEAST_RUN
    ):
        count += 1
    return arrivals[:count]


def _trailing(axes: list[Variable], holds: Callable[[Variable], bool]) -> list[Variable]:
    first = len(axes)
    while first and holds(axes[first - 1]):
        first -= 1
    return axes[first:]


def _size(axes: Iterable[Variable]) -> int:
    return math.prod([x.size for x in axes])


def _strides(layout: Sequence[Variable]) -> dict[Variable, int]:
    strides, stride = {}, 1
    for x in reversed(layout):
        strides[x], stride = stride, stride * x.size
    return strides
