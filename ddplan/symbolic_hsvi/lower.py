"""The lower bound: alpha vectors, and which of them the policy must keep."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ddplan.add.kernels.jit import Integers
from ddplan.model.belief_space import BeliefSpace, Estimates, Vector


@dataclass(eq=False)
class Plan:
    """A vector, with the ones that it was backed up from. Its value rests on those."""

    action: int
    values: Vector
    steps: int | None
    belief: int | None = None
    """The belief that it was backed up at. Outside its mask, it is what any policy earns."""
    follows: tuple["Plan", ...] = ()
    superseded_by: "Plan | None" = None
    """One that is at least as good in every state, and so can stand in for it."""


class LowerBound:
    def __init__(self, space: BeliefSpace[Any]) -> None:
        self._space = space
        self._vectors = space.vector_set()
        self.refresh = self._vectors.refresh
        self.plans: dict[int, Plan] = {}
        """By serial number: those that some estimate may name."""
        self.active: list[int] = []
        """Those that new beliefs are tried against."""
        self._blind = range(0)
        self._serial = 0

    def add(self, plan: Plan, rival: int = -1) -> None:
        """`rival` is the vector that it was made to improve on."""
        self._serial += 1
        self.plans[self._serial] = plan
        self._vectors.add(self._serial, plan.values, plan.belief)
        self.active.append(self._serial)
        old = self.plans.get(rival)
        if old and not old.superseded_by and self._space.dominates(plan.values, old.values):
            old.superseded_by, old.follows = plan, ()

    def set_blind(self, plans: Iterable[Plan]) -> None:
        first = self._serial + 1
        for plan in plans:
            self.add(plan)
        self._blind = range(first, self._serial + 1)

    def prune(self, estimates: Estimates, witnesses: Integers) -> None:
        """Keep active the blind vectors, which apply anywhere, and the best at each witness."""
        self.refresh(estimates, witnesses, np.zeros(len(witnesses)))
        best = set(estimates["vector"][witnesses].tolist())
        self.active = [serial for serial in self.active if serial in best or serial in self._blind]
        self._vectors.retain(self.active)
        named = {*self.active, *self._named(estimates)}
        self.plans = {serial: plan for serial, plan in self.plans.items() if serial in named}

    def in_use(self, estimates: Estimates) -> list[Plan]:
        """The active ones that give some belief its bound."""
        named = set(self._named(estimates))
        return [self.plans[serial] for serial in self.active if serial in named]

    def _named(self, estimates: Estimates) -> list[int]:
        is_named = np.zeros(self._serial + 2, bool)  # The last is for the estimates that have none.
        is_named[estimates["vector"]] = True
        return list(np.flatnonzero(is_named[:-1]).tolist())


def closure(plans: Iterable[Plan]) -> Iterator[Plan]:
    """These plans, and all that they rest on."""
    pending, seen = list(plans), set()
    while pending:
        plan = pending.pop()
        if plan in seen:
            continue
        seen.add(plan)
        if plan.superseded_by:
            pending.append(plan.superseded_by)
        else:
            yield plan
            pending += plan.follows
