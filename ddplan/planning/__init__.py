"""`solve`: choose the solver and the representation, and run them under limits."""

from ddplan.planning.limits import parse_size
from ddplan.planning.solving import solve
from ddplan.planning.summary import summarise

__all__ = ["parse_size", "solve", "summarise"]
