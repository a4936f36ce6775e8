"""From the search's plans to a policy on diagrams."""

from collections.abc import Mapping, Sequence
from typing import Any

from ddplan.add import Diagram
from ddplan.model import Model
from ddplan.model.belief_space import Export
from ddplan.policy import AlphaVector, PomdpPolicy
from ddplan.policy.iterates import Iterates
from ddplan.policy.pomdp import Contents
from ddplan.symbolic_hsvi.lower import Plan


def policy_of(
    model: Model, plans: Sequence[Plan], blind: Mapping[int, Iterates[Any]], export: Export
) -> PomdpPolicy:
    """The diagrams are made when the policy is first used, so that a solve ends at its limits."""
    listed = [(plan.steps, plan.action, plan.values) for plan in plans]

    def contents() -> Contents:
        searched: dict[int | None, list[AlphaVector]] = {}
        for steps, action, values in listed:
            vector = AlphaVector(action, export(values, model.value_range(steps)[0]))
            searched.setdefault(steps, []).append(vector)
        return Contents(searched, {a: _exported(model, it, export) for a, it in blind.items()})

    return PomdpPolicy.deferred(model, contents)


def _exported(model: Model, blind: Iterates[Any], export: Export) -> Iterates[Diagram]:
    """An unlisted state gets a number that no stage's offset lifts above what any policy earns.
    Both change geometrically with the steps, so the least difference is at an end."""
    ends = [None] if model.horizon is None else [0, blind.count, model.horizon]
    rest = min(model.value_range(steps)[0] - blind.offsets(steps)[0] for steps in ends)
    return blind.converted(lambda f: export(f, rest))
