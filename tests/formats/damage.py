"""Seeded damage to a file's text, after which a reader gives a model or one clear error."""

import random
import re

from ddplan import ModelError

_ODDITIES = ["*", "-", ":", "nan", "inf", "1e400", "-1", "0", "9" * 30, "0,5", "é", "\0", "", "\n"]


def assert_survives_damage(parse, text, token, spare, count=1500):
    pieces = re.findall(rf"{token}|\s+|.", text)
    words = [position for position, piece in enumerate(pieces) if not piece.isspace()]
    spare = [*(pieces[position] for position in words), *spare, *_ODDITIES]
    outcomes = set()
    for seed in range(count):
        rng, damaged = random.Random(seed), list(pieces)
        for at in rng.choices(words, k=rng.randint(1, 2)):
            kind = rng.choice(["replace", "replace", "insert", "delete", "line", "line", "cut"])
            if kind == "replace":
                damaged[at] = rng.choice(spare)
            elif kind == "insert":
                damaged[at] += " " + rng.choice(spare)
            elif kind == "delete":
                damaged[at] = ""
            else:
                lines = "".join(damaged).splitlines(keepends=True) or [""]
                line = rng.randrange(len(lines))
                if kind == "cut":
                    lines[line:] = [lines[line][: rng.randrange(40)]]
                else:
                    lines[line : line + rng.randint(0, 1)] = rng.sample(lines, rng.randint(0, 1))
                damaged = lines
                break
        try:
            outcomes.add(bool(parse("".join(damaged), "damaged").actions))
        except ModelError as error:
            assert re.fullmatch(r"damaged(, line \d+: .{10,400}|: the file is empty)", str(error))
            outcomes.add("refused")
    assert outcomes == {True, "refused"}
