"""Tag, after Pineau, Gordon and Thrun (2003)."""

from collections import Counter

import numpy as np

from ddplan.add import where
from ddplan.model import Model, ModelBuilder, ModelError
from ddplan.model.tables import same

Cell = tuple[int, int]
_MOVES = {"north": (0, 1), "south": (0, -1), "east": (1, 0), "west": (-1, 0)}
_MOST_CELLS = 1000
_FLEES = 0.4
"""Along each axis."""


def tag(width: int = 10, tower: int = 3, discount: float = 0.95) -> Model:
    """POMDP: catch an opponent who flees, and who is seen only in the robot's own cell.

    The map is a corridor of two rows, with a square tower of that side on it. A move costs 1, and a
    tag earns 10, or costs 10 if it misses. The defaults give the published 29 cells.
    """
    if not (0 <= tower <= width and 0 < 2 * width + tower**2 <= _MOST_CELLS):
        raise ModelError(f"tag needs 0 ≤ tower ≤ width, and from 2 to {_MOST_CELLS:,} cells")
    left = min(width // 2, width - tower)
    cells = [(x, y) for y in range(2) for x in range(width)]
    cells += [(left + x, 2 + y) for y in range(tower) for x in range(tower)]
    numbers, names = {cell: n for n, cell in enumerate(cells)}, [f"x{x}y{y}" for x, y in cells]

    def moved(cell: Cell, step: Cell) -> int:
        return numbers.get((cell[0] + step[0], cell[1] + step[1]), numbers[cell])

    problem = ModelBuilder("tag", discount=discount)
    found = problem.observation("found")
    caught = problem.state("caught", start=False, observed=True)
    robot = problem.state("robot", names, observed=True)
    opponent = problem.state("opponent", names)
    problem.actions(*_MOVES, "tag")

    entries: Counter[tuple[int, int, int]] = Counter()
    for chaser, fleeing in ((first, second) for first in cells for second in cells):
        for step, chance in _flight(chaser, fleeing):
            entries[numbers[chaser], numbers[fleeing], moved(fleeing, step)] += chance  # type: ignore[assignment]
    axes = [robot, opponent, opponent.next]
    problem.transition(
        opponent, problem.manager.from_entries(axes, np.array([*entries]), [*entries.values()])
    )
    for action, step in _MOVES.items():
        problem.transition(robot, [names[moved(cell, step)] for cell in cells], robot, when=action)
    is_free, together = caught.indicator(False), same(robot, opponent)
    problem.transition(caught, where(together, 1, 1 - is_free), when="tag")
    problem.observe(found, same(robot.next, opponent.next) * caught.next.indicator(False))
    problem.cost(is_free, when=[*_MOVES], name="moving")
    problem.reward(is_free * where(together, 10, -10), when="tag", name="tagging")
    return problem.build()


def _flight(chaser: Cell, fleeing: Cell) -> list[tuple[Cell, float]]:
    """Away along an axis, or either way if they are level on it."""
    steps = [((0, 0), 1 - 2 * _FLEES)]
    for axis in (0, 1):
        lead = fleeing[axis] - chaser[axis]
        signs = [1 if lead > 0 else -1] if lead else [1, -1]
        steps += [((0, sign) if axis else (sign, 0), _FLEES / len(signs)) for sign in signs]
    return steps
