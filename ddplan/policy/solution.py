"""What an MDP's solver has found, in the form in which it found it."""

from dataclasses import dataclass
from typing import Any

from ddplan.add import Diagram
from ddplan.model import Model
from ddplan.model.arrays.states import StateList
from ddplan.policy.iterates import Iterates


@dataclass(frozen=True, eq=False)
class Solution:
    model: Model
    """The user's model, or its copy in another order. Every diagram here is of its manager."""
    reachable: Diagram | None = None
    """1 in the states that it is for; None for all."""
    iterates: Iterates[Any] | None = None
    """Each is the sum of its functions. None if the solve ended before its first backup."""
    choices: list[Any] | None = None
    """The best actions in the backup of each iterate but the last; None if they were not kept."""
    states: StateList | None = None
    """Those that the iterates and choices are arrays of; None if they are diagrams."""
    is_merged: bool = False
    """Whether leaves were merged, so that the iterates are only lower bounds."""

    def diagram(self, f: Any) -> Diagram:
        return f if self.states is None else self.states.diagram(f)
