from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ddplan
from tests.oracle import Dense, random_problem


@pytest.fixture(scope="module")
def tiger():
    return ddplan.solve(ddplan.load("tiger")).policy


def test_the_tiger_policy_opens_a_door_after_two_agreeing_growls(tiger):
    once = tiger.start().update("listen", "left")
    twice = once.update("listen", {"growl": "left"})
    assert once.marginal("tiger") == pytest.approx({"left": 0.85, "right": 0.15})
    assert [tiger.action(belief) for belief in (once, twice)] == ["listen", "open-right"]
    sure = 0.85**2 / (0.85**2 + 0.15**2)
    expected = 10 * sure - 100 * (1 - sure) + 0.95 * 19.37136837
    assert tiger.decide(twice).values["open-right"] == pytest.approx(expected, abs=1e-3)


def test_an_impossible_observation_is_named_and_leaves_the_belief():
    policy = ddplan.solve(ddplan.load("tiger:accuracy=1")).policy
    sure = policy.start().update("listen", "left")
    with pytest.raises(ddplan.ImpossibleObservationError, match=r"growl = right .* after 'listen'"):
        sure.update("listen", "right")
    assert sure.marginal("tiger") == {"left": 1, "right": 0}


@pytest.mark.parametrize(
    ("action", "seen", "message"),
    [("lisen", "left", "did you mean 'listen'"), ("listen", "lft", "did you mean 'left'")],
)
def test_a_misspelt_name_gets_a_suggestion(tiger, action, seen, message):
    with pytest.raises(ddplan.ModelError, match=message):
        tiger.start().update(action, seen)


def test_masks_are_dd_functions_of_the_observed_position():
    model = ddplan.load("rocksample:size=2,rocks=1")
    policy = ddplan.solve(model).policy
    masks = [policy.mask(vector) for vector in policy.vectors()]
    at_start = model.manager["x"].eq(0) & model.manager["y"].eq(1)
    assert at_start in masks


def test_a_policy_with_a_horizon_counts_the_steps():
    policy = ddplan.solve(ddplan.load("tiger"), horizon=1).policy
    with pytest.raises(ddplan.ModelError, match="steps to go must be from 1"):
        policy.action(policy.start().update("listen", "left"))


def test_an_mdp_policy_names_what_a_state_lacks():
    policy = ddplan.solve(ddplan.load("sysadmin:machines=2")).policy
    assert policy.action({"up0": True, "up1": False}) == "reboot1"
    with pytest.raises(ddplan.ModelError, match="no value for 'up1'"):
        policy.action({"up0": True})


@given(st.integers(0, 10**6))
def test_a_tracker_needs_no_policy_and_follows_bayes_rule(seed):
    problem = random_problem(seed, True, None, None)
    model = problem.build()
    problem.discount = 0.5
    dense, random = Dense(problem), np.random.default_rng(seed)
    sight = random.choice(len(dense.first_sights), p=dense.start @ dense.shows)
    belief = ddplan.BeliefTracker(model).start(dense.first_sights[sight])
    weights = dense.start * dense.shows[:, sight]
    for action in random.integers(len(model.actions), size=5):
        after = dense.joint[action].T @ weights / weights.sum()
        sight = random.choice(len(after), p=after.sum(1))
        belief, weights = belief.update(f"a{action}", dense.sights[sight]), after[sight]
        np.testing.assert_allclose(
            belief.diagram.to_numpy(problem.states).ravel(), weights / weights.sum()
        )


def test_an_agent_acts_observes_and_explains_itself(tiger):
    agent = ddplan.Agent(tiger)
    with pytest.raises(ddplan.ModelError, match="call `act` before `observe`"):
        agent.observe("left")
    for _ in range(2):
        assert agent.act() == "listen"
        agent.observe("right")
    values = agent.action_values()
    assert agent.act() == max(values, key=values.get) == "open-left"
    with pytest.raises(ddplan.ModelError, match="did you mean 'growl'"):
        agent.observe({"grwl": "left"})
    agent.observe("left", action="listen")
    assert agent.marginals() == {"tiger": pytest.approx({"left": 0.15, "right": 0.85})}
    agent.reset()
    assert (agent.steps_taken, agent.marginals()["tiger"]["left"]) == (0, 0.5)


def test_the_agent_of_an_mdp_is_shown_the_start_and_counts_down():
    agent = ddplan.Agent(ddplan.solve(ddplan.load("sysadmin:machines=2"), horizon=3).policy)
    with pytest.raises(ddplan.ModelError, match="first `observe` the start values of up0, up1"):
        agent.act()
    actions = []
    for _ in range(3):
        agent.observe({"up0": False, "up1": True})
        actions.append(agent.act())
    assert actions == ["reboot0", "reboot0", "wait"] and agent.steps_to_go == 1


def test_agents_on_many_threads_can_share_a_policy():
    policy = ddplan.solve(ddplan.load("sysadmin:pomdp=true"), trials=3).policy

    def episode(seed):
        agent = ddplan.Agent(policy)
        for answer in np.random.default_rng(seed).random(150) < 0.8:
            agent.observe(bool(answer), action=f"ping{agent.steps_taken % 6}")
            agent.act()
        return agent.marginals()["up0"][True]

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(episode, range(16)))
    assert together == pytest.approx([episode(seed) for seed in range(16)])
