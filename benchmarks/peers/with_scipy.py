"""Value iteration in numpy and scipy, in the three ways that their users would write it."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

import ddplan
from benchmarks.peers.tables import Table, changes, check_supported, split_rewards, start_chances
from benchmarks.running import PRECISION
from ddplan.model import Model

_MAX_ENTRIES = 1 << 29
"""Of a transition matrix: any more would not fit in the memory that a peer has."""
_MAX_GRID = 1 << 26
"""Of an array with an entry for every state, reachable or not."""
_CHUNK = 1 << 15
"""States expanded at once: few enough to stay in the processor's cache."""


@contextlib.contextmanager
def engines(path: Path) -> Iterator[dict[str, Callable[[], float]]]:
    """Each loads the model and returns its value, or raises MemoryError if it is too large."""
    model = ddplan.load(path)
    check_supported(model)
    changes(model)  # This and the load bring in the reader's kernels, which no one is timed for.
    methods = {"sparse": sparse, "dense": dense, "einsum": einsum}
    yield {name: lambda run=run: run(ddplan.load(path)) for name, run in methods.items()}


def sparse(model: Model) -> float:
    """One CSR matrix over the reachable states, with a row for each action and state."""
    codes, start = _start(model)
    states, matrix = _explore(model, codes)
    rewards = _rewards(model, _digits(model, states))
    start = np.pad(start, (0, len(states) - len(start)))
    return _iterate(model, lambda values: matrix @ values, rewards, start)


def dense(model: Model) -> float:
    """One dense matrix over all states, whose rows are Kronecker products."""
    count = model.state_count
    _require(len(model.actions) * count**2 <= _MAX_ENTRIES)
    digits = _digits(model, np.arange(count))
    matrix = np.empty((len(model.actions), count, count))
    for block, tables in zip(matrix, changes(model), strict=True):
        factors = [np.eye(x.size)[own] for x, own in zip(model.states, digits, strict=True)]
        for table in tables:
            factors[table.variable] = table.chances(model)[tuple(digits[i] for i in table.parents)]
        rows = np.ones((count, 1))
        for factor in reversed(factors):
            rows = (factor[..., None] * rows[:, None]).reshape(count, -1)
        block[:] = rows
    stacked = matrix.reshape(-1, count)
    return _iterate(model, stacked.dot, _rewards(model, digits), _start_grid(model))


def einsum(model: Model) -> float:
    """No matrix: the values have an axis for each variable, and meet the tables one by one."""
    _require(model.state_count <= _MAX_GRID)
    shape = tuple(x.size for x in model.states)
    contractions = [_contraction(model, tables, shape) for tables in changes(model)]
    expected = np.empty((len(contractions), *shape))

    def expect(values: np.ndarray) -> np.ndarray:
        for action, contract in enumerate(contractions):
            expected[action] = contract(values.reshape(shape))
        return expected

    rewards = _rewards(model, _digits(model, np.arange(model.state_count)))
    return _iterate(model, expect, rewards, _start_grid(model))


def _iterate(model: Model, expect: Callable, rewards: np.ndarray, start: np.ndarray) -> float:
    """To the horizon, or until the span of a sweep's change bounds the value to the precision."""
    discount, values = model.discount, np.zeros(rewards.shape[1])

    def sweep(values: np.ndarray) -> np.ndarray:
        worth = expect(discount * values).reshape(rewards.shape)
        worth += rewards
        return worth.max(axis=0)

    if model.horizon is not None:
        for _ in range(model.horizon):
            values = sweep(values)
        return model.sign * float(start @ values)
    while True:
        values, before = sweep(values), values
        rest = (values - before) * (discount / (1 - discount))
        low, high = rest.min(), rest.max()
        if high - low <= PRECISION:
            return model.sign * float(start @ values + (low + high) / 2)


def _explore(model: Model, start: np.ndarray) -> tuple[np.ndarray, csr_array]:
    """Breadth first. States are numbered as they are found, so the start's come first."""
    actions, strides = changes(model), _strides(model)
    matrices = {
        table: csr_array(table.chances(model).reshape(-1, model.states[table.variable].size))
        for table in set().union(*actions)
    }
    blocks = [[] for _ in actions]
    levels, known, entries = [start], start, 0
    while len(frontier := levels[-1]):
        found = []
        for first in range(0, len(frontier), _CHUNK):
            states = frontier[first : first + _CHUNK]
            digits = _digits(model, states)
            moves = {t: _Move(model, t, m, digits, strides) for t, m in matrices.items()}
            for block, tables in zip(blocks, actions, strict=True):
                block.append(_successors(states, [moves[t] for t in tables], entries))
                entries += len(block[-1][1])
            if len(known) < model.state_count:
                found.append(_distinct([block[-1][1] for block in blocks]))
        new = _distinct([frontier, *found])
        new = new[known.take(known.searchsorted(new), mode="clip") != new]
        levels.append(new)
        known = np.sort(np.concatenate([known, new]), kind="stable")

    states = np.concatenate(levels)
    number = _numbering(model, states)
    counts, targets, chances = zip(*(part for block in blocks for part in block), strict=True)
    pointers = np.concatenate([[0], *counts]).cumsum(dtype=np.int32)
    columns = np.concatenate([number(codes) for codes in targets])
    shape = len(actions) * len(states), len(states)
    return states, csr_array((np.concatenate(chances), columns, pointers), shape=shape)


class _Move:
    """One table, looked up at some states. The actions that share the table share this."""

    def __init__(
        self, model: Model, table: Table, matrix: csr_array, digits: list, strides: list[int]
    ) -> None:
        self.matrix, self.stride = matrix, strides[table.variable]
        self.rows = np.zeros(len(digits[0]), np.int32)
        for parent in table.parents:
            self.rows *= model.states[parent].size
            self.rows += digits[parent]
        self.counts = np.diff(matrix.indptr)[self.rows]
        self.is_certain = self.counts.max() == 1
        outcomes = matrix.indices[matrix.indptr[:-1]][self.rows] if self.is_certain else 0
        self.shift = (outcomes - digits[table.variable].astype(np.int64)) * self.stride
        """Takes the old value out of a state's code and, where it is certain, puts the new in."""


def _successors(states: np.ndarray, moves: list[_Move], entries: int) -> tuple[np.ndarray, ...]:
    """How many each state has under one action; and their codes and chances, state by state."""
    targets, counts = states.copy(), np.ones(len(states), np.int64)
    for move in moves:
        targets += move.shift
    random = [move for move in moves if not move.is_certain]
    _require(
        entries + math.prod((move.counts for move in random), start=counts).sum() <= _MAX_ENTRIES
    )
    chances = np.ones(len(states))
    for move in sorted(random, key=lambda move: move.counts.sum()):
        picked = move.matrix[move.rows.repeat(counts)]
        copies = np.diff(picked.indptr)
        targets = targets.repeat(copies) + picked.indices * np.int64(move.stride)
        chances = chances.repeat(copies) * picked.data
        counts *= move.counts
    return counts, targets, chances


def _distinct(codes: list[np.ndarray]) -> np.ndarray:
    """Sorted. Several times as fast as `np.unique`, which hashes."""
    ordered = np.sort(np.concatenate(codes))
    return ordered[np.append(True, ordered[1:] != ordered[:-1])]


def _numbering(model: Model, states: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    if model.state_count <= _MAX_GRID:
        numbers = np.zeros(model.state_count, np.int32)
        numbers[states] = np.arange(len(states))
        return numbers.take
    order = states.argsort().astype(np.int32)
    ordered = states[order]
    return lambda codes: order[ordered.searchsorted(codes)]


def _contraction(model: Model, tables: list[Table], shape: tuple[int, ...]) -> Callable:
    """From values to their expectation under one action, by a path that is chosen once."""
    primed = {table.variable: len(shape) + table.variable for table in tables}
    after = [primed.get(i, i) for i in range(len(shape))]
    operands = []
    for table in tables:
        operands += [table.chances(model), [*table.parents, primed[table.variable]]]
    read = {i for table in tables for i in table.parents}
    before = [i for i in range(len(shape)) if i in read or i not in primed]
    arguments = after, *operands, before
    path, _ = np.einsum_path(np.empty(shape), *arguments, optimize=("greedy", _MAX_ENTRIES))
    kept = [size if i in before else 1 for i, size in enumerate(shape)]
    return lambda values: np.einsum(values, *arguments, optimize=path).reshape(kept)


def _rewards(model: Model, digits: list[np.ndarray]) -> np.ndarray:
    """By action and state. Terms that every action pays are summed once."""

    def paid(terms: list) -> np.ndarray:
        total = np.zeros(len(digits[0]))
        for f in terms:
            total += f.to_numpy()[tuple(digits[model.states.index(x)] for x in f.support)]
        return total

    common, own = split_rewards(model)
    return paid(common) + np.array([paid(terms) for terms in own])


def _start(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """The codes of the start states, ascending, and their chances."""
    codes, chances = np.zeros(1, np.int64), np.ones(1)
    for row, stride in zip(start_chances(model), _strides(model), strict=True):
        [values] = row.nonzero()
        codes, chances = np.add.outer(codes, values * stride), np.outer(chances, row[values])
    return codes.ravel(), chances.ravel()


def _start_grid(model: Model) -> np.ndarray:
    return functools.reduce(np.kron, start_chances(model))


def _strides(model: Model) -> list[int]:
    """A state's code is its position in the grid of all states, the last variable fastest."""
    _require(model.state_count < 2**63)
    return [math.prod(x.size for x in model.states[i + 1 :]) for i in range(len(model.states))]


def _digits(model: Model, codes: np.ndarray) -> list[np.ndarray]:
    digits = []
    for x in reversed(model.states):
        rest = codes // x.size
        digits.append((codes - rest * x.size).astype(np.min_scalar_type(x.size)))
        codes = rest
    return digits[::-1]


def _require(fits: bool) -> None:
    if not fits:
        raise MemoryError
