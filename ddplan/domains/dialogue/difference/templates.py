"""The feature templates, by family: those of the paper's Table 1, and five more families."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ddplan.domains.dialogue.corpora import format_acts
from ddplan.domains.dialogue.difference.logs import WHOLE, WINDOW, Logs
from ddplan.domains.dialogue.difference.tallies import Tally, tally
from ddplan.domains.dialogue.record import Act


class Total(NamedTuple):
    """The sum of a value over a scope's turns, in every scope. NaN is a turn that has none."""

    name: str
    values: np.ndarray


class Mean(NamedTuple):
    name: str
    values: np.ndarray


class Each(NamedTuple):
    """A feature for each thing in a tally, whose name fills the `{}`."""

    name: str
    things: Tally
    scopes: tuple[int, ...]


class Variety(NamedTuple):
    """How many different things a scope has, and how many repeats of them."""

    name: str
    things: Tally


class Overall(NamedTuple):
    """A value for each dialogue."""

    name: str
    values: np.ndarray


Template = Total | Mean | Each | Variety | Overall
Templates = Iterator[Template]


def _turns(logs: Logs) -> Templates:
    yield Total("number of turns", np.ones(len(logs.turns)))


def _reprompts(logs: Logs) -> Templates:
    if field := logs.first_of("system", "prompt"):
        now = logs.column(field)
        same = [bool(b) and a == b for a, b in zip([None, *now], now, strict=False)]
        yield from _events("re-prompts", logs.unless_absent(field, (logs.position > 0) & same))


def _understanding(logs: Logs) -> Templates:
    spoke = logs.words.counts.sum(axis=1) > 0 if logs.has("text") else None
    if logs.has("heard"):
        failed = np.array([_is_empty(acts) for acts in logs.column("heard")])
        yield from _events("failed prompts", logs.unless_absent("heard", failed))
        if spoke is not None:
            yield from _events("parse errors", logs.unless_absent("heard", failed & spoke))
    elif spoke is not None:
        yield from _events("failed prompts", logs.unless_absent("text", ~spoke))


def _barge_in(logs: Logs) -> Templates:
    if logs.has("barge_in"):
        yield from _events("barge-ins", logs.numbers("barge_in"))


def _states(logs: Logs) -> Templates:
    if logs.states:
        yield Each('visits to state "{}"', logs.states, (WHOLE, WINDOW))


def _outcome(logs: Logs) -> Templates:
    if success := logs.about("success"):
        yield Overall("success", np.array(success, dtype=float))
    if outcomes := logs.about("outcome"):
        at_start = [
            None if position else outcomes[owner]
            for owner, position in zip(logs.owner, logs.position, strict=True)
        ]
        yield Each('outcome "{}"', tally(at_start, lambda name: [name] if name else []), (WHOLE,))


def _words(logs: Logs) -> Templates:
    if logs.has("text"):
        yield Each('user says "{}"', logs.words, (WINDOW,))


def _utterances(logs: Logs) -> Templates:
    if logs.has("text"):
        lengths = logs.unless_absent("text", logs.words.counts.sum(axis=1))
        yield Total("number of user words", lengths)
        yield Mean("words in a user utterance", lengths)
        yield Variety("user words", logs.words)


def _timing(logs: Logs) -> Templates:
    times = ("system_start", "system_end", "user_start", "user_end")
    if logs.has("system_end", "user_start"):
        pause = logs.numbers("user_start") - logs.numbers("system_end")
        yield Mean("pause before the user answers (s)", pause)
    if logs.has("user_end", "system_start"):
        next_start = np.where(logs.position > 0, logs.numbers("system_start"), np.nan)
        gap = np.roll(next_start, -1) - logs.numbers("user_end")
        yield Mean("gap before the system responds (s)", gap)
    if logged := [logs.numbers(time) for time in times if logs.has(time)]:
        # A turn lasts until the next begins, so that the turns add up to the dialogue.
        began, ended = np.fmin.reduce(logged), np.fmax.reduce(logged)
        next_began = np.roll(np.where(logs.position > 0, began, np.nan), -1)
        yield Total("duration (s)", np.fmax(next_began, ended) - began)


def _acts(logs: Logs) -> Templates:
    if logs.has("system"):
        yield Each("system act {}", tally(logs.column("system"), act_kinds), (WHOLE, WINDOW))
    if field := logs.first_of("heard", "said"):
        yield Each("user act {}", tally(logs.column(field), act_kinds), (WHOLE, WINDOW))
    if logs.has("tools") and any(logs.column("tools")):
        yield Each("calls to {}", tally(logs.column("tools"), act_kinds), (WHOLE, WINDOW))


def _confidence(logs: Logs) -> Templates:
    if logs.has("confidence"):
        yield Mean("recogniser's confidence", logs.numbers("confidence"))


def _prompts(logs: Logs) -> Templates:
    if logs.has("prompt"):
        lengths = logs.unless_absent("prompt", logs.prompt_words.counts.sum(axis=1))
        yield Mean("words in a system prompt", lengths)


def _wording(logs: Logs) -> Templates:
    if logs.has("prompt"):
        yield Each('system says "{}"', logs.prompt_words, (WINDOW,))


def _labels(logs: Logs) -> Templates:
    """What only labels or a simulator can tell."""
    if logs.has("said", "heard"):
        said, heard = logs.column("said"), logs.column("heard")
        yield Each("true user act {}", tally(said, act_kinds), (WHOLE, WINDOW))
        wrong = [set(act_kinds(a)) != set(act_kinds(b)) for a, b in zip(said, heard, strict=True)]
        yield from _events("misunderstandings", logs.unless_absent("said", wrong))


def act_kinds(acts: tuple[Act, ...] | None) -> list[str]:
    """Without their values, of which there are too many, and which a simulator may not have."""
    return [format_acts([Act(act.name, act.slot)]) for act in acts or ()]


def _events(name: str, happened: np.ndarray) -> Templates:
    yield Total(f"number of {name}", happened)
    yield Mean(f"{name} per turn", happened)


def _is_empty(acts: tuple[Act, ...] | None) -> bool:
    return not acts or (len(acts) == 1 and acts[0].name == "null")


class Family(NamedTuple):
    templates: Callable[[Logs], Templates]
    needs: str


FAMILIES = {
    "states": Family(_states, "states, system acts or prompts that recur"),
    "turns": Family(_turns, "turns"),
    "reprompts": Family(_reprompts, "system acts or prompts"),
    "understanding": Family(_understanding, "recognised acts or the user's words"),
    "barge-in": Family(_barge_in, "barge-in flags"),
    "outcome": Family(_outcome, "success or an outcome"),
    "words": Family(_words, "the user's words"),
    "utterances": Family(_utterances, "the user's words"),
    "timing": Family(_timing, "times"),
    "acts": Family(_acts, "dialogue acts or tool calls"),
    "confidence": Family(_confidence, "the recogniser's confidence"),
    "prompts": Family(_prompts, "the system's words"),
    "wording": Family(_wording, "the system's words"),
    "labels": Family(_labels, "both true and recognised acts"),
}


def on_request(logs: Logs) -> set[str]:
    """The paper keeps to what a running system logs by itself, which labels are not. And where a
    system's acts are logged, the words of its prompts stand in for them, and explain less."""
    return {"labels", "wording"} if logs.has("system") else {"labels"}
