"""From the search's plans to a policy."""

from typing import Any

import numpy as np

from ddplan.add import Diagram
from ddplan.model import Model
from ddplan.model.arrays.beliefs.export import Listed
from ddplan.model.belief_graph.records import PlanRows, steps_of
from ddplan.model.belief_graph.space import BeliefSpace
from ddplan.policy import PomdpPolicy
from ddplan.policy.iterates import Iterates
from ddplan.symbolic_hsvi.initial import InitialBounds


def policy_of(
    model: Model, space: BeliefSpace[Any], plans: PlanRows | None, initial: InitialBounds[Any]
) -> PomdpPolicy:
    searched: dict[int | None, list[tuple[int, Diagram | Listed]]] = {}
    blind = dict(initial.best_blind)
    if plans is not None and len(plans):
        blind |= {a: initial.blind(a) for a in plans["action"][plans["blind"] > 0].tolist()}
        for group in _by_group(plans):
            vectors = zip(group["action"].tolist(), space.export_plans(group), strict=True)
            searched.setdefault(steps_of(int(group["steps"][0])), []).extend(vectors)
    return PomdpPolicy(model, searched, {a: _exported(space, it) for a, it in blind.items()})


def _by_group(plans: PlanRows) -> list[PlanRows]:
    """A blind plan is taken from one group only. The order does not depend on addresses."""
    names = np.where(plans["blind"], -plans["blind"], plans["serial"])
    plans = plans[np.unique(names, return_index=True)[1][::-1]]
    _, firsts, groups = np.unique(plans["group"], return_index=True, return_inverse=True)
    plans = plans[firsts[groups].argsort(kind="stable")]
    return np.split(plans, np.flatnonzero(np.diff(plans["group"])) + 1)


def _exported(space: BeliefSpace[Any], blind: Iterates[Any]) -> Iterates[Any]:
    """An unlisted state gets a number that no stage's offset lifts above what any policy earns.
    Both change geometrically with the steps, so the least difference is at an end."""
    model = space.model
    ends = [None] if model.horizon is None else [0, blind.count, model.horizon]
    rest = min(model.value_range(steps)[0] - blind.offsets(steps)[0] for steps in ends)
    return blind.converted(lambda f: space.export(f, rest))
