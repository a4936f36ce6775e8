"""SPUDD (Hoey et al., 1999): value iteration for factored MDPs, here with certified bounds."""

from ddplan.spudd.iteration import ValueIteration
from ddplan.spudd.merging import Merging
from ddplan.spudd.solver import Spudd

__all__ = ["Merging", "Spudd", "ValueIteration"]
