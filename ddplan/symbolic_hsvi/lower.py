"""The lower bound: alpha vectors, and which of them the policy must keep."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Generic

import numpy as np

from ddplan.add.kernels.jit import Integers
from ddplan.model.representation import BeliefSpace, Estimates, F


@dataclass(eq=False)
class Plan(Generic[F]):
    """A vector, with the ones that it was backed up from. Its value rests on those."""

    action: int
    values: F
    steps: int | None
    belief: int | None = None
    """The belief whose support it is masked to. Elsewhere it holds what any policy earns."""
    follows: tuple["Plan[F]", ...] = ()
    superseded_by: "Plan[F] | None" = None
    """One that is at least as good in every state, and so can stand in for it."""


class LowerBound(Generic[F]):
    def __init__(self, space: BeliefSpace[F]) -> None:
        self._space = space
        self._vectors = space.vector_set()
        self.refresh = self._vectors.refresh
        self.plans: dict[int, Plan[F]] = {}
        """By serial number: those that some estimate may name."""
        self.active: list[int] = []
        """Those that new beliefs are tried against."""
        self._blind = range(0)
        self._serial = 0

    def add(self, plan: Plan[F], rival: int = -1) -> None:
        """`rival` is the vector that it was made to improve on."""
        self._serial += 1
        self.plans[self._serial] = plan
        self._vectors.add(self._serial, plan.values, plan.belief)
        self.active.append(self._serial)
        old = self.plans.get(rival)
        if old and not old.superseded_by and self._space.dominates(plan.values, old.values):
            old.superseded_by, old.follows = plan, ()

    def set_blind(self, plans: Iterable[Plan[F]]) -> None:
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
        named = {*self.active, *estimates["vector"].tolist()}
        self.plans = {serial: plan for serial, plan in self.plans.items() if serial in named}


def closure(plans: Iterable[Plan[F]]) -> Iterator[Plan[F]]:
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
