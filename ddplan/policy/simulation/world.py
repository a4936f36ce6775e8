"""A model compiled for sampling, table by table. No state is listed."""

import functools
import weakref
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from ddplan import add
from ddplan.add import Diagram, Variable
from ddplan.model import Model, ModelError
from ddplan.model.diagrams.lookup import Lookups, Place
from ddplan.model.tables import conditionals
from ddplan.policy.simulation import kernels

TERMINAL_TERM = "terminal reward"


class _Programs:
    """All of a `World` that no policy changes. It does not keep its model alive."""

    def __init__(self, model: Model, slots: Mapping[str, int], pays_terminal: bool) -> None:
        self.lookups = lookups = Lookups()
        self.terms: dict[str, int] = {}
        places: dict[str, Place] = {name: (slot, None) for name, slot in slots.items()}
        lookup = functools.cache(lambda f, outcome=None: lookups.add(f, places, outcome))
        code: list[tuple[int, int]] = []

        def program(
            available: Diagram,
            tables: Iterable[tuple[Variable, Diagram]],
            rewards: Iterable[tuple[str, Diagram]],
        ) -> tuple[int, int, int, int]:
            draws = len(code)
            code.extend((lookup(table, x), slots[x.name]) for x, table in tables)
            payments = len(code)
            for name, values in rewards:
                code.append((lookup(values), self.terms.setdefault(name, len(self.terms))))
            return lookup(available), draws, payments, len(code)

        one = model.manager.constant(1)
        programs = [
            program(
                one if action.available is None else model.manager.indicator(action.available),
                action.tables.items(),
                [(term.name, term.values) for term in action.rewards],
            )
            for action in model.actions
        ]
        terminal = [(TERMINAL_TERM, values) for values in model.terminal_rewards if pays_terminal]
        programs.append(program(one, _start_tables(model), terminal))
        self.actions = np.array(programs, kernels.ACTION)
        self.instructions = np.array(code, kernels.INSTRUCTION)
        self.at_rest = lookup(_at_rest(model))


_compiled: weakref.WeakKeyDictionary[Model, dict[bool, _Programs]] = weakref.WeakKeyDictionary()
"""Several policies are often run in one world."""


class World:
    def __init__(self, model: Model, pays_terminal: bool) -> None:
        self.model = model
        self.variables = [*model.states, *(x.next for x in model.states), *model.observations]
        self.slots = {x.name: slot for slot, x in enumerate(self.variables)}
        known = _compiled.setdefault(model, {})
        if pays_terminal not in known:
            known[pays_terminal] = _Programs(model, self.slots, pays_terminal)
        programs = known[pays_terminal]
        self.lookups, self.terms = programs.lookups.copy(), programs.terms
        self.machine = machine = kernels.Machine()
        machine.actions, machine.instructions = programs.actions, programs.instructions
        machine.action_count, machine.variable_count = len(model.actions), len(model.states)
        machine.slot_count, machine.at_rest = len(self.variables), programs.at_rest

    def finish(self) -> None:
        """Call once every lookup has been added."""
        self.machine.jumps, self.machine.outcomes = self.lookups.arrays()

    def place_of(self, variable: Variable) -> tuple[int, list[int]]:
        """Where the world has a variable of the agent's model, going by names."""
        if variable.name not in self.slots:
            raise ModelError(f"the agent sees {variable.name!r}, which the world does not have")
        slot = self.slots[variable.name]
        try:
            return slot, [variable.index(value) for value in self.variables[slot].values]
        except ValueError as error:
            raise ModelError(f"the world has a value that the agent does not: {error}") from None

    def read(self, codes: Sequence[int], variables: Sequence[Variable]) -> dict[str, Hashable]:
        slots = [self.slots[x.name] for x in variables]
        return {self.variables[s].name: self.variables[s].values[codes[s]] for s in slots}


def _start_tables(model: Model) -> Iterator[tuple[Variable, Diagram]]:
    """The start, by the chain rule, as the tables of a step."""
    for group, joint in model.start.items():
        firsts = {x: x.next for x in group}
        yield from conditionals(joint.rename(firsts), list(firsts.values()))


def _at_rest(model: Model) -> Diagram:
    """1 in the states that every action keeps as they are, and pays nothing in."""
    manager = model.manager
    staying = add.Substitution(manager, rename={x.next: x for x in model.states})
    sights = add.Scope(manager, model.observations)
    wanted: dict[tuple[Diagram, int], None] = {}
    for action in model.actions:
        wanted |= {(term.values, 0): None for term in action.rewards}
        wanted |= {(f, 1): None for x, f in action.tables.items() if x not in model.observations}
    at_rest, nowhere = manager.constant(1), manager.constant(0)
    for f, value in wanted:
        at_rest = add.where(staying(at_rest * (f - value)), 0, at_rest).min(sights)
        if at_rest is nowhere:
            break
    return at_rest
