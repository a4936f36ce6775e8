"""Every operation against numpy."""

import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddplan import add
from tests.add.worlds import (
    AWKWARD,
    NAMES,
    SHAPE,
    SIZES,
    arrays,
    assert_is,
    axes,
    diagram,
    new_manager,
    on_both_backends,
    orders,
    subsets,
    times,
    values_of,
)

pytestmark = [on_both_backends, pytest.mark.filterwarnings("ignore:.* encountered in")]

ARITHMETIC = [
    (operator.add, np.add),
    (operator.sub, np.subtract),
    (operator.mul, times),
    (operator.truediv, np.divide),
    (operator.pow, np.power),
    (add.maximum, np.maximum),
    (add.minimum, np.minimum),
]
COMPARISONS = [
    *((test, test) for test in (operator.lt, operator.le, operator.gt, operator.ge)),
    (add.Diagram.eq, operator.eq),
    (add.Diagram.ne, operator.ne),
]


@given(orders, arrays(AWKWARD), arrays(AWKWARD), st.sampled_from(AWKWARD))
def test_arithmetic_is_numpys_with_one_absorbing_zero(backend, order, x, y, number):
    manager = new_manager(backend, order)
    f, g, x, y = diagram(manager, x), diagram(manager, y), x + 0.0, y + 0.0
    for ours, theirs in ARITHMETIC:
        assert_is(ours(f, g), theirs(x, y))
        assert_is(ours(f, number), theirs(x, number + 0.0))
        assert_is(ours(np.float64(number), g), theirs(number + 0.0, y))
    assert_is(-f, -x)
    assert_is(abs(f), abs(x))
    assert_is(f.map(np.tanh), np.tanh(x))
    assert_is(round(f / 3, 2), np.round(x / 3, 2))


@settings(max_examples=25)
@given(orders, arrays(AWKWARD), arrays(AWKWARD), arrays(AWKWARD))
def test_comparisons_are_dd_functions_that_where_takes(backend, order, x, y, z):
    manager = new_manager(backend, order)
    f, g, h = (diagram(manager, array) for array in (x, y, z))
    for ours, theirs in COMPARISONS:
        condition = ours(f, g)
        assert type(condition).__module__ == f"dd.{backend}"
        assert_is(add.where(condition, h, f), np.where(theirs(x, y), z, x))
    assert_is(add.where((f > 0) & ~(g > 0), 1, 2), np.where((x > 0) & ~(y > 0), 1, 2))
    assert_is(add.where(f, g, h), np.where(x, y, z))


@given(orders, arrays(AWKWARD), subsets)
def test_extremes_over_variables(backend, order, x, over):
    f = diagram(new_manager(backend, order), x)
    assert_is(f.max(over), x.max(axes(over), keepdims=True))
    assert_is(f.min(over), x.min(axes(over), keepdims=True))
    np.testing.assert_equal([f.min(), f.max()], [x.min() + 0.0, x.max() + 0.0])
    np.testing.assert_equal(f.evaluate(f.argmax()), x.max() + 0.0)


@given(orders, *[arrays([0.0, 1.0, -2.0, 0.25, 7.0, np.inf, -np.inf, np.nan])] * 2, subsets)
def test_sums_count_each_value_once(backend, order, x, y, over):
    manager = new_manager(backend, order)
    f, g = diagram(manager, x), diagram(manager, y)
    assert_is(f.sum(over), x.sum(axes(over), keepdims=True))
    assert_is(f.multiply_sum(g, over), times(x, y).sum(axes(over), keepdims=True))
    np.testing.assert_allclose(f.dot(g, NAMES), times(x, y).sum())


@given(orders, arrays(AWKWARD), subsets, st.randoms(use_true_random=False))
def test_restrict_and_evaluate_index_the_array(backend, order, x, fixed, random):
    f = diagram(new_manager(backend, order), x)
    codes = np.array([[random.randrange(size) for size in SHAPE] for _ in range(5)]).T
    columns = {n: np.array(values_of(n))[row] for n, row in zip(NAMES, codes, strict=True)}
    np.testing.assert_equal(f.evaluate_many(columns), x[tuple(codes)] + 0.0)
    for name in fixed:
        x = x.take([codes[NAMES.index(name), 0]], NAMES.index(name))
    assert_is(f.restrict({name: columns[name][0] for name in fixed}), x)


@given(orders, arrays(AWKWARD))
def test_rename_swaps_and_merges_variables(backend, order, x):
    f = diagram(new_manager(backend, order), x)
    assert_is(f.rename({"b": "e", "e": "b"}), x.swapaxes(*axes("be")))
    assert_is(f.rename({"b": "e"}), np.einsum("aecdef->acdef", x)[:, None])


@given(orders, arrays(), arrays([0.0, 1.0, 3.0, 1e-20]))
def test_a_draw_is_the_expectation_under_its_table(backend, order, x, weights):
    manager = new_manager(backend, order)
    x, weights = abs(x[:, :, :, :, :1]), weights + (weights.sum(4, keepdims=True) == 0)
    chances = weights / weights.sum(4, keepdims=True)
    draw = {manager["b"]: (diagram(manager, chances), manager["e"])}
    expected = (chances * x.swapaxes(1, 4)).sum(4, keepdims=True)
    f = diagram(manager, np.broadcast_to(x, SHAPE))
    assert_is(add.Substitution(manager, draw=draw)(f), expected)


@given(orders, st.lists(arrays(AWKWARD), min_size=1, max_size=4))
def test_argmax_gives_the_first_greatest_option(backend, order, options):
    manager = new_manager(backend, order)
    assert_is(add.argmax([diagram(manager, x) for x in options]), np.argmax(options, axis=0))


@given(orders, orders, arrays(AWKWARD))
def test_arrays_go_in_and_out_along_any_axes(backend, order, along, x):
    f = new_manager(backend, order).from_numpy(x.transpose(axes(along)), along)
    assert_is(f, x)
    np.testing.assert_equal(f.to_numpy(along), x.transpose(axes(along)) + 0.0)
    np.testing.assert_equal(f.leaves, np.unique(x + 0.0))
    assert f.leaf_count == len(np.unique(x))
    varies = [n for n in order if not np.array_equal(x, np.roll(x, 1, axes(n)), equal_nan=True)]
    assert [variable.name for variable in f.support] == varies


@settings(max_examples=15)
@given(orders, arrays([0.0, 1.0, 5.0]).filter(np.any))
def test_samples_follow_the_weights(backend, order, x):
    f, count = diagram(new_manager(backend, order), x), 20_000
    drawn = f.sample(NAMES, count, seed=1)
    assert f.evaluate_many(drawn).min() > 0
    np.testing.assert_equal(drawn, f.sample(NAMES, count, seed=1))
    for name in SIZES:
        expected = x.sum(axes(set(NAMES) - {name})) / x.sum()
        seen = [np.mean(drawn[name] == value) for value in values_of(name)]
        np.testing.assert_allclose(seen, expected, atol=5 * 0.5 / count**0.5)


@given(orders, arrays(), st.randoms(use_true_random=False))
def test_the_exported_graph_evaluates_like_the_diagram(backend, order, x, random):
    graph = diagram(new_manager(backend, order), x).to_networkx()
    codes = {name: random.randrange(size) for name, size in SIZES.items()}
    node = graph.graph["root"]
    while name := graph.nodes[node].get("variable"):
        [node] = [t for t, e in graph[node].items() if f"{name}{codes[name]}" in e["values"]]
    assert graph.nodes[node]["value"] == x[tuple(codes.values())]


@given(orders, arrays(), arrays(), arrays(), subsets)
def test_the_laws_of_algebra_give_the_same_object(backend, order, x, y, z, over):
    manager = new_manager(backend, order)
    f, g, h = (diagram(manager, array) for array in (x, y, z))
    assert f + g is g + f and f * g is g * f and f.maximum(g) is g.maximum(f)
    assert (f + g) + h is f + (g + h) is add.total([f, g, h])
    assert (f * g) * h is f * (g * h) is add.product([f, g, h])
    assert f * (g + h) is f * g + f * h
    assert f + 0 is f * 1 is f + g - g is f
    assert f.maximum(g) + f.minimum(g) is f + g
    assert (f + g).sum(over) is f.sum(over) + g.sum(over)
    assert f.multiply_sum(g, over) is (f * g).sum(over)
    assert f.max(over) is -(-f).min(over)
    assert (f == g) == np.array_equal(x, y)


@given(arrays(), arrays(), orders)
def test_a_constrained_diagram_keeps_its_values_where_they_matter_and_has_no_others(
    backend, x, weights, order
):
    manager, matters = new_manager(backend, order), weights != 0
    constrained = diagram(manager, x).constrain(diagram(manager, weights))
    np.testing.assert_array_equal(constrained.to_numpy(NAMES)[matters], x[matters])
    assert set(constrained.leaves) == set(x[matters] if matters.any() else x.ravel())


@given(arrays(), st.sampled_from([0, 0.3, 1, 9]), st.booleans())
def test_merging_moves_values_one_way_and_makes_no_new_ones(backend, x, tolerance, upwards):
    merged = diagram(new_manager(backend), x).merged(tolerance, upwards)
    moves = (merged.to_numpy(NAMES) - x) * (1 if upwards else -1)
    assert moves.min() >= 0 and set(merged.leaves) <= set(x.ravel())
    assert tolerance or not moves.any()


def test_merging_drops_the_variables_that_matter_least(backend):
    manager = new_manager(backend)
    f = manager["a"].select([0, 0.1]) + manager["b"].select([0, 5, 10])
    assert f.merged(0.2) is manager["b"].select([0, 5, 10])
    assert f.merged(0.2, upwards=True) is manager["b"].select([0.1, 5.1, 10.1])


def test_an_operation_stops_at_its_budget_and_harms_nothing(backend):
    manager = new_manager(backend)
    x, y = np.random.default_rng(0).random((2, *SHAPE))
    f, g = diagram(manager, x), diagram(manager, y)
    with pytest.raises(add.OverBudgetError), manager.budget(200):
        f + g
    assert_is(f + g, x + y)
