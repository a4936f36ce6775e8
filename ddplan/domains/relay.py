"""A line of relays: a problem with far too many states to list, and small diagrams."""

from ddplan.add import where
from ddplan.model import Model, ModelBuilder, ModelError


def relay(
    size: int = 40,
    pomdp: bool = False,
    success: float = 0.9,
    accuracy: float = 0.9,
    discount: float = 0.95,
) -> Model:
    """MDP or POMDP: get a signal down a line of relays, from any of its 2^size states.

    Each relay starts closed or open, at even odds, and a step pays 1 for each that the signal gets
    through. An open relay can be closed, with the chance `success`, once the signal reaches it,
    and the surge then trips the next one. In the POMDP each relay has a noisy sensor, which is read
    by working on it, and says whether the signal gets through.
    """
    if size < 1:
        raise ModelError("relay needs a size of 1 or more")
    problem = ModelBuilder("relay", discount=discount)
    lamp = problem.observation("lamp") if pomdp else None
    closed = [problem.state(f"closed{i}") for i in range(size)]
    problem.actions(*(f"close{i}" for i in range(size)))

    reached = problem.manager.bdd.true
    for i, this in enumerate(closed):
        action = f"close{i}"
        problem.transition(this, where(this.eq(True), 1, where(reached, success, 0)), when=action)
        if i + 1 < size:
            surge = this.eq(False) & this.next.eq(True)
            problem.transition(closed[i + 1], closed[i + 1].eq(True) & ~surge, when=action)
        if lamp:
            is_live = reached & this.next.eq(True)
            problem.observe(lamp, where(is_live, accuracy, 1 - accuracy), when=action)
        reached &= this.eq(True)

    reach = problem.manager.constant(size)
    for i in reversed(range(size)):
        reach = where(closed[i].eq(True), reach, i)
    problem.reward(reach, name="reach")
    return problem.build()
