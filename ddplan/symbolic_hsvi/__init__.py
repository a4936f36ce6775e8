"""Heuristic search value iteration for POMDPs: HSVI2 (Smith and Simmons, 2005) on any
representation. On diagrams it is Symbolic HSVI (Sim et al., 2008)."""

from ddplan.symbolic_hsvi.solver import Hsvi

__all__ = ["Hsvi"]
