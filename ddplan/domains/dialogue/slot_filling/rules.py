"""What can be done and said about a slot, how its progress moves, and what a turn pays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ddplan.domains.dialogue.record import Act

PROGRESS = UNKNOWN, KNOWN, CONFIRMED = "unknown", "known", "confirmed"
NULL = "null"
REQUEST, IMPLICIT, EXPLICIT = "request_info", "implicit_confirm", "explicit_confirm"
GREETING, HANGUP = "greeting", "hangup"
ACTS = NULL, REQUEST, IMPLICIT, EXPLICIT, GREETING
"""What a system action does to one slot."""
PROVIDE, REPROVIDE, CORRECT = "provide_info", "reprovide_info", "correct_info"
REJECT, YES, NO, QUESTION = "reject_info", "yes_answer", "no_answer", "question"
RESPONSES = NULL, PROVIDE, REPROVIDE, CORRECT, REJECT, YES, NO, QUESTION
GIVING = PROVIDE, REPROVIDE, CORRECT
"""The responses that carry a value."""
ADMISSIBLE = dict.fromkeys([NULL, REQUEST, GREETING], (NULL, PROVIDE)) | {
    IMPLICIT: (NULL, REPROVIDE, CORRECT, REJECT),
    EXPLICIT: (YES, NO),
}


@dataclass(frozen=True)
class Rewards:
    turn: float = -1
    inappropriate: float = -10
    """For each slot."""
    misplaced_greeting: float = -100
    """For a first turn that is no greeting, and for a later one that is."""
    known: float = 25
    confirmed: float = 50

    def for_slot(self, action: str, act: str, progress: str) -> float:
        if action == HANGUP:
            return {UNKNOWN: 0, KNOWN: self.known, CONFIRMED: self.confirmed}[progress]
        fitting = {REQUEST: UNKNOWN, IMPLICIT: KNOWN, EXPLICIT: KNOWN}.get(act, progress)
        return self.inappropriate * (progress != fitting)

    def for_turn(self, action: str, is_first: bool) -> float:
        misplaced = self.misplaced_greeting * (is_first != (action == GREETING))
        return misplaced + self.turn * (action != HANGUP)


def advanced(progress: str, act: str, response: str, spoke: bool) -> str:
    """`spoke` is whether the user said something about any slot. Silence confirms nothing."""
    if response in (REJECT, NO):
        return UNKNOWN
    if response == CORRECT:
        return KNOWN
    if progress == UNKNOWN:
        return KNOWN if response in GIVING else UNKNOWN
    accepts = response in (REPROVIDE, YES) or (response == NULL and spoke)
    is_confirmed = (act == EXPLICIT and response == YES) or (act == IMPLICIT and accepts)
    return CONFIRMED if is_confirmed else progress


def action_name(acts: Sequence[str], slots: Sequence[str]) -> str:
    """Such as "implicit_confirm(food) request_info(area)"."""
    if GREETING in acts:
        return GREETING
    pairs = zip(acts, slots, strict=True)
    return " ".join(f"{act}({slot})" for act, slot in pairs if act != NULL) or NULL


def slot_acts(action: str, slots: Sequence[str]) -> tuple[str, ...]:
    """The inverse of `action_name`."""
    if action == GREETING:
        return (GREETING,) * len(slots)
    words = action.split()
    return tuple(next((act for act in ACTS if f"{act}({s})" in words), NULL) for s in slots)


def acts_of(action: str, slots: tuple[str, ...]) -> tuple[Act, ...]:
    if action in (GREETING, HANGUP):
        return (Act(action),)
    return labelled(slot_acts(action, slots), slots)


def labelled(names: tuple[str, ...], slots: tuple[str, ...]) -> tuple[Act, ...]:
    return tuple(Act(name, slot) for name, slot in zip(names, slots, strict=True) if name != NULL)


class Situation(NamedTuple):
    """Where a dialogue stands, if some responses are taken as true."""

    progress: tuple[str, ...]
    provided: tuple[bool, ...]
    """Whether each slot has been given a value yet: Pietquin's goal."""
    previous: str | None = None
    """The last system action."""

    @classmethod
    def first(cls, slots: Sequence[str]) -> "Situation":
        return cls((UNKNOWN,) * len(slots), (False,) * len(slots))

    def after(self, action: str, responses: Sequence[str], slots: Sequence[str]) -> "Situation":
        spoke = any(response != NULL for response in responses)
        each = zip(self.progress, slot_acts(action, slots), responses, strict=True)
        provided = (was or r in GIVING for was, r in zip(self.provided, responses, strict=True))
        return Situation(tuple(advanced(*own, spoke) for own in each), tuple(provided), action)

    def reward(self, action: str, slots: Sequence[str], rewards: Rewards) -> float:
        pairs = zip(slot_acts(action, slots), self.progress, strict=True)
        by_slot = sum(rewards.for_slot(action, *pair) for pair in pairs)
        return by_slot + rewards.for_turn(action, self.previous is None)
