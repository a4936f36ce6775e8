"""Factored models, their builder, and the representations that the solvers work on."""

from ddplan.model.builder import ModelBuilder
from ddplan.model.errors import ImpossibleObservationError, ModelError, UnreachableStateError
from ddplan.model.matrices import from_arrays
from ddplan.model.model import Action, Model, Reward
from ddplan.model.tables import KEEP, UNIFORM

__all__ = [
    "KEEP",
    "UNIFORM",
    "Action",
    "ImpossibleObservationError",
    "Model",
    "ModelBuilder",
    "ModelError",
    "Reward",
    "UnreachableStateError",
    "from_arrays",
]
