import _thread

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ddplan
from ddplan.model.diagrams import listing
from ddplan.policy import belief
from ddplan.policy.simulation import beliefs, episodes, simulator
from tests import shared
from tests.oracle import Dense, random_problem

seeds = st.integers(0, 10**6)


def assert_near(found, value):
    assert abs(found.mean - value) <= 4.5 * found.stderr + 1e-5


@pytest.fixture(params=["listed", "diagram"])
def either_beliefs(request, monkeypatch):
    if request.param == "diagram":
        monkeypatch.setattr(listing, "_MAX_STATES", 0)


@pytest.fixture(scope="module")
def tiger():
    return ddplan.solve(ddplan.load("tiger")).policy


@given(seeds, st.sampled_from([(0.9, None), (0.0, None), (1.0, 5), (0.7, 2), (1.0, 0)]))
def test_an_mdp_policy_earns_its_exact_value(seed, timing):
    problem = random_problem(seed, False, *timing)
    policy = ddplan.solve(problem.build(), precision=0.5).policy
    found = ddplan.simulate(policy, episodes=5000, seed=seed)
    assert_near(found, Dense(problem).mdp_policy_value(policy))
    assert sum(found.terms.values()) == pytest.approx(found.mean)


@pytest.mark.usefixtures("either_beliefs")
@given(seeds, st.integers(0, 3))
def test_a_pomdp_policy_earns_its_exact_value(seed, trials):
    problem = random_problem(seed, True, 0.9, 3)
    policy = ddplan.solve(problem.build(), trials=trials).policy
    found = ddplan.simulate(policy, episodes=20_000, seed=seed)
    assert_near(found, Dense(problem).pomdp_policy_value(policy, 3))
    assert found.surprises == 0


@pytest.mark.usefixtures("either_beliefs")
@settings(max_examples=25)
@given(seeds, st.booleans())
def test_an_agent_asked_at_every_step_has_the_very_same_episodes(seed, pomdp):
    model = random_problem(seed, pomdp, 0.9, 4).build()
    policy = ddplan.solve(model, precision=0.01).policy

    class Own(ddplan.Agent):
        def __init__(self):
            super().__init__(policy)

    compiled, asked = (
        ddplan.simulate(p, model, episodes=30, trajectories=30) for p in (policy, Own)
    )
    assert compiled.trajectories == asked.trajectories
    np.testing.assert_array_equal(compiled.returns, asked.returns)


@pytest.mark.usefixtures("either_beliefs")
def test_a_seed_gives_the_same_episodes_however_they_are_batched_or_remembered(tiger, monkeypatch):
    usual = ddplan.simulate(tiger, episodes=8, seed=7).returns
    assert not np.array_equal(usual, ddplan.simulate(tiger, episodes=8, seed=8).returns)
    monkeypatch.setattr(simulator, "_BATCH_CODES", 100)
    monkeypatch.setattr(episodes, "_STEPS_BETWEEN_PAUSES", 50)
    monkeypatch.setattr(beliefs, "_ROOM", 6)
    monkeypatch.setattr(belief, "_REMEMBERED_NODES", 60)
    np.testing.assert_array_equal(ddplan.simulate(tiger, episodes=12, seed=7).returns[:8], usual)


def test_trajectories_are_chains_of_named_steps_that_add_up_to_the_returns(tiger):
    found = ddplan.simulate(tiger, episodes=5, horizon=20, trajectories=3)
    assert [len(trajectory) for trajectory in found.trajectories] == [20] * 3
    for trajectory, earned in zip(found.trajectories, found.returns, strict=False):
        assert sum(0.95**t * step.reward for t, step in enumerate(trajectory)) == pytest.approx(
            earned
        )
        assert [step.state for step in trajectory[1:]] == [s.next_state for s in trajectory[:-1]]
        assert trajectory[0].action == "listen" and list(trajectory[0].observation) == ["growl"]
    assert found.quantiles([0, 1]) == {0: found.returns.min(), 1: found.returns.max()}


def test_an_infinite_horizon_runs_until_its_tail_is_negligible():
    found = ddplan.simulate(lambda _: "listen", ddplan.load("tiger"), episodes=2)
    assert found.mean == pytest.approx(-20, rel=1e-6) and found.terms["opening"] == 0


def test_a_function_of_the_belief_can_match_the_solver(tiger):
    def by_threshold(belief):
        left = belief.marginal("tiger")["left"]
        return "open-right" if left > 0.9 else "open-left" if left < 0.1 else "listen"

    ours, theirs = (ddplan.simulate(p, tiger.model, episodes=3) for p in (tiger, by_threshold))
    np.testing.assert_array_equal(ours.returns, theirs.returns)


def test_a_function_of_the_state_is_held_to_the_available_actions():
    builder = ddplan.ModelBuilder(discount=0.5, objective="cost")
    full = builder.state("full", start=True)
    action = builder.actions("fill", "pour")
    builder.transition(full, action.eq("fill"))
    builder.cost(3, when="fill")
    builder.require(full.eq(True) | action.eq("fill"))
    world = builder.build()
    found = ddplan.simulate(lambda state: "pour" if state["full"] else "fill", world, episodes=2)
    assert (found.objective, found.mean) == ("cost", pytest.approx(1.5 / 0.75))
    with pytest.raises(
        ddplan.ModelError, match="'pour', which is not available where full = False"
    ):
        ddplan.simulate(lambda state: "pour", world)


def reordered_tiger(accuracy):
    builder = ddplan.ModelBuilder()
    builder.state("weather", ["dry", "wet"])
    hiding = builder.state("tiger", ["right", "left"])
    growl = builder.observation("growl", ["right", "left"])
    builder.actions("open-right", "shout", "open-left", "listen")
    builder.observe(growl, np.where(np.eye(2), accuracy, 1 - accuracy), given=hiding.next)
    builder.observe(growl, ddplan.UNIFORM, when=["open-left", "open-right"])
    builder.transition(hiding, ddplan.UNIFORM, when=["open-left", "open-right"])
    builder.reward(-1, when="listen")
    for door in hiding.values:
        builder.reward({door: -100, ...: 10}, given=hiding, when=f"open-{door}")
    return builder.build()


@pytest.mark.usefixtures("either_beliefs")
@pytest.mark.parametrize("accuracy", [0.85, 0.7, 1.0])
def test_another_world_is_matched_by_names(tiger, accuracy):
    """The policy opens a door once one side leads by two growls, which is a gambler's ruin."""
    right, wrong = (0.95 * accuracy) ** 2, (0.95 * (1 - accuracy)) ** 2
    level = 2 * 0.95**2 * accuracy * (1 - accuracy)
    value = (-1.95 + 10 * right - 100 * wrong) / (1 - level - 0.95 * (right + wrong))
    assert_near(ddplan.simulate(tiger, reordered_tiger(accuracy), episodes=20_000), value)


def lanes(drift, rattle):
    builder = ddplan.ModelBuilder(discount=1, horizon=4)
    noise = builder.observation("noise")
    lane = builder.state("lane", ["near", "far"], observed=True)
    builder.actions("near", "far")
    builder.observe(noise, rattle)
    builder.transition(lane, np.where(np.eye(2), 1 - drift, drift), given=lane)
    for name in lane.values:
        builder.reward(lane.indicator(name), when=name)
    return builder.build()


@pytest.mark.usefixtures("either_beliefs")
@pytest.mark.parametrize(("drift", "rattle"), [(0, True), (1, False), (1, True)])
def test_an_agent_goes_on_after_what_its_model_calls_impossible(drift, rattle):
    found = ddplan.simulate(ddplan.solve(lanes(0, False)).policy, lanes(drift, rattle), episodes=10)
    assert (found.mean, found.surprises) == (4, 3 * 10)


def test_a_world_without_what_the_agent_needs_is_refused(tiger):
    with pytest.raises(ddplan.ModelError, match="no action 'listen'"):
        ddplan.simulate(tiger, ddplan.load("sysadmin"))


def test_episodes_end_early_where_nothing_can_happen_any_more():
    found = ddplan.simulate(ddplan.solve(ddplan.load("rocksample:size=3,rocks=0")).policy)
    assert found.steps == 3 * found.episodes and found.mean == pytest.approx(10 * 0.95**2)


@pytest.mark.parametrize("source", ["relay", "relay:pomdp=true"])
def test_two_to_the_forty_states_are_no_obstacle(source):
    result = ddplan.solve(ddplan.load(source), **{"trials": 4} if "pomdp" in source else {})
    found = ddplan.simulate(result.policy, episodes=100, horizon=100)
    assert result.lower - 4 * found.stderr - 800 * 0.95**100 <= found.mean


def test_ctrl_c_and_the_time_limit_give_the_episodes_so_far(tiger):
    stopped = ddplan.simulate(tiger, progress=lambda done: done > 5 and _thread.interrupt_main())
    assert stopped.interrupted and 5 < stopped.episodes < 1000
    assert ddplan.simulate(tiger, time_limit=0).episodes == 1


@shared.needs_models
@pytest.mark.parametrize(
    "name",
    [
        "spudd/factory3.dat",
        "spudd/coffee2po.dat",
        "ippc/skill_teaching_inst_mdp__1.spudd",
        "ippc/navigation_inst_pomdp__1.sperseus",
        "perseus/RockSample_7_8.SPUDD",
        "perseus/cycle25.txt",
    ],
)
def test_a_reloaded_policy_earns_its_bound_on_public_models(name, tmp_path):
    result = ddplan.solve(ddplan.load(shared.MODELS / name), time_limit=0.7)
    ddplan.save_policy(result.policy, tmp_path / "policy")
    policy = ddplan.load_policy(tmp_path / "policy", ddplan.load(shared.MODELS / name))
    found = ddplan.simulate(policy, episodes=300)
    assert result.lower - 4.5 * found.stderr <= found.mean <= result.upper + 4.5 * found.stderr
