import math
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st

import ddplan
from tests.oracle import random_problem

timings = st.sampled_from([(0.9, None), (1.0, 1), (0.5, 3)])


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.booleans(), timings)
def test_any_model_passes_gymnasiums_checks(seed, is_pomdp, timing):
    environment = ddplan.to_gymnasium(random_problem(seed, is_pomdp, *timing).build())
    check_env(environment, skip_render_check=True)


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.booleans())
def test_a_policy_earns_its_value_there(seed, is_pomdp):
    model = random_problem(seed, is_pomdp, 0.5, 3).build()
    result, environment, returns = ddplan.solve(model), ddplan.to_gymnasium(model), []
    for episode in range(300):
        agent, (_, info) = ddplan.Agent(result.policy), environment.reset(seed=episode)
        rewards, is_over = [], False
        while not is_over:
            if info["seen"]:
                agent.observe(info["seen"])
            action = model.action_index(agent.act())
            assert info["action_mask"][action]
            _, reward, is_over, _, info = environment.step(action)
            rewards.append(reward)
        returns.append(rewards @ 0.5 ** np.arange(3))
    noise = 4 * np.std(returns) / math.sqrt(len(returns)) + 2e-3
    assert model.sign * np.mean(returns) == pytest.approx(result.lower, abs=noise)
    with pytest.raises(gymnasium.error.ResetNeeded):
        environment.step(0)


def test_an_action_that_is_not_available_changes_nothing_and_pays_the_least():
    builder = ddplan.ModelBuilder()
    action, is_open = builder.actions("unlock", "enter"), builder.state("open", start=False)
    builder.require(action.eq("unlock") | is_open.eq(True))
    builder.transition(is_open, True)
    builder.reward({"unlock": -2, "enter": 5}, given=action)
    environment = ddplan.to_gymnasium(builder.build())
    assert environment.reset()[1]["action_mask"].tolist() == [1, 0]
    steps = [environment.step(action)[:2] for action in (1, 0, 1)]
    assert steps == [({"open": 0}, -2), ({"open": 1}, -2), ({"open": 1}, 5)]


def test_without_gymnasium_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    monkeypatch.delitem(sys.modules, "ddplan.interop.environment", raising=False)
    with pytest.raises(ddplan.ModelError, match="needs gymnasium, from the `gym` extra"):
        ddplan.to_gymnasium(ddplan.load("tiger"))
