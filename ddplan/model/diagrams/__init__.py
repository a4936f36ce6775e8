"""The diagram representation: model, values and beliefs are diagrams, and no state is listed."""

from ddplan.model.diagrams.beliefs import DiagramBeliefSpace
from ddplan.model.diagrams.dynamics import DiagramDynamics

__all__ = ["DiagramBeliefSpace", "DiagramDynamics"]
