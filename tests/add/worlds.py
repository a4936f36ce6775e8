"""Small managers, and diagrams on them beside the arrays that they should equal."""

import numpy as np
import pytest
from hypothesis import strategies as st

from ddplan.add import Manager
from ddplan.add.backends import BACKENDS

on_both_backends = pytest.mark.parametrize("backend", BACKENDS)
SIZES = {"a": 2, "b": 3, "c": 5, "d": 1, "e": 3, "f": 6}
NAMES = list(SIZES)
SHAPE = tuple(SIZES.values())
PLAIN = [0.0, 0.0, 1.0, 1.0, -1.0, 2.0, 0.5, 3.0, -0.25]
"""Exact in binary, so that the laws of algebra hold exactly."""
AWKWARD = [*PLAIN, 0.1, 1e12, -1e-12, np.inf, -np.inf, np.nan, -0.0]


def values_of(name):
    return [f"{name}{i}" for i in range(SIZES[name])]


def new_manager(backend, order=NAMES):
    manager = Manager(backend)
    for name in order:
        manager.variable(name, values_of(name))
    return manager


orders = st.permutations(NAMES)
subsets = st.lists(st.sampled_from(NAMES), unique=True)


@st.composite
def arrays(draw, values=PLAIN):
    """Of the full shape, but constant along some axes, and with few distinct values."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    palette = draw(st.lists(st.sampled_from(values), min_size=1, max_size=5))
    shape = [size if rng.random() < 0.6 else 1 for size in SHAPE]
    return np.broadcast_to(rng.choice(palette, shape), SHAPE).copy()


def diagram(manager, array):
    return manager.from_numpy(array, NAMES)


def axes(names):
    return tuple(NAMES.index(name) for name in names)


def times(x, y):
    return np.where((x == 0) | (y == 0), 0.0, x * y)


def assert_is(f, array):
    """Has these values, and is the one diagram that has them."""
    np.testing.assert_allclose(f.to_numpy(NAMES), np.broadcast_to(array, SHAPE), rtol=1e-11)
    assert f is diagram(f.manager, f.to_numpy(NAMES))
