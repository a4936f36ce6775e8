"""What `ddplan info` says of a model."""

from typing import Any

from ddplan.model import Model


def summarise(model: Model) -> dict[str, Any]:
    """Sizes and settings, ready for `json.dumps`. An MDP has 0 observations."""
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
    }
