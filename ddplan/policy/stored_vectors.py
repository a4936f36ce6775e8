"""A POMDP policy's vectors in its file: as diagrams, or as arrays where those would be costly."""

import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram
from ddplan.model import Model
from ddplan.model.arrays.beliefs.export import Listed, Numbering, as_diagram
from ddplan.model.arrays.states import count_states
from ddplan.policy.stored_diagrams import require

_NEW_NODES = 1 << 22
"""Vectors become diagrams, which are often far smaller, until those have taken this many."""


class VectorWriter:
    """Its operands give the numbers under which the file has a diagram and an array."""

    def __init__(
        self, model: Model, diagram: Callable[[Diagram], int], array: Callable[[NDArray[Any]], int]
    ) -> None:
        self._model, self._diagram, self._array = model, diagram, array
        self._most_nodes = model.manager.store.tables.used + _NEW_NODES
        self._members: dict[int, int] = {}
        self.listed: dict[str, Any] | None = None
        """What the header says of the states that the arrays are over."""

    def __call__(self, f: Diagram | Listed) -> int | dict[str, Any]:
        nodes = self._model.manager.store.tables.used
        if not isinstance(f, Listed) or nodes + 2 * len(f.values) <= self._most_nodes:
            return self._diagram(as_diagram(f))
        reachable = f.numbering.reachable
        self.listed = self.listed or {
            "variables": [self._model.states.index(x) for x in f.numbering.variables],
            "reachable": None if reachable is None else self._diagram(reachable),
        }
        if f.members is not None and id(f.members) not in self._members:
            self._members[id(f.members)] = self._array(f.members)
        members = self._members.get(id(f.members))
        return {"values": self._array(f.values), "members": members, "rest": f.rest}


class VectorReader:
    """Kernels trust their input, so every number is checked here."""

    def __init__(
        self, model: Model, listed: Any, diagrams: Sequence[Diagram], archive: Any
    ) -> None:
        self._model, self._listed, self._diagrams, self._archive = model, listed, diagrams, archive
        self._members: dict[int | None, NDArray[np.int64] | None] = {None: None}

    def __call__(self, described: Any) -> Diagram | Listed:
        if not isinstance(described, dict):
            return self._diagrams[described]
        count, number = self._numbering.count, described["members"]
        if number not in self._members:
            states = self._members[number] = self._archive[f"array{int(number)}"]
            require(states.ndim == 1 and states.dtype == "<i8")
            require((np.diff(states) > 0).all() and 0 <= states.min() <= states.max() < count)
        members, rest = self._members[number], float(described["rest"])
        values = self._archive[f"array{int(described['values'])}"]
        require(values.shape == (count if members is None else len(members),))
        require(values.dtype == "<f8" and np.isfinite(values).all() and math.isfinite(rest))
        return Listed(self._numbering, members, values, rest)

    @functools.cached_property
    def _numbering(self) -> Numbering:
        model, number = self._model, self._listed["reachable"]
        kept = tuple(dict.fromkeys(model.states[place] for place in self._listed["variables"]))
        among = None if number is None else self._diagrams[number]
        require(among is None or (among.leaves.tolist() == [0, 1] and {*among.support} <= {*kept}))
        count = count_states(dataclasses.replace(model, states=kept), among)
        require(count <= 2**31)
        return Numbering(model.manager, kept, among, count)
