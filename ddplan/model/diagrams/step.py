"""One action's factored step, compiled for both directions: values back, beliefs forward."""

import functools
from collections.abc import Hashable, Iterable, Mapping

import networkx as nx

from ddplan.add import Diagram, Scope, Substitution, Variable
from ddplan.model.arrays.states import count_states
from ddplan.model.model import Action, Model
from ddplan.model.presumming import Presummer
from ddplan.model.schedule import forward_schedule

_FEW_REACHABLE = 4
_LARGEST_WITH_SIGHTS = 1 << 22


class Step:
    """Values and beliefs are written on the unprimed variables, whichever time they speak of.

    An observation that reads only the next state is a *sensor*: it is handled apart from the
    transition, on those same variables. If any observation reads more, or is read by a table, all
    of them are outcomes of the joint step instead, like the next state.
    """

    def __init__(
        self,
        model: Model,
        action: Action,
        current: Mapping[Variable, Variable],
        care: Diagram | None,
        presum: Presummer,
    ) -> None:
        """`current` maps each primed variable to its state variable. Expectations need be right
        only in the states where `care`, if it is given, is not zero."""
        self._manager = model.manager
        self._action, self._current, self._care = action, current, care
        self._moved = {current[x]: x for x in action.tables if x in current}
        self._tables = action.outcomes_behind(action.tables, current)
        self._reads = {x: set(table.support) - {x} for x, table in self._tables.items()}
        self._summed = [*self._moved, *model.transient]
        observations = set(model.observations)
        are_sensors = not any(
            reads & observations or (x in observations and not reads.isdisjoint(self._summed))
            for x, reads in self._reads.items()
        )
        self._unprime = Substitution(self._manager, rename={y: x for x, y in self._moved.items()})
        sensors = model.observations if are_sensors else ()
        self.sensors = {o: self._unprime(self._tables[o]) for o in sensors}
        self._outcomes = [x for x in self._tables if x not in self.sensors]
        self._joint = [] if are_sensors else list(model.observations)
        self._transient = [y for y in model.transient if y in self._tables]
        self._presum = presum
        self._planned: dict[str, list[tuple[Diagram, Scope]]] = {}

    def regress(self, f: Diagram) -> Diagram:
        """E[f(next state, observations) | state]."""
        if self._transient:  # One walk would hold all their combinations.
            f = self._prime(self.backward[0](f) if self.sensors else f)
            return self._flow(
                f, "past" if set(self._joint).isdisjoint(f.support) else "past of joint"
            )
        for substitution in self.backward:
            f = substitution(f)
        return f

    def expected(self, f: Diagram) -> Diagram:
        """E[f | state], for an `f` that is written on the primed variables too, as a reward is."""
        f = self._action.without_kept(f, self._current)
        for substitution in self._eliminating(x for x in f.support if x in self._tables):
            f = substitution(f)
        return f

    def progress(self, belief: Diagram) -> Diagram:
        """The distribution of the next state, and of the observations that are not sensors."""
        return self._unprime(self._flow(belief, "joint"))

    def predict(self, belief: Diagram) -> Diagram:
        """The distribution of the next state alone."""
        return self._unprime(self._flow(belief, "next"))

    def foresee(self, belief: Diagram, states: Scope) -> Diagram:
        """The distribution of the observations that are not sensors."""
        kept = [x for x in states.variables if x not in self._moved]
        return self._flow(belief, "seen").sum(kept)

    @functools.cached_property
    def _prime(self) -> Substitution:
        return Substitution(self._manager, rename=self._moved)

    @functools.cached_property
    def backward(self) -> list[Substitution]:
        """An outcome that no other table reads is averaged out in one fused walk. The others
        become primed in that walk, and go afterwards, children first."""
        parents = {p for x in self._outcomes for p in self._reads[x] if p in self._tables}
        fused = Substitution(
            self._manager,
            rename={self._current[x]: x for x in parents if x in self._current},
            draw={
                self._current.get(x, x): (self._constrained(self._tables[x]), x)
                for x in self._outcomes
                if x not in parents
            },
        )
        sensing = {o: (table, o) for o, table in self.sensors.items()}
        first = [Substitution(self._manager, draw=sensing)] if sensing else []
        return [*first, fused, *self._eliminating(parents)]

    def _constrained(self, table: Diagram) -> Diagram:
        return table if self._care is None else table.constrain(self._care)

    def _eliminating(self, outcomes: Iterable[Variable]) -> list[Substitution]:
        """Substitutions that average out these outcomes, and all that their tables read."""
        needed = set(outcomes)
        if not needed:
            return []
        graph = nx.DiGraph()
        for x in reversed(self._tables):
            if x in needed:
                parents = self._reads[x] & self._tables.keys()
                needed |= parents
                graph.add_node(x)
                graph.add_edges_from((x, parent) for parent in parents)
        return [
            Substitution(
                self._manager, draw={x: (self._constrained(self._tables[x]), x) for x in generation}
            )
            for generation in nx.topological_generations(graph)
        ]

    def _flow(self, f: Diagram, kept: str) -> Diagram:
        if kept not in self._planned:
            self._planned[kept] = self._plan_flow(kept)
        for table, scope in self._planned[kept]:
            f = f.multiply_sum(table, scope)
        return f

    def _plan_flow(self, kept: str) -> list[tuple[Diagram, Scope]]:
        """The tables to multiply by, and what to sum out after each, to be left with `kept`."""
        old, new, seen = [*self._moved], [*self._moved.values()], self._joint
        wanted, summed = {
            "joint": (new + seen, old),
            "next": (new, old + seen),
            "seen": (seen, old + new),
            "past": (new, new + seen),
            "past of joint": (new + seen, new + seen),
        }[kept]
        tables = self._action.outcomes_behind(set(wanted), self._current)
        reads_seen = not tables.keys().isdisjoint(seen)
        tables = self._presum(tables, _LARGEST_WITH_SIGHTS) if reads_seen else self._presum(tables)
        summed = [x for x in (*summed, *self._transient) if x in tables or x in self._moved]
        reads = {y: [x for x in table.support if x is not y] for y, table in tables.items()}
        flow: list[tuple[Diagram, list[Variable]]] = []
        for y, done in forward_schedule(reads, summed):
            table = tables[y] if y else self._manager.constant(1)
            if flow and table is self._manager.constant(1):
                flow[-1][1].extend(done)
            else:
                flow.append((self._constrained(table) if "past" in kept else table, done))
        return [(table, Scope(self._manager, done)) for table, done in flow]


class Steps(dict[int, Step]):
    """Each action's step, compiled when it is first wanted."""

    def __init__(self, model: Model, care: Diagram | None = None) -> None:
        self.model = model
        self.care = care
        self._presum = Presummer(model.transient)
        self._stand_ins: dict[tuple[Variable, ...], list[int]] = {}
        self._current = {x.next: x for x in model.states}

    def constrained(self, f: Diagram) -> Diagram:
        return f if self.care is None else f.constrain(self.care)

    def stand_ins(self, f: Diagram) -> list[int]:
        """For each action, the first that does just the same to the variables of `f`."""
        support = tuple(f.support)
        if support not in self._stand_ins:
            wanted, firsts = {x.next for x in support}, dict[Hashable, int]()
            effects = (a.outcomes_behind(wanted, self._current) for a in self.model.actions)
            self._stand_ins[support] = [
                firsts.setdefault(frozenset(tables.items()), action)
                for action, tables in enumerate(effects)
            ]
        return self._stand_ins[support]

    def __missing__(self, action: int) -> Step:
        self[action] = Step(
            self.model, self.model.actions[action], self._current, self.care, self._presum
        )
        return self[action]


def worth_constraining(model: Model, reachable: Diagram | None) -> Diagram | None:
    """Constraining lets each unreachable state copy a reachable one, so that values differ in no
    more states than can be reached. But it ties variables together that were independent."""
    is_few = _FEW_REACHABLE * count_states(model, reachable) <= model.state_count
    return reachable if is_few else None
