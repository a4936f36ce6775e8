"""The step as compressed rows over the listed states, straight from the tables."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram, Variable
from ddplan.add.kernels.tables import NONE, ONE
from ddplan.add.store import extended
from ddplan.model.arrays import row_kernels as kernels
from ddplan.model.arrays import row_layout as layout
from ddplan.model.arrays.operator import reserve
from ddplan.model.arrays.state_walk import number_states
from ddplan.model.arrays.states import StateList
from ddplan.model.model import Model

_SAMPLES = 64
_STATES_AT_ONCE = 1 << 14


class Rows(NamedTuple):
    """State s has the options from `option_starts[s]` to the next start, and a row has entries."""

    option_starts: NDArray[np.int64]
    options: NDArray[Any]
    """Of `row_layout.OPTION`. Unless actions are merged, one for each action, in order."""
    row_starts: NDArray[np.int64]
    successors: NDArray[np.int32]
    probabilities: NDArray[np.float64]
    sights: NDArray[np.int32]
    """Empty if there are none. With them, a row may have one pair of successor and sight twice."""


class RowLister:
    """`rewards` has a diagram for each action. `sights` are observation variables that stay in the
    entries, numbered as one with the last fastest. If it `merges_actions`, a state loses the
    options that another beats whatever the values are."""

    def __init__(
        self,
        model: Model,
        states: StateList,
        rewards: Sequence[Diagram],
        sights: Sequence[Variable] = (),
        merges_actions: bool = False,
    ) -> None:
        self._model, self._states = model, states
        self._held = [*rewards]
        self._lister = lister = layout.Lister()
        self._depths: dict[Variable, int] = {}  # Of each variable's last bit.
        self._lay_out_bits()
        self._lay_out_tables(sights)
        paid = {f: position for position, f in enumerate(dict.fromkeys(rewards))}
        rows = [(f.node, self._deepest(f.support), 0) for f in paid]
        lister.rewards, lister.reward_count = np.array(rows, layout.REWARD), len(rows)
        lister.actions["reward"] = [paid[f] for f in rewards]
        lister.merges_actions = merges_actions
        lister.seen_mask = (16 << len(rewards).bit_length()) - 1
        lister.seen = np.zeros(lister.seen_mask + 1, layout.SEEN)
        lister.options = np.zeros(len(rewards), layout.OPTION)
        lister.merges_entries = any(lister.tables["variable"] == NONE)
        lister.has_sights = bool(sights)
        self._restart(0)
        totals = np.zeros(2)
        sample = np.floor(np.random.default_rng(0).random(_SAMPLES) * states.count)
        model.manager.store.run(kernels.measure, lister, sample, totals)
        self.options, self.entries = (totals / _SAMPLES * states.count).tolist()
        """Estimates from a sample. Shared rows can make the entries far fewer."""
        self.table_count = int(lister.table_count)
        users = lister.tables["end"] - lister.tables["users"]
        self._waiting = float(users @ lister.tables["waits"]) / len(rewards)

    def build(self) -> Rows:
        lister, count, manager = self._lister, self._states.count, self._model.manager
        lister.state_mask = (2 << count.bit_length()) - 1
        reserve(16 * lister.state_mask + 16 * count)
        for seed in range(10):
            lister.state_places = np.zeros(lister.state_mask + 1, layout.PLACE)
            self._restart(seed)
            if manager.store.run(number_states, lister, count):
                break
        lister.changed = NONE
        lister.latest_entries = np.zeros(count * lister.merges_entries, np.int64)
        lister.option_starts, lister.row_starts = np.zeros(count + 1, np.int64), np.zeros(1, int)
        lister.row_places = np.zeros(1, layout.PLACE)
        lister.successors = lister.sights = np.zeros(0, np.int32)
        lister.probabilities = np.zeros(0)
        self._make_room()
        while (done := lister.state) < count:
            entries = lister.entry_count
            try:
                manager.store.run(kernels.list_rows, lister, min(done + _STATES_AT_ONCE, count))
            except layout.ListFullError:
                self._make_room()
            manager.checkpoint(self._work(lister.state - done, lister.entry_count - entries))
        entries = lister.row_starts[lister.row_count]
        return Rows(
            lister.option_starts,
            lister.options[: lister.option_starts[count]],
            lister.row_starts[: lister.row_count + 1],
            lister.successors[:entries],
            lister.probabilities[:entries],
            lister.sights[:entries],
        )

    @property
    def estimated_work(self) -> float:
        return self._work(self._states.count, self.entries)

    def _work(self, states: float, entries: float) -> float:
        options = states * self.options / self._states.count
        by_entry = 0.2 + 1.5 * self._waiting  # Those tables are looked at again for each entry.
        return states * (2 + 0.15 * self.table_count) + 1.2 * options + by_entry * entries

    def _make_room(self) -> None:
        """Untouched zeros take no memory, so the room is generous, and copying is rare."""
        lister, count = self._lister, self._states.count
        if lister.option_starts[lister.state] + lister.action_count > lister.option_room:
            wanted = max(2 * lister.option_room, int(1.2 * self.options)) + lister.action_count
            lister.option_room = min(wanted, (count + 1) * lister.action_count)
            reserve(16 * lister.option_room)
            lister.options = extended(lister.options, lister.option_room)
        if 2 * lister.row_count >= lister.row_mask:
            old = layout.Lister()
            old.row_places, old.row_mask = lister.row_places, lister.row_mask
            size = max(4 * (old.row_mask + 1), 2 << count.bit_length())
            if size > 1 << 32:
                raise MemoryError("the step has too many rows")
            reserve(20 * size)
            lister.row_places, lister.row_mask = np.zeros(size, layout.PLACE), size - 1
            lister.row_starts = extended(lister.row_starts, size // 2 + 2)
            kernels.rehash_rows(lister, old)
        if lister.entry_count == lister.entry_room:
            lister.entry_room = max(2 * lister.entry_room, int(min(self.entries, 2**24)), 16)
            reserve((12 + 4 * lister.has_sights) * lister.entry_room)
            lister.successors = extended(lister.successors, lister.entry_room)
            lister.probabilities = extended(lister.probabilities, lister.entry_room)
            lister.sights = extended(lister.sights, lister.entry_room * lister.has_sights)

    def _restart(self, seed: int) -> None:
        lister = self._lister
        lister.variables["multiplier"] = np.random.PCG64(seed).random_raw(len(lister.variables))
        lister.variables["code"] = lister.settings[:] = lister.key = 0
        for part in (lister.tables, lister.actions):
            part["key"] = part["check"] = 0

    def _lay_out_bits(self) -> None:
        lister, states, bits = self._lister, self._states, list[tuple[int, ...]]()
        for position, x in enumerate(states.variables):
            level, width = x.encoding.level, len(x.encoding.bits)
            bits += [(level + i, position, 1 << (width - 1 - i), 0, 0) for i in range(width)]
            self._depths[x] = len(bits) - 1
        lister.bits, lister.bit_count = np.array([*bits, (0,) * 5], layout.BIT), len(bits)
        lister.bits["scope"][0] = states.scope.node
        lister.bits["care"][0] = ONE if states.reachable is None else states.reachable.node
        lister.settings = np.zeros(len(self._model.manager.layout.owners), np.int8)
        lister.variables = np.zeros(len(states.variables), layout.VARIABLE)

    def _lay_out_tables(self, sights: Sequence[Variable]) -> None:
        lister, variables = self._lister, self._states.variables
        current = {x.next: x for x in variables}
        positions = {x: position for position, x in enumerate(variables)}
        strides = {o: math.prod(x.size for x in sights[i + 1 :]) for i, o in enumerate(sights)}
        wanted = {*current, *sights}
        steps = [action.outcomes_behind(wanted, current).items() for action in self._model.actions]
        users: dict[tuple[Variable, Diagram], list[int]] = {}
        for action, step in enumerate(steps):
            for pair in step:
                users.setdefault(pair, []).append(action)

        def deepest(pair: tuple[Variable, Diagram]) -> int:
            return self._deepest([current.get(pair[0], pair[0]), *pair[1].support])

        users = {pair: users[pair] for pair in sorted(users, key=deepest, reverse=True)}
        self._held += [table for _, table in users]
        read = {*sights, *(x for y, table in users for x in table.support if x is not y)}

        lists, tables, first = list[int](), [], 0
        for (y, table), actions in users.items():
            parents = [x for x in table.support if x in positions]
            starts = len(lists), len(lists) + len(parents)
            lists += [*(positions[x] for x in parents), *actions]
            outcome = y.encoding.level, len(y.encoding.bits), y.size
            role = positions[current[y]] if y in current else NONE, strides.get(y, 0)
            waits = any(x is not y and x not in positions for x in table.support)
            reading = deepest((y, table)), waits, y in read
            places = *starts, len(lists), first
            tables.append((table.node, *outcome, *role, *reading, *places, 0, 0, 0))
            first += y.size
        numbers, programs = {pair: number for number, pair in enumerate(users)}, []
        for step in steps:
            programs.append((len(lists), len(lists) + len(step), 0, 0, 0))
            lists += [numbers[pair] for pair in step]
        lister.tables, lister.table_count = np.array(tables, layout.TABLE), len(tables)
        lister.actions, lister.action_count = np.array(programs, layout.ACTION), len(programs)
        lister.lists, lister.chances = np.array(lists, np.int64), np.zeros(first, layout.CHANCE)
        lister.undrawn = np.zeros(len(tables) + 1, np.int64)

    def _deepest(self, variables: Sequence[Variable]) -> int:
        return max((self._depths.get(x, NONE) for x in variables), default=NONE)
