"""The beliefs of a simulation's graph, by number, each with the policy's action."""

import math
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram
from ddplan.add.store import extended
from ddplan.model.diagrams import listing
from ddplan.policy.belief import Belief
from ddplan.policy.pomdp import PomdpPolicy
from ddplan.policy.simulation import listed_kernels
from ddplan.policy.simulation.edges import Edges
from ddplan.policy.simulation.envelopes import FAN_OUT, forest_of
from ddplan.policy.simulation.listed_kernels import BELIEF, CHANCE, PENDING, Listing

_ROOM = 1 << 20
"""In nodes, or in listed probabilities. The graph starts afresh when its beliefs fill this."""
_NODES_OF_A_BELIEF = 16
_MAX_LISTED_STAGES = 1000
_DEEPEST = 16
"""No tree of vectors has more layers."""


class Beliefs(Protocol):
    @property
    def is_full(self) -> bool: ...
    def keep_only(self, numbers: NDArray[np.int64]) -> None:
        """Forget the others, and number these from 1."""

    def number(self, belief: Belief) -> int: ...
    def belief(self, number: int) -> Belief: ...
    def action(self, number: int) -> int: ...


class DiagramBeliefs:
    def __init__(self, policy: PomdpPolicy) -> None:
        self._policy = policy
        self._known: dict[int, tuple[Belief, int]] = {}
        self._numbers: dict[tuple[Diagram, int | None], int] = {}
        self._nodes = 0

    @property
    def is_full(self) -> bool:
        return self._nodes > _ROOM

    def keep_only(self, numbers: NDArray[np.int64]) -> None:
        self._known = {new: self._known[old] for new, old in enumerate(numbers.tolist(), 1)}
        self._numbers, self._nodes = {}, 0

    def number(self, belief: Belief) -> int:
        model = self._policy.model
        key = belief.diagram, model.horizon and belief.steps_taken
        if key not in self._numbers:
            self._numbers[key] = number = len(self._known) + 1
            self._known[number] = belief, model.action_index(self._policy.action(belief))
            self._nodes += belief.diagram.node_count + _NODES_OF_A_BELIEF
        return self._numbers[key]

    def belief(self, number: int) -> Belief:
        return self._known[number][0]

    def action(self, number: int) -> int:
        return self._known[number][1]


class ListedBeliefs:
    """For an agent with few states, whose beliefs may all differ: the kernel updates them itself,
    many times faster than Python could drive the diagrams. Raises `listing.TooLargeError`."""

    def __init__(self, policy: PomdpPolicy, edges: Edges, world_actions: NDArray[np.int64]) -> None:
        self._policy, self._edges = policy, edges
        model, horizon = policy.model, policy.model.horizon
        if horizon is not None and not 0 < horizon <= _MAX_LISTED_STAGES:
            raise listing.TooLargeError
        stages = [policy.held(steps) for steps in (range(horizon, 0, -1) if horizon else [None])]
        listing.check_size(model, sum(len(vectors) + FAN_OUT for vectors in stages))
        actions = np.array([action for vectors in stages for action, _ in vectors], np.int64)
        starts, states, chances = listing.joint_step(model, set(actions.tolist()))

        self.listing = made = Listing()
        made.sight_count = math.prod(x.size for x in model.sights(at_start=False))
        made.row_starts, made.step = starts, np.rec.fromarrays([states, chances], CHANCE)
        forest = forest_of(listing.by_state(model, [f for _, f in each]).T for each in stages)
        made.roots, made.stage_count = np.array(forest.roots, np.int64), len(stages)
        made.envelopes, made.children = forest.envelopes, forest.children
        made.vector_actions, made.world_actions = actions, world_actions
        made.values, made.pending = np.empty(FAN_OUT), np.empty(_DEEPEST * FAN_OUT, PENDING)
        made.state_count, made.weights = model.state_count, np.zeros(model.state_count)
        made.chances, made.beliefs = np.empty(0, CHANCE), np.zeros(1, BELIEF)
        self.keep_only(np.zeros(0, np.int64))

    @property
    def is_full(self) -> bool:
        return not listed_kernels.has_room(self.listing)

    def keep_only(self, numbers: NDArray[np.int64]) -> None:
        made = self.listing
        kept = made.beliefs[np.append(0, numbers)]
        sizes = kept["end"] - kept["start"]
        moves = kept["end"] - sizes.cumsum()
        chances = made.chances[moves.repeat(sizes) + np.arange(sizes.sum())]
        kept["start"], kept["end"] = kept["start"] - moves, kept["end"] - moves
        made.room = 2 * len(chances) + made.state_count + _ROOM
        made.belief_count, made.belief_room = len(kept), 2 * len(kept) + _ROOM // _NODES_OF_A_BELIEF
        made.chances, made.beliefs = extended(chances, made.room), extended(kept, made.belief_room)

    def number(self, belief: Belief) -> int:
        made = self.listing
        self._edges.make_room(1)
        made.weights[:] = listing.by_state(self._policy.model, [belief.diagram])[:, 0]
        return listed_kernels.number_belief(made, self._edges, belief.steps_taken)

    def belief(self, number: int) -> Belief:
        model, (start, end, steps_taken, _) = self._policy.model, self.listing.beliefs[number]
        listed, weights = self.listing.chances[start:end], np.zeros(model.state_count)
        weights[listed["state"]] = listed["chance"]
        return Belief(self._policy.tracker, listing.from_states(model, weights), int(steps_taken))

    def action(self, number: int) -> int:
        return int(self.listing.beliefs["action"][number])
