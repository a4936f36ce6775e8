"""What `ddplan info` says of a model."""

import contextlib
from typing import Any

from ddplan.add import Manager, OverBudgetError
from ddplan.model import Model
from ddplan.model.arrays.lowering import cheapest_lowering
from ddplan.model.arrays.states import count_states
from ddplan.model.reduction import observed, reduce
from ddplan.model.reduction.ordering import copy_in_good_order
from ddplan.planning import limits

_WORK_OF_LOWERING = 1 << 24


def summarise(model: Model) -> dict[str, Any]:
    """Sizes, settings and what reduction finds, for `json.dumps`. An MDP has 0 observations."""
    with model.manager.lock, limits.one_blas_thread():
        found = model.manager.store.with_stack(lambda: _reduction(model))
    return {
        "name": model.name,
        "kind": "pomdp" if model.is_pomdp else "mdp",
        "objective": model.objective,
        "states": model.state_count,
        "actions": len(model.actions),
        "observations": model.observation_count,
        "discount": model.discount,
        "horizon": model.horizon,
        "state_variables": {x.name: x.size for x in model.states},
        "observation_variables": {o.name: o.size for o in model.observations},
        "observed_variables": [x.name for x in model.observed],
    } | found


def _reduction(model: Model) -> dict[str, Any]:
    if not model.is_pomdp:
        model = copy_in_good_order(model, Manager(model.manager.layout.backend))
    reduced = reduce(model)
    found = {
        "irrelevant_variables": [x.name for x in reduced.irrelevant],
        "transient_variables": [x.name for x in reduced.transient],
        "reduced_states": reduced.model.state_count,
        "reachable_states": count_states(reduced.model, reduced.reachable),
        "reachability": "exact" if reduced.is_exact else "given up",
    }
    if model.is_pomdp:
        return found | observed.describe(reduced)
    arrays = None
    with contextlib.suppress(OverBudgetError), model.manager.budget(_WORK_OF_LOWERING):
        arrays = cheapest_lowering(reduced.model, reduced.reachable, merges_actions=True)
    return found | {"array_operator": arrays and arrays.kind}
