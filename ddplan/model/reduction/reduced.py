"""The reductions, one after another."""

from collections.abc import Collection
from dataclasses import dataclass

from ddplan.add import Diagram, Variable
from ddplan.add.variable import suggestion
from ddplan.model.errors import ModelError
from ddplan.model.model import Model
from ddplan.model.reduction import variables
from ddplan.model.reduction.reachability import reachable_states

REDUCTIONS = ("irrelevant", "transient", "reachability", "observed")


@dataclass(frozen=True)
class Reduced:
    """A smaller model with the same value. A function of its states serves the original's too."""

    model: Model
    irrelevant: tuple[Variable, ...]
    transient: tuple[Variable, ...]
    reachable: Diagram | None
    """1 on a set of states that holds the start and that no action leaves; None for all."""
    is_exact: bool
    """Whether that is just the reachable set. If not, the search was skipped or gave up."""
    skipped: frozenset[str]


def reduce(model: Model, skip: Collection[str] = ()) -> Reduced:
    irrelevant = () if "irrelevant" in skip else variables.irrelevant(model)
    model = variables.without(model, irrelevant)
    transient = () if "transient" in skip else variables.transient(model)
    model = variables.summed_within_step(model, transient)
    found = None if "reachability" in skip else reachable_states(model)
    reachable = found if found is not None and found.min() == 0 else None
    return Reduced(model, irrelevant, transient, reachable, found is not None, frozenset(skip))


def check_reductions(names: Collection[str]) -> None:
    for name in names:
        if name not in REDUCTIONS:
            raise ModelError(f"there is no reduction {name!r}{suggestion(name, REDUCTIONS)}")
