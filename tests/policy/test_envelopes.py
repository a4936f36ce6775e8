import numpy as np

import ddplan
from ddplan.policy import AlphaVector


def test_a_simulated_agent_with_many_vectors_takes_the_action_of_the_best():
    model, random = ddplan.load("tiger").with_settings(None, None), np.random.default_rng(0)
    # Tangents of a parabola, so that each is the best at some belief; and many that never are.
    points, drops = random.random(1500), random.random(1500) * (random.random(1500) < 0.7)
    ends = np.stack([-(points**2), 2 * points - points**2], 1) - drops[:, None]
    vectors = [
        AlphaVector(int(random.integers(3)), model.manager.from_numpy(row, model.states))
        for row in ends
    ]
    policy = ddplan.PomdpPolicy(model, {None: vectors}, {})
    compiled = ddplan.simulate(policy, episodes=20, horizon=30)
    asked = ddplan.simulate(policy.action, model, episodes=20, horizon=30)
    assert len(set(compiled.returns)) > 5 and list(compiled.returns) == list(asked.returns)
