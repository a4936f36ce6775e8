"""From a corpus's acts to one system act and one response for each slot."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ddplan.add.variable import suggestion
from ddplan.domains.dialogue.corpora import parse_acts
from ddplan.domains.dialogue.record import Act, Dialogue
from ddplan.domains.dialogue.slot_filling import rules
from ddplan.domains.dialogue.slot_filling.rules import EXPLICIT, IMPLICIT, NULL, REQUEST, Situation
from ddplan.domains.dialogue.slot_filling.settings import MAX_ACTIONS, Settings
from ddplan.model import ModelError

_BY_PRIORITY = EXPLICIT, REQUEST, IMPLICIT


class Exchange(NamedTuple):
    """One turn. The responses are by slot."""

    action: str
    said: tuple[str, ...]
    heard: tuple[str, ...]


@dataclass(frozen=True)
class Corpus:
    """Calls that are cut where the slot filling ends, before the hangup."""

    settings: Settings
    calls: list[list[Exchange]]
    name: str = "corpus"

    @property
    def action_counts(self) -> dict[str, int]:
        """The model's actions, in its order."""
        counts = Counter(exchange.action for call in self.calls for exchange in call)
        labeller = Labeller(self.settings)
        extra = (labeller.checked_action(text) for text in self.settings.extra_actions)
        names = sorted({*counts, *extra} - {rules.GREETING})
        return {name: counts[name] for name in (rules.GREETING, *names)} | {
            rules.HANGUP: len(self.calls)
        }

    def situations(self, call: Sequence[Exchange]) -> list[Situation]:
        """The true one before each turn, and before the hangup."""
        slots = self.settings.slots
        return list(
            itertools.accumulate(
                call,
                lambda now, turn: now.after(turn.action, turn.said, slots),
                initial=Situation.first(slots),
            )
        )

    def rewards(self, call: Sequence[Exchange]) -> list[float]:
        """Of each turn, and of the hangup."""
        pairs = zip(
            self.situations(call), [*(turn.action for turn in call), rules.HANGUP], strict=True
        )
        return [now.reward(a, self.settings.slots, self.settings.rewards) for now, a in pairs]

    def discounted_return(self, call: Sequence[Exchange]) -> float:
        return sum(r * self.settings.discount**t for t, r in enumerate(self.rewards(call)))


class Labeller:
    def __init__(self, settings: Settings) -> None:
        self._slots = settings.slots
        self._system, self._user = settings.system_meanings(), settings.user_meanings()

    def prompt(self, acts: Iterable[Act]) -> list[Act]:
        """In our own names, without those that we have none for."""
        return [
            act._replace(name=self._system[act.name]) for act in acts if act.name in self._system
        ]

    def action(self, prompt: Sequence[Act]) -> str:
        names = {act.name for act in prompt}
        for whole in (rules.HANGUP, rules.GREETING):
            if whole in names:
                return whole
        pairs = {(act.name, act.slot) for act in prompt}
        acts = [next((a for a in _BY_PRIORITY if (a, slot) in pairs), NULL) for slot in self._slots]
        return rules.action_name(acts, self._slots)

    def checked_action(self, text: str) -> str:
        for act in (acts := [act for act in parse_acts(text) if act.name != NULL]):
            if self._system.get(act.name) not in _BY_PRIORITY:
                hint = suggestion(act.name, _BY_PRIORITY)
                raise ModelError(f"in the action {text!r}, there is no act {act.name!r}{hint}")
            if act.slot not in self._slots:
                hint = suggestion(act.slot, self._slots)
                raise ModelError(f"in the action {text!r}, there is no slot {act.slot!r}{hint}")
        return self.action(self.prompt(acts))

    def answer(self, prompt: Sequence[Act], acts: Iterable[Act]) -> list[Act]:
        """In our own names. "This" is the one slot that was requested or explicitly confirmed."""
        asked = {act.slot for act in prompt if act.name in (REQUEST, EXPLICIT)}
        this = asked.pop() if len(asked) == 1 else "this"
        return [
            Act(self._user[name], this if slot == "this" else slot, value)
            for name, slot, value in acts
            if name in self._user
        ]

    def responses(self, prompt: Sequence[Act], answer: Sequence[Act]) -> tuple[str, ...]:
        acts = rules.slot_acts(self.action(prompt), self._slots)
        offered = {(act.slot, act.name): act.value for act in prompt}
        pairs = zip(self._slots, acts, strict=True)
        return tuple(_response(slot, act, offered.get((slot, act)), answer) for slot, act in pairs)


def _response(slot: str, act: str, offered: str | None, answer: Sequence[Act]) -> str:
    own = {each.name for each in answer if each.slot == slot}
    if labels := [response for response in rules.RESPONSES if response in own]:
        return labels[0]
    loose = {each.name for each in answer if each.slot in (None, slot)}
    values = {each.value for each in answer if each.slot == slot and each.name == "inform"}
    differs = offered is not None and bool(values - {offered, None})
    negates = not loose.isdisjoint(["negate", rules.NO])
    if act == EXPLICIT:
        if negates or differs or "deny" in own:
            return rules.NO
        if values or not loose.isdisjoint(["affirm", rules.YES]):
            return rules.YES
    elif values:
        return rules.PROVIDE if act != IMPLICIT else rules.CORRECT if differs else rules.REPROVIDE
    elif "deny" in own or (act == IMPLICIT and negates and all(a.slot is None for a in answer)):
        return rules.REJECT
    return rules.QUESTION if "ask" in own else NULL


def label(
    dialogues: Iterable[Dialogue], settings: Settings | None = None, name: str = "corpus"
) -> Corpus:
    settings = settings or Settings()
    labeller = Labeller(settings)
    cut = [(dialogue, _prompts(dialogue, labeller)) for dialogue in dialogues]
    asked = {act.slot for _, prompts in cut for prompt in prompts for act in prompt if act.slot}
    settings = dataclasses.replace(settings, slots=settings.slots or tuple(sorted(asked)))
    if asked.isdisjoint(settings.slots):
        hint = f"; it asks about {', '.join(sorted(asked)[:12])}" if asked else ""
        raise ModelError(
            f"the corpus's system never requests or confirms a slot of the settings{hint}; "
            "check `slots`, and give the corpus's names for acts under `system_acts`"
        )
    labeller = Labeller(settings)
    calls = [
        [
            _exchange(dialogue, turn, prompt, labeller, settings)
            for turn, prompt in enumerate(prompts)
        ]
        for dialogue, prompts in cut
        if prompts
    ]
    corpus = Corpus(settings, calls, name)
    if not any(set(turn.said) != {NULL} for call in calls for turn in call):
        raise ModelError(
            "the corpus's users never say anything about a slot; "
            "give its names for their acts under `user_acts` in the settings"
        )
    if (count := len(corpus.action_counts)) > MAX_ACTIONS:
        raise ModelError(f"the corpus has {count} distinct actions, and the most is {MAX_ACTIONS}")
    return corpus


def _prompts(dialogue: Dialogue, labeller: Labeller) -> list[list[Act]]:
    prompts = []
    for number, turn in enumerate(dialogue.turns):
        if turn.system is None:
            raise ModelError(f"{_place(dialogue, number)} has no system acts")
        prompt = labeller.prompt(turn.system)
        if any(act.name == rules.HANGUP for act in prompt):
            break
        prompts.append(prompt)
    return prompts


def _exchange(
    dialogue: Dialogue, number: int, prompt: list[Act], labeller: Labeller, settings: Settings
) -> Exchange:
    said, heard = dialogue.turns[number].said, dialogue.turns[number].heard
    if said is None and heard is None:  # As when the user hangs up.
        said = heard = ()
    elif (said is None or heard is None) and settings.error_rate is None:
        missing = "true" if said is None else "recognised"
        raise ModelError(
            f"{_place(dialogue, number)} has no {missing} user acts, so recognition errors cannot "
            "be counted; state their rate (--error-rate, or `error_rate` in the settings)"
        )
    both = (heard if said is None else said) or (), (said if heard is None else heard) or ()
    responses = (labeller.responses(prompt, labeller.answer(prompt, acts)) for acts in both)
    return Exchange(labeller.action(prompt), *responses)


def _place(dialogue: Dialogue, number: int) -> str:
    return f"{dialogue.origin}: " * bool(dialogue.origin) + f"turn {number + 1} of {dialogue.id!r}"
