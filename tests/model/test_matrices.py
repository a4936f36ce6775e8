import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import ddplan
from tests.oracle import assert_encloses

EVEN = np.full((2, 2), 0.5)


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.sampled_from([np.array, sparse.csr_array, sparse.coo_matrix]))
def test_an_mdp_has_the_value_of_plain_value_iteration(seed, form):
    random = np.random.default_rng(seed)
    actions, states = random.integers(1, 5, 2)
    steps = random.random((actions, states, states)).round() + np.eye(states)
    steps /= steps.sum(-1, keepdims=True)
    paid, start = random.normal(size=steps.shape), random.dirichlet(np.ones(states))
    values = np.zeros(states)
    for _ in range(100):
        values = (steps * (paid + 0.7 * values)).sum(-1).max(0)
    rewards = [*map(form, paid)] if seed % 2 else (steps * paid).sum(-1)
    model = ddplan.from_arrays([*map(form, steps)], rewards, start=start, discount=0.7)
    assert_encloses(ddplan.solve(model, precision=1e-7), start @ values)


@pytest.mark.parametrize(("objective", "sign"), [("reward", 1), ("cost", -1)])
def test_tiger_from_nested_lists(objective, sign):
    model = ddplan.from_arrays(
        [np.eye(2), EVEN, EVEN],
        sign * np.array([[-1, -1], [-100, 10], [10, -100]]),
        [[[0.85, 0.15], [0.15, 0.85]], EVEN, EVEN],
        discount=0.95,
        objective=objective,
        actions=["listen", "left", "right"],
        observations=["hiss", "growl"],
    )
    result = ddplan.solve(model)
    assert_encloses(result, sign * 19.37136837)
    assert result.policy.action(result.policy.start().update("listen", "hiss")) == "listen"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ([EVEN] * 3, np.zeros((2, 3))),
            "rewards must have one entry for each of 3 actions, not 2",
        ),
        (([EVEN], [[1, 2, 3]]), r"rewards has the shape \(3,\), not \(2,\)"),
        ((EVEN, [[0, 1]] * 2), r"transitions has the shape \(2,\), not \(2, 2\)"),
        (([EVEN], [1]), "rewards must have an array for each action"),
        (([], []), "transitions must have an array"),
        (([[[1, 0], [1]]], [[0, 0]]), "transitions: .*inhomogeneous"),
        (([EVEN * 0.9], [[0, 0]]), "in action '0'.* sums to 0.9"),
    ],
)
def test_arrays_that_do_not_fit_are_named(arguments, message):
    with pytest.raises(ddplan.ModelError, match=message):
        ddplan.from_arrays(*arguments)
