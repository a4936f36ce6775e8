"""Exact reductions of a model, which both solvers share."""

from ddplan.model.reduction.reduced import REDUCTIONS, Reduced, check_reductions, reduce

__all__ = ["REDUCTIONS", "Reduced", "check_reductions", "reduce"]
