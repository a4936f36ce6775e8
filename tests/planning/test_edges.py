"""Degenerate and extreme models get a right answer or a clear refusal."""

import dataclasses
import itertools

import pytest

import ddplan
from tests.oracle import Dense, assert_encloses, random_problem

both_kinds = pytest.mark.parametrize("pomdp", [False, True])
SEEDS = range(4)


def begin(pomdp, **settings):
    builder = ddplan.ModelBuilder(**settings)
    if pomdp:
        builder.observe(builder.observation("nothing", ["quiet"]), "quiet")
    return builder


def truth(problem):
    dense = Dense(problem)
    return dense.pomdp_interval() if problem.observations else [dense.start @ dense.mdp_values]


@both_kinds
@pytest.mark.parametrize("variables", [0, 1, 3])
@pytest.mark.parametrize(
    ("discount", "horizon", "value"),
    [(0.5, None, 6), (0, None, 3), (0.9999, None, 30000), (1, 0, 0), (1, 10**6, 3e6), (0, 9, 3)],
)
def test_one_state_and_one_action(pomdp, variables, discount, horizon, value):
    builder = begin(pomdp, discount=discount, horizon=horizon)
    for i in range(variables):
        builder.state(f"x{i}", ["only"])
    builder.actions("wait")
    builder.reward(3)
    result = ddplan.solve(builder.build())
    assert result.stop_reason == "converged" and result.gap <= 1e-3
    assert_encloses(result, value, slack=1e-12)


@both_kinds
@pytest.mark.parametrize("seed", SEEDS)
def test_no_rewards_is_worth_exactly_nothing(pomdp, seed):
    result = ddplan.solve(random_problem(seed, pomdp, 0.9, None, scale=0).build())
    assert (result.lower, result.upper, result.stop_reason) == (0, 0, "converged")


@both_kinds
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("scale", [1e12, 1e-12])
def test_the_scale_of_rewards_does_not_matter_to_a_relative_precision(pomdp, seed, scale):
    problem = random_problem(seed, pomdp, 0.2, None, scale)
    result = ddplan.solve(problem.build(), relative_precision=1e-4)
    assert result.stop_reason == "converged" and result.gap <= 1e-4 * abs(result.lower)
    assert_encloses(result, *truth(problem))


@pytest.mark.parametrize(("pomdp", "horizon"), [(False, None), (False, 3), (True, 3)])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_precision_finer_than_rounding_stalls_with_true_bounds(pomdp, horizon, seed):
    problem = random_problem(seed, pomdp, 0.9, horizon, scale=1e12)
    result = ddplan.solve(problem.build())
    assert result.stop_reason == "stalled" and result.gap < 1e3
    assert_encloses(result, *truth(problem), slack=1e-14)


def test_a_rare_catastrophe_is_not_rounded_away():
    builder = ddplan.ModelBuilder(discount=1, horizon=2)
    safe = builder.state("safe", start=True)
    builder.actions("run")
    builder.transition(safe, {True: 1, False: 1e-18})
    builder.cost({True: 0, False: 1e18}, given=safe)
    assert_encloses(ddplan.solve(builder.build()), -1)


@pytest.mark.parametrize("seed", range(12))
def test_an_mdp_converges_at_discount_four_nines(seed):
    problem = random_problem(seed, False, 0.9999, None)
    result = ddplan.solve(problem.build(), precision=1e-2)
    assert result.stop_reason == "converged"
    assert_encloses(result, *truth(problem), slack=1e-11)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_pomdp_has_true_bounds_at_discount_four_nines(seed):
    problem = random_problem(seed, True, 0.9999, None)
    assert_encloses(ddplan.solve(problem.build(), time_limit=0.5), *truth(problem))


@both_kinds
@pytest.mark.parametrize("seed", SEEDS)
def test_horizon_zero_is_the_terminal_reward(pomdp, seed):
    problem = random_problem(seed, pomdp, 1, 0)
    result = ddplan.solve(problem.build())
    assert result.stop_reason == "converged"
    assert_encloses(result, *truth(problem))


@both_kinds
@pytest.mark.parametrize("seed", SEEDS)
def test_a_discounted_million_steps_are_as_good_as_for_ever(pomdp, seed):
    problem = random_problem(seed, pomdp, 0.3, 10**6)
    result = ddplan.solve(problem.build())
    assert result.stop_reason == "converged"
    assert_encloses(result, *truth(dataclasses.replace(problem, horizon=None)))


@both_kinds
def test_an_undiscounted_million_steps_of_a_mixing_chain(pomdp):
    builder = begin(pomdp, discount=1, horizon=10**6)
    up = builder.state("up", start=True)
    builder.actions("run", "idle")
    builder.transition(up, {True: 0.9, False: 0.3}, given=up)
    builder.reward({True: 1, False: 0}, given=up, when="run")
    result = ddplan.solve(builder.build())
    assert result.stop_reason == "converged"
    assert_encloses(result, 0.75e6 + 0.25 / (1 - 0.6), slack=1e-12)


def test_an_undiscounted_million_steps_of_tiger_have_true_bounds():
    result = ddplan.solve(ddplan.load("tiger"), discount=1, horizon=10**6, time_limit=1)
    assert result.stop_reason == "time_limit"
    assert -1e6 - 1 <= result.lower <= 1.0e6 < 1.2e6 <= result.upper  # It gains about 1.1 a step.


def chain(pomdp, length, start):
    """Each variable copies the one before it, and the fourth pays."""
    builder = begin(pomdp, discount=0.9)
    links = [builder.state(f"x{i}", start=start) for i in range(length)]
    builder.actions("push", "rest")
    builder.transition(links[0], True, when="push")
    for before, link in itertools.pairwise(links):
        builder.transition(link, before.eq(True))
    builder.reward(links[3].indicator())
    builder.reward(1e-9 * ddplan.add.product(link.indicator() for link in links))
    return builder.build()


@pytest.mark.parametrize(("pomdp", "start"), [(False, 0.5), (False, False), (True, False)])
def test_a_chain_of_five_thousand_variables(pomdp, start):
    result = ddplan.solve(chain(pomdp, 5000, start))
    assert result.stop_reason == "converged"
    assert_encloses(result, start * (1 + 0.9 + 0.81 + 0.729) + 0.9**4 / 0.1)


def test_a_belief_too_thin_for_floating_point_still_gets_true_bounds():
    builder = begin(True, discount=0.5)
    coins = [builder.state(f"x{i}") for i in range(1100)]
    builder.actions("heads", "tails")
    builder.reward(coins[0].indicator(True), when="heads")
    builder.reward(coins[0].indicator(False), when="tails")
    result = ddplan.solve(builder.build(), skip_reductions=["irrelevant"])
    assert result.stop_reason == "stalled"
    assert_encloses(result, 1)
