"""Where ddplan meets the rest of the user's world."""

from typing import Any

from ddplan.interop.loading import describe_domains, load
from ddplan.interop.plots import Picture, plot_bounds, plot_policy, plot_values, plot_vectors
from ddplan.model import Model

__all__ = [
    "Picture",
    "describe_domains",
    "load",
    "plot_bounds",
    "plot_policy",
    "plot_values",
    "plot_vectors",
    "to_gymnasium",
]


def to_gymnasium(model: Model) -> Any:
    """The model as a `gymnasium.Env`, which `environment.Environment` describes."""
    from ddplan.interop.environment import Environment  # It needs an extra.

    return Environment(model)
