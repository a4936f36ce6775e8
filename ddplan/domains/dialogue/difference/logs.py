"""The turns of two sets of dialogues as columns, and the scopes in which they are measured."""

import functools
import operator
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from ddplan.domains.dialogue.difference.tallies import Tally, folded, tally, tally_words
from ddplan.domains.dialogue.record import Act, Dialogue

MAX_STATES = 30
"""The commonest have a scope each; the rest share one."""
_STATE_SHARE = 0.02
"""A prompt's last sentence is a state if it occurs this many times a dialogue."""
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+")
WHOLE, WINDOW, FIRST_STATE = 0, 1, 2


class Logs:
    """Both sets, the first's dialogues before the second's. A field counts only if both log it:
    otherwise the sets would differ by how they were logged."""

    def __init__(self, first: Sequence[Dialogue], second: Sequence[Dialogue], window: int) -> None:
        self.dialogues, self.first_count, self.window = [*first, *second], len(first), window
        self.turns = [turn for dialogue in self.dialogues for turn in dialogue.turns]
        lengths = np.array([len(dialogue.turns) for dialogue in self.dialogues])
        starts = np.cumsum(lengths) - lengths
        self.owner = np.repeat(np.arange(len(lengths)), lengths)
        self.position = np.arange(len(self.turns)) - starts[self.owner]
        self._first_turns = int(lengths[: len(first)].sum())
        self._columns: dict[str, list[Any]] = {}

    def column(self, field: str) -> list[Any]:
        if field not in self._columns:
            self._columns[field] = list(map(operator.attrgetter(field), self.turns))
        return self._columns[field]

    def has(self, *fields: str) -> bool:
        return all(_in_both(self.column(field), self._first_turns) for field in fields)

    def first_of(self, *fields: str) -> str | None:
        return next(filter(self.has, fields), None)

    def about(self, field: str) -> list[Any] | None:
        """A field of the whole dialogue, if both sets have it."""
        values = list(map(operator.attrgetter(field), self.dialogues))
        return values if _in_both(values, self.first_count) else None

    def numbers(self, field: str) -> np.ndarray:
        """NaN where a turn has none."""
        return np.array(self.column(field), dtype=float)

    def unless_absent(self, field: str, values: Any) -> np.ndarray:
        absent = np.fromiter((value is None for value in self.column(field)), bool)
        return np.where(absent, np.nan, values)

    @functools.cached_property
    def words(self) -> Tally:
        return tally_words(self.column("text"))

    @functools.cached_property
    def prompt_words(self) -> Tally:
        return tally_words(self.column("prompt"))

    @functools.cached_property
    def states(self) -> Tally | None:
        """The state that the log names, or else the system's acts, or else how its prompt ends."""
        field = self.first_of("state", "system", "prompt")
        if field is None:
            return None
        naming: Any = {"state": _logged_state, "system": _act_state, "prompt": _prompt_state}[field]
        counts, names = tally(self.column(field), naming)
        visits = counts.sum(axis=0)
        common = np.argsort(-visits, kind="stable")[:MAX_STATES]
        if field == "prompt":
            common = common[visits[common] >= max(5, _STATE_SHARE * len(self.dialogues))]
        if not len(common):
            return None
        kept = counts[:, common]
        other = (counts.sum(axis=1) > kept.sum(axis=1)).astype(np.float32)
        merged = sparse.hstack([kept, sparse.csr_array(other[:, None])], format="csr")
        return Tally(merged, [*(names[state] for state in common), "(other)"])


class Scopes:
    """A cell is one scope of one dialogue: all of it, its window, or one state in its window."""

    def __init__(self, logs: Logs, by_state: bool) -> None:
        turns = np.arange(len(logs.turns))
        early = turns[logs.position < logs.window]
        members, scopes = [turns, early], [np.full(len(turns), WHOLE), np.full(len(early), WINDOW)]
        opening = "in the first turn" if logs.window == 1 else f"in the first {logs.window} turns"
        self.phrases = ["", f" {opening}"]
        if by_state and logs.states:
            visits = logs.states.counts[early].tocoo()
            members.append(early[visits.row])
            scopes.append(FIRST_STATE + visits.col)
            self.phrases += [f' in state "{name}" {opening}' for name in logs.states.names]
        member, count = np.concatenate(members), len(logs.dialogues)
        keys = np.concatenate(scopes).astype(np.int64) * count + logs.owner[member]
        keys, cell = np.unique(keys, return_inverse=True)
        self.scope, self.dialogue = np.divmod(keys, count)
        self.turns = sparse.csr_array(
            (np.ones(len(member), np.float32), (cell, member)), shape=(len(keys), len(turns))
        )
        """Cells by turns. Cells are in order of scope, then of dialogue."""

    def cells(self, scope: int) -> slice:
        return slice(*np.searchsorted(self.scope, [scope, scope + 1]))


def _in_both(values: list[Any], split: int) -> bool:
    return all(any(v is not None for v in side) for side in (values[:split], values[split:]))


def _logged_state(state: str | None) -> list[str]:
    return [state] if state else []


def _act_state(acts: tuple[Act, ...] | None) -> list[str]:
    return ["+".join(sorted({act.name for act in acts}))] if acts else []


def _prompt_state(prompt: str | None) -> list[str]:
    ending = _SENTENCE_END.split((prompt or "").strip()[-120:])[-1]
    return [" ".join(folded(ending).split())] if ending else []
