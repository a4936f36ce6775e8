"""The three ways of judging a strategy (Kim, Kim and Kim, 2011)."""

import math
import statistics
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ddplan.domains.dialogue.slot_filling import models, rules
from ddplan.domains.dialogue.slot_filling.fitted import Fitted, fit
from ddplan.domains.dialogue.slot_filling.labelling import Corpus, Exchange
from ddplan.domains.dialogue.slot_filling.strategies import Call, Strategy, runnable
from ddplan.domains.dialogue.slot_filling.users import USER_MODELS, Events, UserModel
from ddplan.model import ModelError
from ddplan.policy import Simulation, simulate

METRICS = "rr", "sq", "rsa"
_Z95 = statistics.NormalDist().inv_cdf(0.975)


class Return(NamedTuple):
    mean: float
    ci95: float
    """A half-width."""
    surprises: int
    """Turns whose recognised responses the strategy's own model calls impossible."""


class Robustness(NamedTuple):
    mean: float
    """Over the sampled models."""
    ci95: float
    bias: float
    """The mean return in the estimated model, less `mean`."""
    variance: float
    """Between the models, with `noise` taken out."""
    noise: float
    """The variance that simulation alone gives one model's mean."""


class Agreement(NamedTuple):
    similarity: float
    correlation: float | None
    """With the calls' returns. None if either is the same for every call."""
    area: float | None
    """Under the regression line of return on similarity, from 0 to 1."""


class Simulator:
    """One user and recogniser: the estimated ones, or the draw numbered `sample`. A seed gives
    every strategy the same ones, and the same luck."""

    def __init__(
        self, events: Events, user: UserModel, seed: int, sample: int | None = None
    ) -> None:
        key = [seed, zlib.crc32(user.name.encode()), 0 if sample is None else sample + 1]
        random = np.random.default_rng(key)
        self._seed = int(random.integers(2**62))
        self.fitted: Fitted = fit(events, user, None if sample is None else random)
        self._world = models.world(self.fitted)

    def run(self, strategy: Any, dialogues: int, trajectories: int = 0) -> Simulation:
        settings = self.fitted.settings
        return simulate(
            runnable(strategy, settings.slots),
            self._world,
            episodes=dialogues,
            seed=self._seed,
            horizon=settings.max_turns,
            trajectories=trajectories,
        )

    def mean_return(self, strategy: Strategy, dialogues: int) -> Return:
        if dialogues < 2:
            raise ModelError("an interval needs 2 or more dialogues")
        found = self.run(strategy, dialogues)
        if found.interrupted:
            raise KeyboardInterrupt
        return Return(found.mean, _Z95 * found.stderr, found.surprises)


def cross_model(
    strategy: Strategy,
    corpus: Corpus,
    users: Iterable[UserModel] = USER_MODELS.values(),
    dialogues: int = 1000,
    seed: int = 0,
) -> dict[str, Return]:
    """The mean return with each user model as the simulator."""
    events = Events(corpus)
    return {u.name: Simulator(events, u, seed).mean_return(strategy, dialogues) for u in users}


def bias_variance(
    strategy: Strategy,
    corpus: Corpus,
    users: Iterable[UserModel] = USER_MODELS.values(),
    samples: int = 30,
    dialogues: int = 1000,
    seed: int = 0,
) -> dict[str, Robustness]:
    """The same, over models drawn from each one's posterior."""
    events, found = Events(corpus), {}
    for user in users:
        simulators = (Simulator(events, user, seed, sample) for sample in (None, *range(samples)))
        estimated, *sampled = (each.mean_return(strategy, dialogues) for each in simulators)
        found[user.name] = robustness(estimated, sampled)
    return found


def robustness(estimated: Return, sampled: Sequence[Return]) -> Robustness:
    if len(sampled) < 2:
        raise ModelError("a variance needs 2 or more sampled models")
    means = [each.mean for each in sampled]
    mean, spread = statistics.fmean(means), statistics.variance(means)
    noise = statistics.fmean((each.ci95 / _Z95) ** 2 for each in sampled)
    ci95 = _Z95 * math.sqrt(spread / len(means))
    return Robustness(mean, ci95, estimated.mean - mean, max(spread - noise, 0.0), noise)


def corpus_correlation(strategy: Strategy, corpus: Corpus) -> dict[str, Agreement]:
    """Whether the calls that went well are those in which the system did as the strategy would."""
    return agreement(similarities(strategy, corpus, corpus.calls), corpus)


def similarities(
    strategy: Strategy, corpus: Corpus, calls: Iterable[Sequence[Exchange]]
) -> list[list[float]]:
    """For each call, the mean of each metric over its turns and its hangup."""
    slots, decisions, found = corpus.settings.slots, {}, []
    first = Call.first(strategy, slots)
    for call in calls:
        now, scores = first, []
        for turn in (*call, None):
            # An MDP's choice follows from the situation, which recurs far more than a history does.
            key = now.turns if now.belief or callable(strategy) else now.situation
            if key not in decisions:
                decisions[key] = now.decide()
            scores.append(similarity(turn.action if turn else rules.HANGUP, *decisions[key], slots))
            now = now.after(turn.action, turn.heard) if turn else now
        found.append(np.mean(scores, axis=0).tolist())
    return found


def similarity(
    taken: str, chosen: str, values: Mapping[str, float], slots: Sequence[str]
) -> tuple[float, float, float]:
    """Reciprocal rank, softmax of the values, and the share of speech acts in common."""
    own, best = values.get(taken, -math.inf), max(values.values())
    rank = 1 + sum(value > own and not math.isclose(value, own) for value in values.values())
    softmax = math.exp(own - best) / sum(math.exp(value - best) for value in values.values())
    ours, theirs = _items(taken, slots), _items(chosen, slots)
    return 1 / rank, softmax, len(ours & theirs) / len(ours | theirs) if ours | theirs else 1.0


def agreement(scores: Sequence[Sequence[float]], corpus: Corpus) -> dict[str, Agreement]:
    returns, found = [corpus.discounted_return(call) for call in corpus.calls], {}
    for metric, own in zip(METRICS, zip(*scores, strict=True), strict=True):
        correlation = area = None
        if len(set(own)) > 1 and len(set(returns)) > 1:
            slope, intercept = statistics.linear_regression(own, returns)
            correlation, area = statistics.correlation(own, returns), intercept + slope / 2
        found[metric] = Agreement(statistics.fmean(own), correlation, area)
    return found


def _items(action: str, slots: Sequence[str]) -> set[tuple[str, str | None]]:
    if action == rules.HANGUP:
        return {(action, None)}
    acts = (rules.REQUEST if a == rules.GREETING else a for a in rules.slot_acts(action, slots))
    return {(act, slot) for act, slot in zip(acts, slots, strict=True) if act != rules.NULL}
