"""User models and the recognition model: counts from a corpus, and their Dirichlet posteriors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add.variable import suggestion
from ddplan.domains.dialogue.slot_filling import rules
from ddplan.domains.dialogue.slot_filling.labelling import Corpus
from ddplan.domains.dialogue.slot_filling.rules import RESPONSES
from ddplan.model import ModelError

Table = NDArray[np.float64]
FEATURES = "action", "act", "previous", "progress", "provided"
"""What a response can depend on: the whole system action, what that does to the slot, the action
before it, and the slot's progress and goal."""
_FOLDS = 5


@dataclass(frozen=True)
class UserModel:
    """Each slot's response has a distribution for each setting of the features in `given`."""

    name: str
    given: tuple[str, ...]
    admissible_only: bool = False
    """Whether it forbids the responses that do not fit the act."""
    backoff: "UserModel | None" = None
    least_count: int = 10
    """In a context seen fewer times than this, `backoff` takes over."""

    def __post_init__(self) -> None:
        for feature in self.given:
            if feature not in FEATURES:
                raise ModelError(f"there is no feature {feature!r}{suggestion(feature, FEATURES)}")

    def reads(self, feature: str) -> bool:
        return feature in self.given or bool(self.backoff and self.backoff.reads(feature))


BIGRAM = UserModel("bigram", ("action",))
TRIGRAM = UserModel("trigram", ("action", "previous"), backoff=BIGRAM)
LEVIN = UserModel("levin", ("act",), admissible_only=True)
PIETQUIN = UserModel("pietquin", ("act", "provided"), admissible_only=True)
HMM = UserModel("hmm", ("act", "progress"), admissible_only=True)
USER_MODELS = {user.name: user for user in (BIGRAM, TRIGRAM, LEVIN, PIETQUIN, HMM)}


class Events:
    """Every response in a corpus. A *table* has the axes slot, action, previous action, progress,
    goal and response, with length 1 where it makes no difference. A hangup stands for "no previous
    action" too, since nothing follows one."""

    def __init__(self, corpus: Corpus) -> None:
        self.settings, self.actions = corpus.settings, list(corpus.action_counts)
        slots, numbers = self.settings.slots, {name: i for i, name in enumerate(self.actions)}
        self.acts = np.array(
            [_codes(rules.slot_acts(a, slots), rules.ACTS) for a in self.actions]
        ).T
        """By slot and action."""
        rows = [
            (
                [call_number, numbers[turn.action], numbers[now.previous or rules.HANGUP]],
                [
                    _codes(now.progress, rules.PROGRESS),
                    now.provided,
                    _codes(turn.said, RESPONSES),
                    _codes(turn.heard, RESPONSES),
                ],
            )
            for call_number, call in enumerate(corpus.calls)
            for turn, now in zip(call, corpus.situations(call), strict=False)
        ]
        by_turn, by_slot = (np.array(part, np.int64) for part in zip(*rows, strict=True))
        self.call, self.action, self.previous = by_turn.T[:, :, None]
        self.progress, self.provided, self.said, self.heard = by_slot.transpose(1, 0, 2)
        self.slot = np.arange(len(slots))

    def user_table(
        self, user: UserModel, random: np.random.Generator | None = None, among: Any = True
    ) -> Table:
        """The posterior mean over the responses that it allows; or a draw, over all of them."""
        return self._posterior(user, self._allowed(user) if random is None else 1.0, random, among)

    def left_out(self, user: UserModel) -> int:
        return int(np.count_nonzero(self._at_events(self._allowed(user)) == 0))

    def held_out_log_likelihood(self, user: UserModel) -> float:
        """For a turn, by cross-validation over calls. A forbidden response would make it −inf, so
        here the prior covers every response."""
        total = 0.0
        for fold in range(_FOLDS):
            is_held = self.call % _FOLDS == fold
            chances = self._at_events(self._posterior(user, 1.0, None, ~is_held))
            total += float((np.log(chances) * is_held).sum())
        return total / len(self.call)

    def recognition(self, random: np.random.Generator | None = None) -> list[Table]:
        """For each slot, what is heard given the true responses of its group. A context that never
        occurs backs off to the slot's own response, and that to the response on any slot."""
        size, groups = len(RESPONSES), self.settings.groups
        pooled = _estimate(_count((size, size), self.said, self.heard) + 1, random)
        tables = []
        for slot in self.slot.tolist():
            [group] = [group for group in groups if slot in group]
            alone = [size if other == slot else 1 for other in group]
            if (rate := self.settings.error_rate) is not None:
                table = np.where(np.eye(size), 1 - rate, rate / (size - 1)).reshape(*alone, size)
            else:
                table = pooled.reshape(*alone, size)
                for shape in dict.fromkeys([tuple(alone), (size,) * len(group)]):
                    contexts = [self.said[:, other] for other in group]
                    counts = _count((*shape, size), *contexts, self.heard[:, slot])
                    table = np.where(
                        counts.sum(-1, keepdims=True), _estimate(counts + 1, random), table
                    )
            tables.append(np.broadcast_to(table, (size,) * (len(group) + 1)))
        return tables

    def _posterior(
        self, user: UserModel, prior: Any, random: np.random.Generator | None, among: Any
    ) -> Table:
        by_act = "act" in user.given and "action" not in user.given
        lengths = {"action": len(self.actions), "previous": len(self.actions)}
        lengths |= {"progress": len(rules.PROGRESS), "provided": 2}
        shape = [length if feature in user.given else 1 for feature, length in lengths.items()]
        shape[0] = len(rules.ACTS) if by_act else shape[0]
        first = self.acts[self.slot, self.action] if by_act else self.action
        features = self.slot, first, self.previous, self.progress, self.provided, self.said
        weights = self._at_events(self._allowed(user)) * among
        counts = _count((len(self.slot), *shape, len(RESPONSES)), *features, weights=weights)

        def by_action(table: Table) -> Table:
            return table[self.slot[:, None], self.acts] if by_act else table

        table = by_action(_estimate(counts + 1, random)) * prior
        table /= table.sum(-1, keepdims=True)
        if user.backoff is None:
            return table
        is_rare = by_action(counts).sum(-1, keepdims=True) < user.least_count
        return np.where(is_rare, self._posterior(user.backoff, prior, random, among), table)

    def _allowed(self, user: UserModel) -> Table:
        if not user.admissible_only:
            return np.ones((1,) * 5 + (len(RESPONSES),))
        fits = np.array([np.isin(RESPONSES, rules.ADMISSIBLE[act]) for act in rules.ACTS], float)
        return fits[self.acts][:, :, None, None, None]

    def _at_events(self, table: Table) -> Table:
        features = self.slot, self.action, self.previous, self.progress, self.provided, self.said
        return table[_within(table.shape, features)]


def _codes(values: Sequence[str], known: Sequence[str]) -> list[int]:
    return [known.index(value) for value in values]


def _within(shape: Sequence[int], features: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(codes * (length > 1) for length, codes in zip(shape, features, strict=True))


def _count(shape: Sequence[int], *features: Any, weights: Any = 1.0) -> Table:
    counts = np.zeros(shape)
    np.add.at(counts, _within(shape, features), weights)
    return counts


def _estimate(parameters: Table, random: np.random.Generator | None) -> Table:
    """The mean of each row's Dirichlet distribution, or a draw from it."""
    weights = parameters if random is None else random.standard_gamma(parameters)
    return weights / weights.sum(-1, keepdims=True)
