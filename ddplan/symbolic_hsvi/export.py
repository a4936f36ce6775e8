"""From the search's plans to a policy."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from ddplan.add import Diagram
from ddplan.model import Model
from ddplan.model.arrays.beliefs.export import Listed
from ddplan.model.belief_space import BeliefSpace
from ddplan.policy import PomdpPolicy
from ddplan.policy.iterates import Iterates
from ddplan.symbolic_hsvi.lower import Plan


def policy_of(
    model: Model, space: BeliefSpace[Any], plans: Sequence[Plan], blind: Mapping[int, Iterates[Any]]
) -> PomdpPolicy:
    floor = functools.cache(lambda steps: model.value_range(steps)[0])
    searched: dict[int | None, list[tuple[int, Diagram | Listed]]] = {}
    for plan in plans:
        values = space.export(plan.values, floor(plan.steps))
        searched.setdefault(plan.steps, []).append((plan.action, values))
    return PomdpPolicy(model, searched, {a: _exported(space, it) for a, it in blind.items()})


def _exported(space: BeliefSpace[Any], blind: Iterates[Any]) -> Iterates[Any]:
    """An unlisted state gets a number that no stage's offset lifts above what any policy earns.
    Both change geometrically with the steps, so the least difference is at an end."""
    model = space.model
    ends = [None] if model.horizon is None else [0, blind.count, model.horizon]
    rest = min(model.value_range(steps)[0] - blind.offsets(steps)[0] for steps in ends)
    return blind.converted(lambda f: space.export(f, rest))
