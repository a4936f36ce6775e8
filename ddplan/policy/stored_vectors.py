"""A POMDP policy's vectors in its file: as diagrams, or as arrays where those would be costly."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram
from ddplan.model import Model
from ddplan.model.arrays.beliefs.export import Listed, Numbering, as_diagram, runs
from ddplan.model.arrays.states import count_states
from ddplan.policy.pomdp import PomdpPolicy
from ddplan.policy.stored_diagrams import require

_SAMPLE = 32
_VALUES_FOR_A_NODE = 4
"""Listed vectors become diagrams if a sample of them has this many values for each node."""
Vectors = Sequence[tuple[int, Diagram | Listed]]


class VectorWriter:
    """Its operands give the numbers under which the file has a diagram and an array."""

    def __init__(
        self,
        policy: PomdpPolicy,
        diagram: Callable[[Diagram], int],
        array: Callable[[NDArray[Any]], int],
    ) -> None:
        self._model, self._diagram, self._array = policy.model, diagram, array
        self._members: dict[int, int] = {}
        self._converts = _shrink_as_diagrams(policy)
        self.listed: dict[str, Any] | None = None
        """What the header says of the states that the arrays are over."""

    def __call__(self, f: Diagram | Listed) -> int | dict[str, Any]:
        if self._converts or not isinstance(f, Listed):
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

    def stage(self, vectors: Vectors) -> list[Any]:
        """A run of arrays is written as one, with a row and an action for each."""
        described: list[Any] = []
        functions: list[Any] = [f for _, f in vectors]
        for run in runs(functions):
            if self._converts or len(run) == 1:
                described += [[vectors[at][0], self(functions[at])] for at in run]
            else:
                stacked = np.array([functions[at].values for at in run])
                together = functions[run.start]._replace(values=stacked)
                described.append([[vectors[at][0] for at in run], self(together)])
        return described


def _shrink_as_diagrams(policy: PomdpPolicy) -> bool:
    functions = [f for vectors in policy.searched.values() for _, f in vectors]
    functions += [it.history[-1][0] for it in policy.blind.values()]
    sample = [f for f in functions[:: len(functions) // _SAMPLE + 1] if isinstance(f, Listed)]
    room = sum(len(f.values) for f in sample) // _VALUES_FOR_A_NODE
    sizes = itertools.accumulate(as_diagram(f).node_count for f in sample)
    return all(size <= room for size in sizes)


class VectorReader:
    """Kernels trust their input, so every number is checked here."""

    def __init__(
        self, model: Model, listed: Any, diagrams: Sequence[Diagram], archive: Any
    ) -> None:
        self._model, self._listed, self._diagrams, self._archive = model, listed, diagrams, archive
        self._members: dict[int | None, NDArray[np.int64] | None] = {None: None}

    def __call__(self, described: Any) -> Diagram | Listed:
        return self._arrays(described) if isinstance(described, dict) else self._diagrams[described]

    def stage(self, described: Any) -> Vectors:
        vectors, action = list[tuple[int, Any]](), range(len(self._model.actions)).index
        for actions, values in described:
            if isinstance(actions, list):
                numbering, members, rows, rest = self._arrays(values, len(actions))
                each = (Listed(numbering, members, row, rest) for row in rows)
                vectors += zip(map(action, actions), each, strict=True)
            else:
                vectors.append((action(actions), self(values)))
        return vectors

    def _arrays(self, described: Any, *rows: int) -> Listed:
        count, number = self._numbering.count, described["members"]
        if number not in self._members:
            states = self._members[number] = self._archive[f"array{int(number)}"]
            require(states.ndim == 1 and states.dtype == "<i8")
            require((np.diff(states) > 0).all() and 0 <= states.min() <= states.max() < count)
        members, rest = self._members[number], float(described["rest"])
        values = self._archive[f"array{int(described['values'])}"]
        require(values.shape == (*rows, count if members is None else len(members)))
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
