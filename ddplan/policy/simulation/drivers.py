"""One driver for each kind of policy."""

import contextlib
import functools
import inspect
import math
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram
from ddplan.add.arrays import evaluator
from ddplan.add.kernels.tables import NONE
from ddplan.model import Model, ModelError
from ddplan.model.diagrams.listing import TooLargeError
from ddplan.policy.belief import BeliefTracker
from ddplan.policy.locking import exclusive
from ddplan.policy.mdp import MdpPolicy, unreachable
from ddplan.policy.pomdp import PomdpPolicy
from ddplan.policy.simulation import kernels
from ddplan.policy.simulation.beliefs import Beliefs, DiagramBeliefs, ListedBeliefs
from ddplan.policy.simulation.by_arrays import ByArrays
from ddplan.policy.simulation.driver import Driver
from ddplan.policy.simulation.edges import EDGE, START
from ddplan.policy.simulation.world import World


def driver_for(policy: Any, world: World, length: int) -> Driver:
    if not isinstance(policy, MdpPolicy | PomdpPolicy):
        return _ByHand(world, policy)
    model = policy.model
    actions = np.array([world.model.action_index(action.name) for action in model.actions])
    if isinstance(policy, PomdpPolicy):
        if policy.only_action is None:
            return (ByArrays if policy.tracker.arrays else _BeliefGraph)(world, policy, actions)
        choices = [model.manager.constant(policy.only_action)]
    elif not policy.has_rule:
        return _ByTerms(world, policy, actions)
    elif model.horizon is None or policy.solution.iterates is None:
        choices = [policy.rule()] if length else []
    else:
        choices = [policy.rule(steps + 1) for steps in range(policy.solution.iterates.count)]
    actions = np.append(actions, NONE)  # Where the policy has none, its rule gives −1.

    @functools.cache
    def lookup(f: Diagram) -> int:
        places = {x.name: world.place_of(x) for x in f.support}
        return world.lookups.add(f.map(lambda own: actions[own.astype(int)]), places)

    world.machine.choices = np.array([lookup(choice) for choice in choices], np.int64)
    world.machine.choice_count = len(choices)
    return _ByLookup(world)


class _ByLookup(Driver):
    def serve(self, batch: kernels.Batch, waiting: NDArray[np.int32]) -> None:
        raise unreachable(self.world.read(batch.codes[:, waiting[0]], self.world.model.states))


class _ByTerms(Driver):
    """Adds up each action's value, for a policy whose rule may be too large to write down."""

    def __init__(self, world: World, policy: MdpPolicy, actions: NDArray[np.int64]) -> None:
        super().__init__(world)
        self.model, self._policy, self._world_actions = policy.model, policy, actions
        self._variables = policy.solution.model.states
        self._places = [world.place_of(x) for x in self._variables]
        self._stages: dict[int | None, tuple[list[Diagram], list[list[int]]]] = {}

    @exclusive
    def serve(self, batch: kernels.Batch, waiting: NDArray[np.int32]) -> None:
        solution, horizon = self._policy.solution, self.model.horizon
        backups = solution.iterates.count if solution.iterates else 1
        steps = horizon and min(horizon - batch.step, backups)
        if steps not in self._stages:
            numbers: dict[Diagram, int] = {}
            by_action = self._policy.action_terms(steps)
            rows = [[numbers.setdefault(f, len(numbers)) for f in terms] for terms in by_action]
            self._stages[steps] = list(numbers), rows
        columns = [np.take(codes, batch.codes[slot, waiting]) for slot, codes in self._places]
        codes = np.stack(columns, axis=1)
        value_at = evaluator(solution.model.manager, self._variables, codes)
        if solution.reachable is not None and not (covered := value_at(solution.reachable)).all():
            state = batch.codes[:, waiting[covered.argmin()]]
            raise unreachable(self.world.read(state, self.world.model.states))
        distinct, rows = self._stages[steps]
        table = np.array(list(map(value_at, distinct)))
        values = [table[own].sum(0) for own in rows]
        batch.given[waiting] = self._world_actions[np.argmax(values, axis=0)]


class _BeliefGraph(Driver):
    """Episodes mostly meet the same beliefs, so each update and each choice of action is computed
    once, and entered as an edge for the kernel to follow."""

    def __init__(self, world: World, policy: PomdpPolicy, actions: NDArray[np.int64]) -> None:
        super().__init__(world)
        self.model, self._policy, self._world_actions = policy.model, policy, actions
        variables = policy.model.sights(at_start=False)
        places = [world.place_of(x) for x in variables]
        sights = np.zeros(len(places), kernels.SIGHT)
        sights["slot"] = [slot for slot, _ in places]
        sights["multiplier"] = np.random.SeedSequence(0).generate_state(len(places), np.uint64) | 1
        world.machine.sights, world.machine.sight_count = sights, len(sights)
        self._beliefs: Beliefs = DiagramBeliefs(policy)
        with contextlib.suppress(TooLargeError):
            self._beliefs = listed = ListedBeliefs(policy, self.edges, actions)
            self.listing, shares = listed.listing, list[int]()
            for position, (_, codes) in enumerate(places):
                sights["shares"][position] = len(shares)
                stride = math.prod(x.size for x in variables[position + 1 :])
                shares += [stride * code for code in codes]
            world.machine.sight_shares = np.array(shares, np.int64)

    @exclusive
    def serve(self, batch: kernels.Batch, waiting: NDArray[np.int32]) -> None:
        beliefs, model = self._beliefs, self.model
        if beliefs.is_full:
            kept = np.union1d(batch.beliefs, [START])
            batch.beliefs[:] = kept.searchsorted(batch.beliefs)
            beliefs.keep_only(kept[1:])
            self.edges.clear(self.edges.capacity)
            return
        if self.edges.make_room(1):
            return
        wanted = zip(batch.beliefs[waiting].tolist(), batch.sights[waiting].tolist(), strict=True)
        new = []
        for (source, sight), episode in dict(zip(wanted, waiting.tolist(), strict=True)).items():
            seen = self.world.read(batch.codes[:, episode], model.sights(source == START))
            before, taken = None, None
            if source != START:
                before, taken = beliefs.belief(source), beliefs.action(source)
            after, is_possible = self._policy.tracker.recover(before, taken, seen)
            target = beliefs.number(after)
            action = self._world_actions[beliefs.action(target)]
            new.append((sight, source, target, action, not is_possible))
            if beliefs.is_full:  # The rest will ask again.
                break
        self.edges.add(np.array(new, EDGE))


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

    def serve(self, batch: kernels.Batch, waiting: NDArray[np.int32]) -> None:
        model, actions = self.world.model, []
        for episode, row in zip(waiting.tolist(), batch.codes[:, waiting].T.tolist(), strict=True):
            agent = self._agents[episode]
            if seen := self.world.read(row, model.sights(at_start=batch.step == 0)):
                agent.observe(seen)
            name = agent.act()
            if not isinstance(name, str):
                raise ModelError(f"a policy must return an action's name, not {name!r}")
            actions.append(model.action_index(name))
        batch.given[waiting] = actions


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
