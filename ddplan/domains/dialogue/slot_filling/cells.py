"""The pieces of a study that can run anywhere. Each takes and gives plain data."""

import functools
import itertools
import tempfile
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from ddplan.domains.dialogue.record import Dialogue, Turn
from ddplan.domains.dialogue.slot_filling import rules, strategies
from ddplan.domains.dialogue.slot_filling.evaluators import Return, Simulator, similarities
from ddplan.domains.dialogue.slot_filling.fitted import Fitted, fit
from ddplan.domains.dialogue.slot_filling.labelling import Corpus, Exchange
from ddplan.domains.dialogue.slot_filling.rules import acts_of, labelled
from ddplan.domains.dialogue.slot_filling.strategies import Call, Planner
from ddplan.domains.dialogue.slot_filling.users import Events, UserModel
from ddplan.model import ModelError
from ddplan.policy import MdpPolicy, PomdpPolicy, StopReason, Transition, load_policy, save_policy

_SAMPLE_DIALOGUES = 2
_WATCHED_DIALOGUES = 1000
_POLICIES_KEPT = 16


@dataclass(frozen=True)
class Planned:
    """A strategy, as its policy file. That holds its model's fingerprint, and so identifies it."""

    planner: Planner
    fitted: Fitted = field(compare=False)
    file: bytes = field(repr=False)
    lower: float
    upper: float


class Line(NamedTuple):
    """A turn of a sample dialogue."""

    exchange: Exchange
    reward: float
    progress: tuple[str, ...]
    beliefs: tuple[tuple[Hashable, float], ...]
    """Each slot's likeliest progress, and its probability."""


class Watched(NamedTuple):
    uses: dict[str, float]
    """How often each action is taken, per dialogue."""
    samples: list[list[Line]]


def run(cell: Callable[..., Any], *arguments: Any) -> Any:
    with threadpool_limits(1):
        return cell(*arguments)


def plan(events: Events, user: UserModel, planner: Planner, trials: int) -> Planned:
    fitted = fit(events, user)
    result = strategies.plan(fitted, planner, trials, threads=1)
    if result.stop_reason is StopReason.INTERRUPTED:
        raise KeyboardInterrupt
    if result.stop_reason is StopReason.MEMORY_LIMIT:
        raise MemoryError
    with tempfile.TemporaryDirectory() as folder:
        save_policy(result.policy, path := Path(folder, "policy"))
        return Planned(planner, fitted, path.read_bytes(), result.lower, result.upper)


def returns(
    events: Events,
    user: UserModel,
    seed: int,
    samples: Iterable[int | None],
    planned: Sequence[Planned],
    dialogues: int,
) -> list[list[Return]]:
    """By sample and strategy."""
    simulators = (Simulator(events, user, seed, sample) for sample in samples)
    return [[each.mean_return(_policy(p), dialogues) for p in planned] for each in simulators]


def scores(planned: Planned, corpus: Corpus) -> list[list[float]]:
    return similarities(_policy(planned), corpus, corpus.calls)


def watch(planned: Planned, events: Events, user: UserModel, seed: int) -> Watched:
    """The strategy at work with its own user model."""
    policy, slots, count = _policy(planned), events.settings.slots, _WATCHED_DIALOGUES
    logs = Simulator(events, user, seed).run(policy, count, trajectories=count).trajectories
    uses = Counter(step.action for log in logs for step in log)
    samples = []
    for log in logs[:_SAMPLE_DIALOGUES]:
        call, lines = Call.first(policy, slots), []
        for step in log:
            exchange = _exchange(step, slots)
            call = call if step.action == rules.HANGUP else call.after(step.action, exchange.heard)
            state = step.state if step.action == rules.HANGUP else step.next_state
            likeliest = (
                max(own.items(), key=lambda pair: pair[1]) for own in call.beliefs().values()
            )
            progress = tuple(str(state[f"progress.{slot}"]) for slot in slots)
            lines.append(Line(exchange, step.reward, progress, tuple(likeliest)))
        samples.append(lines)
    return Watched({action: uses[action] / count for action in events.actions}, samples)


def lifelikeness(
    corpus: Corpus, events: Events, user: UserModel, seed: int
) -> dict[str, Any] | None:
    """How well real calls can be told from those in which the user model hears the same prompts.
    None if there are too few, or the extra `dialogue` is not installed."""
    slots, scripts = corpus.settings.slots, iter(corpus.calls)

    class Script:
        def __init__(self) -> None:
            actions = (turn.action for turn in next(scripts))
            self.act = itertools.chain(actions, itertools.repeat(rules.HANGUP)).__next__

        def observe(self, seen: object) -> None:
            pass

    count = len(corpus.calls)
    logs = Simulator(events, user, seed).run(Script, count, trajectories=count).trajectories
    made = [[_exchange(step, slots) for step in log if step.action != rules.HANGUP] for log in logs]
    real = [call[: corpus.settings.max_turns] for call in corpus.calls]
    try:
        from ddplan.domains.dialogue import difference

        found = difference.compare_simulated(
            *(_records(each, slots) for each in (real, made)), seed=seed
        )
    except ModelError:
        return None
    return {key: found.summary()[key] for key in ("distance", "stderr", "p_value")}


def _records(calls: Sequence[Sequence[Exchange]], slots: tuple[str, ...]) -> list[Dialogue]:
    def turn(action: str, said: tuple[str, ...], heard: tuple[str, ...]) -> Turn:
        return Turn(acts_of(action, slots), labelled(said, slots), labelled(heard, slots))

    return [Dialogue(str(n), tuple(itertools.starmap(turn, c))) for n, c in enumerate(calls)]


def _exchange(step: Transition, slots: Sequence[str]) -> Exchange:
    said = tuple(str(step.next_state[f"response.{slot}"]) for slot in slots)
    return Exchange(step.action, said, tuple(str(step.observation[f"heard.{s}"]) for s in slots))


@functools.lru_cache(_POLICIES_KEPT)
def _policy(planned: Planned) -> MdpPolicy | PomdpPolicy:
    """A worker loads each only once."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "policy")).write_bytes(planned.file)
        return load_policy(path, strategies.model_for(planned.fitted, planned.planner))
