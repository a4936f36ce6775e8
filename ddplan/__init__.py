"""Planning under uncertainty with algebraic decision diagrams.

>>> import ddplan
>>> result = ddplan.solve(ddplan.load("tiger"))
>>> round(result.lower, 2), result.policy.action(result.policy.start())
(19.37, 'listen')
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ddplan.formats import write_model
    from ddplan.interop import (
        Picture,
        describe_domains,
        load,
        plot_bounds,
        plot_policy,
        plot_values,
        plot_vectors,
        to_gymnasium,
    )
    from ddplan.model import (
        KEEP,
        UNIFORM,
        ImpossibleObservationError,
        Model,
        ModelBuilder,
        ModelError,
        UnreachableStateError,
        from_arrays,
    )
    from ddplan.planning import solve, summarise
    from ddplan.policy import (
        Agent,
        Belief,
        BeliefTracker,
        Decision,
        MdpPolicy,
        PomdpPolicy,
        Result,
        Simulation,
        Status,
        StopReason,
        export_sarsop_policy,
        load_policy,
        save_policy,
        simulate,
    )

__all__ = [
    "KEEP",
    "UNIFORM",
    "Agent",
    "Belief",
    "BeliefTracker",
    "Decision",
    "ImpossibleObservationError",
    "MdpPolicy",
    "Model",
    "ModelBuilder",
    "ModelError",
    "Picture",
    "PomdpPolicy",
    "Result",
    "Simulation",
    "Status",
    "StopReason",
    "UnreachableStateError",
    "describe_domains",
    "export_sarsop_policy",
    "from_arrays",
    "load",
    "load_policy",
    "plot_bounds",
    "plot_policy",
    "plot_values",
    "plot_vectors",
    "save_policy",
    "simulate",
    "solve",
    "summarise",
    "to_gymnasium",
    "write_model",
]
_LAYERS = ("add", "model", "policy", "formats", "planning", "domains", "interop")


def __getattr__(name: str) -> Any:
    """Import on first use, so that `ddplan --help` does not wait for numba."""
    if name in _LAYERS:
        return importlib.import_module(f"ddplan.{name}")
    if name not in __all__:
        raise AttributeError(f"module 'ddplan' has no attribute {name!r}")
    # All at once, so that no kernel is left to compile while a clock is running.
    for layer in [importlib.import_module(f"ddplan.{layer}") for layer in _LAYERS]:
        globals().update({key: getattr(layer, key) for key in layer.__all__ if key in __all__})
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, *_LAYERS]
