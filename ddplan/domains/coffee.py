"""The coffee robot, after Boutilier, Dearden and Goldszmidt (1995)."""

from ddplan.model import KEEP, Model, ModelBuilder


def coffee(thirst: float = 0.05, rain: float = 0.1, discount: float = 0.9) -> Model:
    """MDP: fetch coffee from the shop for the office, and keep dry on the way.

    Each step, the user finishes their coffee with probability `thirst`, and the weather turns with
    probability `rain`. A step pays 0.8 while they have coffee, and 0.2 while the robot is dry.
    """
    problem = ModelBuilder("coffee", discount=discount)
    problem.actions("move", "buy", "deliver", "take-umbrella")
    served = problem.state("user_has_coffee", start=False)
    carrying = problem.state("robot_has_coffee", start=False)
    place = problem.state("place", ["office", "shop"], start="office")
    wet = problem.state("wet", start=False)
    raining = problem.state("raining")
    umbrella = problem.state("umbrella", start=False)

    problem.transition(raining, {True: 1 - rain, False: rain}, given=raining)
    problem.transition(served, {True: 1 - thirst, False: False}, given=served)
    problem.transition(place, {"office": [0.1, 0.9], "shop": [0.9, 0.1]}, given=place, when="move")
    soaked = {(False, True, False): 0.9, (False, True, True): 0.1, ...: KEEP}
    problem.transition(wet, soaked, given=[wet, raining, umbrella], when="move")
    problem.transition(carrying, {("shop", False): 0.9, ...: KEEP}, [place, carrying], when="buy")
    taken = {("office", False): 0.9, ...: KEEP}
    problem.transition(umbrella, taken, given=[place, umbrella], when="take-umbrella")
    handed = {(True, ..., ...): 1 - thirst, (False, "office", True): 0.8, ...: False}
    problem.transition(served, handed, given=[served, place, carrying], when="deliver")
    problem.transition(carrying, {True: 0.1, False: False}, given=carrying, when="deliver")

    problem.reward({True: 0.8, False: 0}, given=served, name="coffee")
    problem.reward({True: 0, False: 0.2}, given=wet, name="dry")
    return problem.build()
