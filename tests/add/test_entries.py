import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddplan.add import ANY, Manager, TooManyEntriesError, total


def declared(rng):
    manager = Manager()
    sizes = rng.choice([1, 2, 3, 5, 6, 9], rng.integers(0, 5))
    variables = [manager.variable(f"x{i}", range(size)) for i, size in enumerate(sizes)]
    return manager, [variables[i] for i in rng.permutation(len(sizes))]


def cells(codes):
    return tuple(slice(None) if code == ANY else code for code in codes)


@settings(max_examples=200)
@given(st.integers(0, 10**6), st.sampled_from([0, 1, 5, 60]))
def test_entries_are_laid_down_in_order_like_numpy_assignments(seed, count):
    rng = np.random.default_rng(seed)
    manager, variables = declared(rng)
    shape = [x.size for x in variables]
    codes = rng.integers(0, shape, (count, len(shape))) if shape else np.zeros((count, 0), int)
    codes[rng.random(codes.shape) < rng.choice([0, 0.3])] = ANY
    values = rng.choice([0, 1, 2.5, np.nan], count)
    arrays = {i: rng.integers(0, 3, shape) for i in range(count) if rng.random() < 0.1}
    expected = np.full(shape, 7.0)
    for i, row in enumerate(codes):
        expected[cells(row)] = arrays[i][cells(row)] if i in arrays else values[i]
    cases = {i: manager.from_numpy(array, variables) for i, array in arrays.items()}
    made = manager.from_entries(variables, codes, values, cases, default=7)
    assert made is manager.from_numpy(expected, variables)


@given(st.integers(0, 10**6))
def test_listed_entries_cover_each_non_zero_value_once(seed):
    rng = np.random.default_rng(seed)
    manager, variables = declared(rng)
    read = [x for x in variables if rng.random() < 0.7]
    f = manager.from_numpy(rng.choice([0, 0, 1, -2.5], [x.size for x in read]), read)
    wildcards = rng.random() < 0.7
    cuts = [0, *sorted(set(rng.integers(1, 5, 3).tolist()) & set(range(len(variables)))), None]
    groups = [variables[start:stop] for start, stop in itertools.pairwise(cuts) if variables]
    codes, values = f.to_entries(groups, wildcards)
    summed = np.zeros([math.prod(x.size for x in group) for group in groups])
    for row, value in zip(codes, values, strict=True):
        summed[cells(row)] += value
    assert values.all() and np.array_equal(summed.ravel(), f.to_numpy(variables).ravel())
    for group, column in zip(groups, codes.T, strict=True):
        if not wildcards or not set(group) & set(read):
            assert ((column == ANY) == wildcards).all()


def test_thousands_of_alternating_patterns_keep_their_order():
    manager, rng = Manager(), np.random.default_rng(0)
    variables = [manager.variable(name, range(300)) for name in "xy"]
    codes = rng.integers(0, 300, (10_000, 2))
    codes[::2, 1] = ANY
    expected = np.zeros((300, 300))
    for value, row in enumerate(codes):
        expected[cells(row)] = value
    made = manager.from_entries(variables, codes, range(len(codes)))
    assert np.array_equal(made.to_numpy(variables), expected)


def test_bad_codes_and_endless_listings_are_refused():
    manager = Manager()
    coins = [manager.variable(f"coin{i}") for i in range(80)]
    with pytest.raises(ValueError, match="position of one of its variable's values"):
        manager.from_entries(coins[:1], [[2]], [1])
    with pytest.raises(TooManyEntriesError, match="more than 1,000 "):
        total(coin.indicator() for coin in coins).to_entries(coins, limit=1000)


def test_a_variable_with_many_values_is_selected_on_sparsely():
    x = Manager().variable("x", range(100_000))
    f = x.select({99_999: 3, 70_001: x.indicator(70_001) * 5}, default=1)
    assert f.dot(1, x) == 100_006 and f.argmax() == {"x": 70_001}


def test_a_diagram_is_copied_to_a_manager_that_has_its_variables_at_any_levels():
    source, twin, other = Manager(), Manager(), Manager()
    other.variable("first")
    for manager in (source, twin, other):
        manager.variable("x", "abc")
    f = source["x"].select([1, 0, 2.5])
    assert twin.copy_of(f) is twin["x"].select([1, 0, 2.5])
    assert other.copy_of(f) is other["x"].select([1, 0, 2.5])
    smaller = Manager()
    smaller.variable("x", "ab")
    with pytest.raises(ValueError, match="lay 'x' out differently"):
        smaller.copy_of(f)
