"""The bounds that hold at every belief: blind policies below, the MDP and the informed bound above.

Each is a value iteration whose every step gives a true bound, so they can be refined a little at a
time, before the search and during it.
"""

import math
from collections.abc import Callable
from typing import Generic

from ddplan.model.belief_graph.space import BeliefSpace
from ddplan.model.representation import F
from ddplan.policy.iterates import Iterates
from ddplan.spudd import ValueIteration

_SLIGHT_WORK = 2_000_000


class InitialBounds(Generic[F]):
    def __init__(self, space: BeliefSpace[F]) -> None:
        self._space = space
        self._actions = range(len(space.model.actions))
        self._last = last = space.last_values()
        self._blind = [ValueIteration(space, self._repeating(a), (last,)) for a in self._actions]
        self._mdp = ValueIteration(space, lambda old: (space.backup(old[0]),), (last,))
        self._informed: ValueIteration[F] | None = None
        self._ranges = dict.fromkeys([*self._blind, self._mdp], (-math.inf, math.inf))
        self.lower, self.upper = -math.inf, math.inf
        """Bounds on the value at the start."""
        self.best_blind: dict[int, Iterates[F]] = {}
        """The action that gives `lower`, with its values."""
        self.size = 0.0
        """The size of the values that those were extrapolated from."""

    def blind(self, action: int) -> Iterates[F]:
        return self._blind[action].iterates

    def blind_bounds(self, steps: int | None) -> dict[int, tuple[F, float]]:
        """The best at the start comes first."""
        each = {action: self.blind(action) for action in (*self.best_blind, *self._actions)}
        return {a: (it.nearest(steps)[0], it.offsets(steps)[0]) for a, it in each.items()}

    def refine(self, tolerance: float, is_hurried: bool = False) -> bool:
        """Take one step towards having the MDP and the blind policies within `tolerance` of their
        limits. False if there is none to take. If it `is_hurried`, the blind policies that do not
        lead get no more work than the MDP has had."""
        iteration = self._next(tolerance, is_hurried)
        if iteration is None:
            return False
        iteration.step()
        iterates = iteration.iterates
        value = self._space.start_value(iterates.nearest(iterates.horizon)[0])
        below, above = iterates.offsets(iterates.horizon)
        self._ranges[iteration] = value + below, value + above
        if iteration is self._mdp or value + below > self.lower:
            self.size = max(self.size, abs(value))
        if iteration is self._mdp:
            self.upper = min(self.upper, value + above)
        elif value + below > self.lower:
            self.lower, self.best_blind = value + below, {self._blind.index(iteration): iterates}
        return True

    def inform(self, tolerance: float, work: float) -> bool:
        """Take one step of the fast informed bound, if it wants one and `work` should cover it."""
        model = self._space.model
        if self._informed is None:
            if self._space.informed_work(_work_per_step(self._mdp)) > work:
                return False
            if model.horizon is None:
                first = tuple(self.action_bounds(None))
            else:
                first = (self._last,) * len(self._actions)
            self._informed = ValueIteration(self._space, self._space.informed_backup, first)
        if not _wants(self._informed, tolerance) or _work_per_step(self._informed) > work:
            return False
        self._informed.step()
        return True

    def action_bounds(self, steps: int | None) -> list[F]:
        """For each action, a vector that bounds its value from above."""
        if steps == 0:
            return [self._last]
        if self._informed and steps is not None and steps <= self._informed.iterates.count:
            return list(self._informed.iterates.nearest(steps))  # Exact, so under the MDP's.
        space, mdp = self._space, self._mdp.iterates
        after = None if steps is None else steps - 1
        future = mdp.nearest(after)[0] + mdp.offsets(after)[1]
        bounds = [space.action_values(future, action) for action in self._actions]
        if self._informed is None or not self._informed.iterates.count:
            return bounds
        # Both lie above the exact informed bound in every state, so their minimum does too.
        informed = self._informed.iterates
        pairs = zip(bounds, informed.nearest(steps), strict=True)
        return [space.minimum(f, g + informed.offsets(steps)[1]) for f, g in pairs]

    def _next(self, tolerance: float, is_hurried: bool) -> ValueIteration[F] | None:
        """The MDP, the leading blind policy and all the others take equal shares of the work."""
        if unstarted := [it for it in (self._mdp, *self._blind) if not it.iterates.count]:
            return unstarted[0]
        leader = self._blind[next(iter(self.best_blind))]
        others = [it for it in self._blind if it is not leader]
        their_work = sum(it.work for it in others)
        if is_hurried and their_work > max(self._mdp.work, _SLIGHT_WORK):
            others = []
        hopeful = [it for it in others if self._ranges[it][1] >= self.lower]
        wanting = [it for it in (self._mdp, leader, *hopeful) if _wants(it, tolerance)]
        return min(
            wanting,
            key=lambda it: (it.work if it is self._mdp or it is leader else their_work, it.work),
            default=None,
        )

    def _repeating(self, action: int) -> Callable[[tuple[F, ...]], tuple[F, ...]]:
        space = self._space
        return lambda old: (space.action_values(old[0], action),)


def _wants(iteration: ValueIteration[F], tolerance: float) -> bool:
    return iteration.iterates.error > tolerance and not iteration.is_stalled


def _work_per_step(iteration: ValueIteration[F]) -> int:
    return 1 + iteration.work // max(iteration.iterates.count, 1)
