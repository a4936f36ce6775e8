"""Made-up calls to a bus line, and where the public logs are."""

import random

import pytest

from ddplan.domains.dialogue import Act, Dialogue, Turn
from tests.shared import MODELS

LOGS = MODELS.parent / "dialogue"
needs_logs = pytest.mark.skipif(not LOGS.is_dir(), reason="../shared/dialogue is absent")
_WORDS = ["yes", "no", "north", "south", "bus", "next", "stop", "please", "when", "the"]


def calls(count, seed, gap=0.6, gap_spread=0.1, barge=0.1, helps=0.0, callers=0, confirms=0.3):
    """With `callers`, each has a pace and a pet word of their own."""
    draw, found = random.Random(seed), []
    people = [(draw.uniform(0.2, 2), draw.choice(_WORDS)) for _ in range(callers)]
    for number in range(count):
        pace, pet = people[number % callers] if callers else (1, "")
        turns, clock = [], 0.0
        for _ in range(draw.randint(6, 8)):
            name = "confirm" if draw.random() < confirms else draw.choice(["request", "inform"])
            words = [*draw.choices(_WORDS, k=draw.randint(0, 3)), pet]
            answered = clock + 2 + pace * draw.uniform(0.5, 1.5)
            turns.append(
                Turn(
                    system=(Act(name, "stop"),),
                    heard=(Act("inform", "stop"),) if draw.random() < 0.8 else (),
                    text=" ".join(words + ["help"] * (draw.random() < helps)),
                    barge_in=draw.random() < barge,
                    system_start=clock,
                    system_end=clock + 2,
                    user_start=answered,
                    user_end=answered + 1,
                )
            )
            clock = answered + 1 + draw.gauss(gap, gap_spread)
        caller = f"{seed}/{number % callers}" if callers else None
        success = draw.random() < 0.7
        found.append(Dialogue(f"{seed}-{number}", tuple(turns), caller=caller, success=success))
    return found
