"""From the search's plans to a policy."""

from collections.abc import Iterable
from typing import Any

from ddplan.add import Diagram
from ddplan.model import Model
from ddplan.model.arrays.beliefs.export import Listed
from ddplan.model.belief_graph.records import Plan
from ddplan.model.belief_graph.space import BeliefSpace
from ddplan.policy import PomdpPolicy
from ddplan.policy.iterates import Iterates
from ddplan.symbolic_hsvi.initial import InitialBounds


def policy_of(
    model: Model, space: BeliefSpace[Any], plans: Iterable[Plan], initial: InitialBounds[Any]
) -> PomdpPolicy:
    searched: dict[int | None, list[tuple[int, Diagram | Listed]]] = {}
    blind, numbers = dict(initial.best_blind), set[int]()
    for plan in plans:
        if plan.blind in numbers:
            continue
        if plan.blind:
            numbers.add(plan.blind)
            blind.setdefault(plan.action, initial.blind(plan.action))
        steps, values = space.export_plan(plan)
        searched.setdefault(steps, []).append((plan.action, values))
    return PomdpPolicy(model, searched, {a: _exported(space, it) for a, it in blind.items()})


def _exported(space: BeliefSpace[Any], blind: Iterates[Any]) -> Iterates[Any]:
    """An unlisted state gets a number that no stage's offset lifts above what any policy earns.
    Both change geometrically with the steps, so the least difference is at an end."""
    model = space.model
    ends = [None] if model.horizon is None else [0, blind.count, model.horizon]
    rest = min(model.value_range(steps)[0] - blind.offsets(steps)[0] for steps in ends)
    return blind.converted(lambda f: space.export(f, rest))
