"""RockSample (Smith and Simmons, 2004)."""

import random

import numpy as np

from ddplan.add import Variable, where
from ddplan.model import KEEP, Model, ModelBuilder, ModelError

_PUBLISHED_ROCKS = {
    (7, 8): [(2, 0), (0, 1), (3, 1), (6, 3), (2, 4), (3, 4), (5, 5), (1, 6)],
    (11, 11): [
        *[(0, 3), (0, 7), (1, 8), (2, 4), (3, 3), (3, 8)],
        *[(4, 3), (5, 8), (6, 1), (9, 3), (9, 9)],
    ],
}
_EXIT = "exit"
_BLUNDER = 100


def rocksample(
    size: int = 4,
    rocks: int = 4,
    seed: int | None = None,
    half_efficiency: float = 20.0,
    discount: float = 0.95,
) -> Model:
    """POMDP: a rover checks rocks from afar, samples the good ones and leaves to the east.

    The sizes (7, 8) and (11, 11) have their published maps unless `seed` is given. The sensor's
    edge over a coin halves with every `half_efficiency` cells of distance.
    """
    if size < 1 or not 0 <= rocks <= size * size or not half_efficiency > 0:
        raise ModelError("rocksample needs size ≥ 1, 0 ≤ rocks ≤ size² and half_efficiency > 0")
    places = _PUBLISHED_ROCKS.get((size, rocks)) if seed is None else None
    if places is None:
        places = [divmod(i, size) for i in random.Random(seed or 0).sample(range(size**2), rocks)]

    problem = ModelBuilder("rocksample", discount=discount)
    reading = problem.observation("reading", ["good", "bad"])
    x = problem.state("x", [*range(size), _EXIT], start=0, observed=True)
    y = problem.state("y", range(size), start=size // 2, observed=True)
    checks = [f"check{i}" for i in range(rocks)]
    problem.actions("north", "south", "east", "west", "sample", *checks)

    def move(action: str, axis: Variable, step: int, edge: int) -> None:
        moved: dict[object, object] = {at: at + step for at in range(size)}
        moved |= {edge: _EXIT if action == "east" else KEEP, ...: KEEP}
        if axis is x:
            problem.transition(x, moved, given=x, when=action)
        else:
            problem.transition(y, {_EXIT: KEEP, ...: moved}, given=[x, y], when=action)
        at_edge = axis.eq(edge) & ~x.eq(_EXIT)
        prize = 10 if action == "east" else -_BLUNDER
        problem.reward(where(at_edge, prize, 0), when=action, name="edge")

    move("north", y, 1, size - 1)
    move("south", y, -1, 0)
    move("east", x, 1, size - 1)
    move("west", x, -1, 0)

    problem.observe(reading, "good")
    sampled = where(x.eq(_EXIT), 0, -_BLUNDER)
    columns, rows = np.indices((size + 1, size))
    for i, (column, row) in enumerate(places):
        rock = problem.state(f"rock{i}", ["good", "bad"])
        here = x.eq(column) & y.eq(row)
        is_good = where(here, 0, rock.indicator("good"))
        problem.transition(rock, {"good": is_good, "bad": 1 - is_good}, when="sample")
        sampled = where(here, rock.select({"good": 10, "bad": -10}), sampled)

        efficiency = 2 ** (-np.hypot(columns - column, rows - row) / half_efficiency)
        efficiency[size] = 0
        right = problem.manager.from_numpy((1 + efficiency) / 2, [x, y])
        says_good = where(rock.next.eq("good"), right, 1 - right)
        problem.observe(reading, {"good": says_good, "bad": 1 - says_good}, when=checks[i])
    problem.reward(sampled, when="sample", name="sample")
    return problem.build()
