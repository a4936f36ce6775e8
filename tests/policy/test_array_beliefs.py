"""Beliefs that are held as arrays, against those that are held as diagrams."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ddplan
from ddplan.model.arrays.beliefs import filtering
from tests.oracle import random_problem
from tests.symbolic_hsvi.slots import slot_filling


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([(0.7, None), (1.0, 4)]))
def test_beliefs_actions_and_values_are_those_of_diagrams(seed, timing):
    problem = random_problem(seed, True, *timing) if seed % 5 else slot_filling(2, 4, *timing, True)
    solved = ddplan.solve(problem.build(), trials=4).policy
    policies = []
    for decide in (lambda _: None, filtering.ArrayFilter.if_better):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(filtering, "_FEW_SIGHTS", -1)
            patch.setattr(filtering.ArrayFilter, "if_better", decide)
            policies.append(ddplan.PomdpPolicy(solved.model, solved.searched, solved.blind))
            assert bool(policies[-1].tracker.arrays) == (len(policies) == 2)
    runs = [ddplan.simulate(policy, episodes=60, trajectories=2) for policy in policies]
    assert runs[1].mean == pytest.approx(runs[0].mean, abs=4 * runs[0].stderr + 1e-6)
    assert runs[1].surprises == 0
    for steps in runs[0].trajectories:
        first = {x: steps[0].state[x] for x in problem.observed} if steps else None
        beliefs = [policy.start(first) for policy in policies] if steps else []
        for step in steps[:3]:
            exact, ours = (p.decide(b).values for p, b in zip(policies, beliefs, strict=True))
            assert ours == pytest.approx(exact, abs=1e-7)
            seen = {**step.observation, **{x: step.next_state[x] for x in problem.observed}}
            beliefs = [belief.update(step.action, seen) for belief in beliefs]
            tables = (belief.diagram.to_numpy(problem.states) for belief in beliefs)
            np.testing.assert_allclose(*tables, atol=1e-9)
            for x in problem.states:
                assert beliefs[1].marginal(x) == pytest.approx(beliefs[0].marginal(x), abs=1e-9)


def test_a_model_whose_states_have_many_successors_is_filtered_on_arrays():
    def network(flip):
        builder = ddplan.ModelBuilder(discount=0.9)
        machines = [builder.state(f"m{i}") for i in range(10)]
        builder.actions("wait")
        for machine in machines:
            builder.transition(machine, {True: 1 - flip, False: flip}, given=machine)
            builder.reward(machine.indicator())
        builder.observe(builder.observation("up"), {True: 0.9, False: 0.2}, given=machines[0].next)
        return ddplan.BeliefTracker(builder.build())

    assert network(flip=0.1).arrays and not network(flip=0).arrays
    belief = network(flip=0.1).start().update("wait", True)
    assert belief.marginal("m0")[True] == pytest.approx(0.9 / 1.1)
