"""A made-up corpus of travel calls, for trying things out. No person said any of it.

The callers follow none of the five user models: each has a manner of their own, and they answer
both to the prompt and to what they have already said.
"""

import itertools

import numpy as np

from ddplan.domains.dialogue.record import Dialogue, Turn
from ddplan.domains.dialogue.slot_filling import rules
from ddplan.domains.dialogue.slot_filling.rules import (
    CONFIRMED,
    CORRECT,
    EXPLICIT,
    GREETING,
    IMPLICIT,
    KNOWN,
    NO,
    NULL,
    PROVIDE,
    QUESTION,
    REJECT,
    REPROVIDE,
    REQUEST,
    RESPONSES,
    UNKNOWN,
    YES,
    Situation,
    acts_of,
    labelled,
)
from ddplan.domains.dialogue.slot_filling.settings import TRAVEL_SLOTS

_ANSWERS = {  # By act, and by whether the slot is truly unknown.
    (GREETING, True): {PROVIDE: 0.25, NULL: 0.75},
    (NULL, True): {PROVIDE: 0.06, NULL: 0.935, QUESTION: 0.005},
    (NULL, False): {NULL: 0.98, REPROVIDE: 0.015, CORRECT: 0.005},
    (REQUEST, True): {PROVIDE: 0.82, NULL: 0.14, QUESTION: 0.04},
    (REQUEST, False): {PROVIDE: 0.5, REPROVIDE: 0.3, NULL: 0.2},
    (IMPLICIT, True): {REJECT: 0.45, CORRECT: 0.35, NULL: 0.2},
    (IMPLICIT, False): {NULL: 0.8, REPROVIDE: 0.09, YES: 0.04, CORRECT: 0.04, REJECT: 0.03},
    (EXPLICIT, True): {NO: 0.8, CORRECT: 0.12, YES: 0.03, NULL: 0.05},
    (EXPLICIT, False): {YES: 0.87, NO: 0.07, REPROVIDE: 0.03, NULL: 0.03},
}
_LOST, _GARBLED, _IMAGINED, _SWAPPED = 0.1, 0.05, 0.02, 0.06
"""Recognition errors. A swap puts a value in the other slot of its pair."""
_GIVING_UP = 0.03
_MOST_TURNS = 30


def synthetic_corpus(size: int = 300, seed: int = 0) -> list[Dialogue]:
    random = np.random.default_rng(seed)
    return [Dialogue(f"synthetic-{n + 1}", tuple(_call(random))) for n in range(size)]


def _call(random: np.random.Generator) -> list[Turn]:
    slots, turns = TRAVEL_SLOTS, list[Turn]()
    true = believed = Situation.first(slots)
    caution, talkativeness = random.random(), random.uniform(0.4, 1.6)
    action = GREETING
    while action != rules.HANGUP:
        each = zip(rules.slot_acts(action, slots), true.progress, strict=True)
        said = tuple(_answer(random, act, progress, talkativeness) for act, progress in each)
        heard = _recognised(random, said)
        turns.append(Turn(acts_of(action, slots), labelled(said, slots), labelled(heard, slots)))
        true, believed = true.after(action, said, slots), believed.after(action, heard, slots)
        gives_up = random.random() < _GIVING_UP or len(turns) == _MOST_TURNS
        action = rules.HANGUP if gives_up else _prompt(random, believed.progress, caution)
    return turns


def _prompt(random: np.random.Generator, progress: tuple[str, ...], caution: float) -> str:
    """A hand-written system, which mostly takes the slots in order."""
    if all(own == CONFIRMED for own in progress):
        return rules.HANGUP
    known, unknown = ([i for i, own in enumerate(progress) if own == p] for p in (KNOWN, UNKNOWN))
    acts = [NULL] * len(progress)
    is_explicit = bool(known) and (not unknown or random.random() < caution / 2)
    for slot in known[: 1 + (random.random() < 0.3)]:
        acts[slot] = EXPLICIT if is_explicit else IMPLICIT
    if not is_explicit:
        acts[unknown[0]] = REQUEST
    return rules.action_name(acts, TRAVEL_SLOTS)


def _answer(random: np.random.Generator, act: str, progress: str, talkativeness: float) -> str:
    chances = _ANSWERS[act, progress == UNKNOWN]
    unasked = act in (GREETING, NULL)
    weights = [p * (talkativeness if unasked and r != NULL else 1) for r, p in chances.items()]
    totals = np.cumsum(weights)
    return list(chances)[int(totals.searchsorted(totals[-1] * random.random()))]


def _recognised(random: np.random.Generator, said: tuple[str, ...]) -> tuple[str, ...]:
    heard = list(said)
    for first, second in itertools.islice(itertools.pairwise(range(len(said))), 0, None, 2):
        if {said[first], said[second]} == {PROVIDE, NULL} and random.random() < _SWAPPED:
            heard[first], heard[second] = said[second], said[first]
    for slot, response in enumerate(heard):
        luck = random.random()
        if response == NULL:
            heard[slot] = PROVIDE if luck < _IMAGINED else NULL
        elif luck < _LOST + _GARBLED:
            heard[slot] = NULL if luck < _LOST else RESPONSES[random.integers(1, len(RESPONSES))]
    return tuple(heard)
