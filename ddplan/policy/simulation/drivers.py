"""What chooses the actions in a simulation: one driver for each kind of policy."""

import functools
import inspect
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram
from ddplan.model import Model, ModelError
from ddplan.policy.belief import Belief, BeliefTracker
from ddplan.policy.mdp import MdpPolicy
from ddplan.policy.pomdp import PomdpPolicy
from ddplan.policy.simulation import kernels
from ddplan.policy.simulation.world import World

_GRAPH_NODES = 1 << 21
"""The belief graph starts afresh when its diagrams have this many nodes."""
_NODES_OF_A_BELIEF = 16


class Driver:
    """This one leaves the choice to the lookups in `machine.choices`, if there are any."""

    def __init__(self, world: World) -> None:
        self.world = world
        self._empty_edges(1)

    def begin(self, count: int) -> None:
        """A new batch of episodes is about to start."""

    def serve(self, episodes: kernels.Episodes, waiting: NDArray[np.intp], codes: Any) -> None:
        """Let these episodes go on. `codes` has a row for each episode of the batch."""

    def _empty_edges(self, capacity: int) -> None:
        self.world.machine.edges = np.zeros(capacity, kernels.EDGE)
        self.world.machine.edge_capacity = capacity


def driver_for(policy: Any, world: World, length: int) -> Driver:
    if not isinstance(policy, MdpPolicy | PomdpPolicy):
        return _ByHand(world, policy)
    model = policy.model
    actions = np.array([world.model.action_index(action.name) for action in model.actions], float)
    if isinstance(policy, PomdpPolicy):
        if policy.only_action is None:
            return _BeliefGraph(world, policy)
        choices = [model.manager.constant(policy.only_action)]
    elif model.horizon is None or policy.iterates is None:
        choices = [policy.action_diagram()] if length else []
    else:
        choices = [policy.action_diagram(steps + 1) for steps in range(policy.iterates.count)]

    @functools.cache
    def lookup(f: Diagram) -> int:
        places = {x.name: world.place_of(x) for x in f.support}
        return world.lookups.add(f.map(lambda own: actions[own.astype(int)]), places)

    world.machine.choices = np.array([lookup(choice) for choice in choices], np.int64)
    world.machine.choice_count = len(choices)
    return Driver(world)


class _BeliefGraph(Driver):
    """Episodes mostly meet the same beliefs, so each update and each choice of action is computed
    once, and entered as an edge for the kernel to follow."""

    def __init__(self, world: World, policy: PomdpPolicy) -> None:
        super().__init__(world)
        self._policy = policy
        slots = [world.place_of(x)[0] for x in policy.model.sights(at_start=False)]
        sights = np.zeros(len(slots), kernels.SIGHT)
        sights["slot"] = slots
        sights["multiplier"] = np.random.SeedSequence(0).generate_state(len(slots), np.uint64) | 1
        world.machine.sights, world.machine.sight_count = sights, len(sights)
        self._forget()

    def serve(self, episodes: kernels.Episodes, waiting: NDArray[np.intp], codes: Any) -> None:
        sources = episodes["belief"][waiting].tolist()
        if self._nodes > _GRAPH_NODES:
            known = self._beliefs
            self._forget()
            sources = [source and self._number(known[source][0]) for source in sources]
            episodes["belief"][waiting] = sources
        wanted = zip(sources, episodes["sight"][waiting].tolist(), strict=True)
        model, edges = self._policy.model, []
        for (source, sight), episode in dict(zip(wanted, waiting.tolist(), strict=True)).items():
            before, action, _ = self._beliefs[source]
            seen = self.world.read(codes[episode].tolist(), model.sights(at_start=not source))
            after, is_possible = self._policy.tracker.recover(before, action, seen)
            target = self._number(after)
            edges.append((sight, source, target, self._beliefs[target][2], not is_possible))
        self._enter(np.array(edges, kernels.EDGE))

    def _number(self, belief: Belief) -> int:
        key = belief.diagram, self._policy.model.horizon and belief.steps_taken
        if key not in self._numbers:
            name = self._policy.action(belief)
            own, worlds = self._policy.model.action_index(name), self.world.model.action_index(name)
            self._numbers[key] = len(self._beliefs)
            self._beliefs.append((belief, own, worlds))
            self._nodes += belief.diagram.node_count + _NODES_OF_A_BELIEF
        return self._numbers[key]

    def _enter(self, edges: kernels.Edges) -> None:
        machine = self.world.machine
        self._edge_count += len(edges)
        if 2 * self._edge_count > machine.edge_capacity:
            edges = np.concatenate([machine.edges[machine.edges["target"] > 0], edges])
            self._empty_edges(4 << self._edge_count.bit_length())
        kernels.add_edges(machine, edges)

    def _forget(self) -> None:
        self._beliefs: list[tuple[Any, Any, Any]] = [(None, None, None)]
        """Each with its action, in the agent's model and in the world. The first is the start."""
        self._numbers: dict[tuple[Diagram, int | None], int] = {}
        self._nodes = self._edge_count = 0
        self._empty_edges(1)


class _ByHand(Driver):
    """Asks the user's code at every step, since it may be random or keep notes."""

    def __init__(self, world: World, policy: Any) -> None:
        super().__init__(world)
        self._make: Callable[[], Any] = policy
        if not inspect.isclass(policy):
            if not callable(policy):
                raise TypeError(
                    "a policy is a solver's, a function, or a class with act and observe"
                )
            tracker = BeliefTracker(world.model) if world.model.is_pomdp else None
            self._make = lambda: _FunctionAgent(policy, world.model, tracker)

    def begin(self, count: int) -> None:
        self._agents = [self._make() for _ in range(count)]

    def serve(self, episodes: kernels.Episodes, waiting: NDArray[np.intp], codes: Any) -> None:
        model, actions = self.world.model, []
        steps, rows = episodes["step"][waiting].tolist(), codes[waiting].tolist()
        for episode, step, row in zip(waiting.tolist(), steps, rows, strict=True):
            agent = self._agents[episode]
            if seen := self.world.read(row, model.sights(at_start=step == 0)):
                agent.observe(seen)
            name = agent.act()
            if not isinstance(name, str):
                raise ModelError(f"a policy must return an action's name, not {name!r}")
            actions.append(model.action_index(name))
        episodes["action"][waiting] = actions


class _FunctionAgent:
    """Calls a function on the state of an MDP, or on the belief in a POMDP."""

    def __init__(
        self, function: Callable[[Any], str], model: Model, tracker: BeliefTracker | None
    ) -> None:
        self._function, self._tracker = function, tracker
        self._situation: Any = tracker.start() if tracker and not model.observed else None
        if not model.is_pomdp:
            self._situation = {}

    def observe(self, seen: Mapping[str, Hashable]) -> None:
        if self._tracker is None:
            self._situation = seen
        elif self._situation is None:
            self._situation = self._tracker.start(seen)
        else:
            self._situation = self._situation.update(self._action, seen)

    def act(self) -> str:
        self._action = self._function(self._situation)
        return self._action
