"""Defined behaviour at the edges of the library, and its messages."""

import math

import numpy as np
import pytest

from ddplan import add
from tests.add.worlds import new_manager, on_both_backends

pytestmark = on_both_backends


def test_there_is_one_zero_and_one_nan(backend):
    manager = add.Manager(backend)
    assert manager.constant(-0.0) is manager.constant(0.0)
    assert float(1 / manager.constant(-0.0)) == math.inf
    assert manager.constant(math.inf) - math.inf is manager.constant(-math.nan)
    assert float(manager.constant(0) * math.inf) == float(manager.constant(0) * math.nan) == 0


def test_rounding_noise_does_not_split_leaves_and_integers_stay_exact(backend):
    manager = add.Manager(backend)
    assert manager.constant(0.1) + 0.2 is manager.constant(0.3)
    assert float(manager.constant(2.9999999999999996)) == 3
    assert manager.constant(1 + 4 * add.RESOLUTION) is not manager.constant(1)


def test_node_counts_are_of_bits(backend):
    manager = add.Manager(backend)
    count = add.total(manager.variable(f"x{i}").indicator() for i in range(10))
    assert (count.node_count, count.leaf_count) == (66, 11)


def test_a_condition_on_raw_bits_ignores_spare_codes(backend):
    manager = add.Manager(backend)
    x = manager.variable("x", ["p", "q", "r"])
    odd = manager.indicator(manager.bdd.add_expr("TRUE") & manager.bdd.var("x#1"))
    assert odd is x.indicator("q")
    assert x.isin(["q", "r"]) == ~x.eq("p") == x.eq("q") | x.eq("r")


def test_dot_keeps_names_as_text(backend):
    x = add.Manager(backend).variable('a"];b[c\\', ["<i>&lt;\n", "\\N"])
    text = x.select([1, 2.5]).to_dot()
    assert r'[label="a\"];b[c\\"]' in text and r'[label="<i>&amp;lt;\n"]' in text
    assert r'[label="\\N"]' in text and 'label="2.5"' in text


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        (lambda m, f: m["bb"], ValueError, "did you mean 'b'"),
        (lambda m, f: m["b"].eq("b7"), ValueError, "'b' has no value 'b7'"),
        (lambda m, f: m.variable("b"), ValueError, "declared twice"),
        (lambda m, f: m.variable("z", "xx"), ValueError, "value 'x' twice"),
        (lambda m, f: m.variable("z", []), ValueError, "needs between 1 and"),
        (lambda m, f: f.evaluate({"a": "a0"}), ValueError, "no value for 'b'"),
        (lambda m, f: f.dot(1, ["a"]), ValueError, "also depends on 'b'"),
        (lambda m, f: f.dot(1, ["e", "f"]), ValueError, "also depends on 'b'"),
        (lambda m, f: f.to_numpy(["a"]), ValueError, "also depends on 'b'"),
        (lambda m, f: f.rename({"b": "c"}), ValueError, "'b' has 3 values but 'c' has 5"),
        (lambda m, f: m.from_numpy(np.ones(4), ["b"]), ValueError, r"shape \(3,\), not \(4,\)"),
        (lambda m, f: (f - 2).sample("b"), ValueError, "non-negative"),
        (lambda m, f: f + add.Manager().constant(1), ValueError, "another manager"),
        (lambda m, f: add.where(f == 2, f, 0), TypeError, r"write `x.eq\(...\)`"),
        (lambda m, f: float(f), ValueError, "not constant"),
        (lambda m, f: bool(f), TypeError, "no truth value"),
    ],
)
def test_a_mistake_is_named(backend, mistake, error, message):
    manager = new_manager(backend)
    with pytest.raises(error, match=message):
        mistake(manager, manager["b"].select([1, 2, 3]))
