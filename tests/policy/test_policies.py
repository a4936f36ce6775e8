import pytest

import ddplan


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
    masks = [policy.mask(vector) for vector in policy.vectors() if vector.belief is not None]
    at_start = model.manager["x"].eq(0) & model.manager["y"].eq(1)
    assert at_start in masks and model.manager.bdd.true not in masks


def test_a_policy_with_a_horizon_counts_the_steps():
    policy = ddplan.solve(ddplan.load("tiger"), horizon=1).policy
    with pytest.raises(ddplan.ModelError, match="steps to go must be from 1"):
        policy.action(policy.start().update("listen", "left"))


def test_an_mdp_policy_names_what_a_state_lacks():
    policy = ddplan.solve(ddplan.load("sysadmin:machines=2")).policy
    assert policy.action({"up0": True, "up1": False}) == "reboot1"
    with pytest.raises(ddplan.ModelError, match="no value for 'up1'"):
        policy.action({"up0": True})
