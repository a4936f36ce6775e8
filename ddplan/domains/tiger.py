"""Tiger (Kaelbling, Littman and Cassandra, 1998)."""

from ddplan.model import UNIFORM, Model, ModelBuilder, ModelError


def tiger(doors: int = 2, accuracy: float = 0.85, discount: float = 0.95) -> Model:
    """POMDP: a tiger is behind one of the doors. Listen for it, then open another."""
    if doors < 2:
        raise ModelError("tiger needs 2 or more doors")
    places = ["left", "right"] if doors == 2 else [f"door{i}" for i in range(1, doors + 1)]
    problem = ModelBuilder("tiger", discount=discount)
    growl = problem.observation("growl", places)
    hiding = problem.state("tiger", places)
    problem.actions("listen", *(f"open-{place}" for place in places))

    mistake = (1 - accuracy) / (doors - 1)
    heard = {place: growl.select({place: accuracy}, default=mistake) for place in places}
    problem.observe(growl, heard, given=hiding.next, when="listen")
    problem.observe(growl, UNIFORM)
    problem.reward(-1, when="listen", name="listening")
    for place in places:
        problem.reward({place: -100, ...: 10}, given=hiding, when=f"open-{place}", name="opening")
    problem.transition(hiding, UNIFORM, when=[f"open-{place}" for place in places])
    return problem.build()
