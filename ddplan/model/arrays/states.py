"""Numbering the states."""

from typing import Any

from numpy.typing import NDArray

from ddplan.add import Diagram, Scope
from ddplan.add.arrays import from_list, to_list
from ddplan.add.kernels.jit import Floats
from ddplan.model.model import Model


class StateList:
    """The states where `reachable` is 1, or all of them, in the manager's order of variables with
    the last changing fastest. Good until the variables are reordered."""

    def __init__(self, model: Model, reachable: Diagram | None = None) -> None:
        self.variables = sorted(model.states, key=lambda x: x.encoding.level)
        self.reachable = reachable
        self.scope = Scope(model.manager, self.variables)
        self.count = count_states(model, reachable)

    def array(self, f: Diagram) -> Floats:
        return to_list(f, self.scope, self.count, self.reachable)

    def diagram(self, values: NDArray[Any], fill: float = 0.0) -> Diagram:
        """`fill` goes in the states that are not listed."""
        return from_list(values, self.scope, self.reachable, fill)


def count_states(model: Model, among: Diagram | None) -> int:
    """Exact up to 2^53."""
    if among is None:
        return model.state_count
    read, whole = among.support, model.state_count
    for x in read:
        whole //= x.size
    return whole * int(min(among.dot(1, read), 1e308))
