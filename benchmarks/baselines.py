"""The simple POMDP policies that a solver's must beat.

`python -m benchmarks.baselines MODEL POLICY EPISODES STEPS` simulates them beside a saved one.
"""

import json
import sys

import ddplan
from ddplan.model.arrays.beliefs.lowering import cheapest_belief_lowering
from ddplan.model.arrays.operator import Crew
from ddplan.model.reduction import reduce
from ddplan.symbolic_hsvi.initial import InitialBounds

_TOLERANCE = 1e-3


def blind_and_qmdp(model: ddplan.Model) -> dict[str, ddplan.PomdpPolicy]:
    """The best repeated action; and the one that would be best if the state were then seen."""
    space = cheapest_belief_lowering(reduce(model)).build(Crew(2))
    initial = InitialBounds(space)
    while initial.refine(_TOLERANCE):
        pass
    floor = model.value_range(None)[0]
    values = [space.export(f, floor) for f in initial.action_bounds(None)]
    [blind] = initial.best_blind
    return {
        "blind": ddplan.PomdpPolicy(model, {None: [(blind, model.manager.constant(floor))]}, {}),
        "qmdp": ddplan.PomdpPolicy(model, {None: list(enumerate(values))}, {}),
    }


if __name__ == "__main__":
    source, saved, episodes, steps = sys.argv[1:]
    world = ddplan.load(source)
    policies = {"ddplan": ddplan.load_policy(saved, world)} | blind_and_qmdp(world)
    found = {
        name: ddplan.simulate(policy, episodes=int(episodes), horizon=int(steps)).summary()
        for name, policy in policies.items()
    }
    print(json.dumps(found))
