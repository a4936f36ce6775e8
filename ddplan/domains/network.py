"""Network management (Poupart and Boutilier, 2004)."""

from ddplan.model import Model, ModelBuilder, ModelError

_STAYS_UP = {(True, True): 0.9, (True, False): 0.667, (False, ...): 0.01}
"""By whether the machine, and the one that feeds it, are up now."""
_LEGS = 3


def network(
    machines: int = 7, shape: str = "cycle", accuracy: float = 0.95, discount: float = 0.95
) -> Model:
    """POMDP: ping and reboot the machines of a cycle, or of three legs from a server (shape=3legs).

    The server, which is the first, earns 2 a step while it is up, and each other machine 1. A
    reboot costs 2.5 and a ping 0.1.
    """
    if machines < 2 or shape not in ("cycle", "3legs"):
        raise ModelError("network needs 2 or more machines, and the shape cycle or 3legs")
    problem = ModelBuilder("network", discount=discount)
    answers = problem.observation("answers")
    up = [problem.state(f"up{i}", start=True) for i in range(machines)]
    reboots, pings = ([f"{verb}{i}" for i in range(machines)] for verb in ("reboot", "ping"))
    problem.actions("wait", *reboots, *pings)

    leg = -(-(machines - 1) // _LEGS)
    for i, machine in enumerate(up):
        if shape == "3legs" and i == 0:
            problem.transition(machine, {True: 0.9, False: 0.01}, given=machine)
        else:
            feeder = up[0 if shape == "3legs" and (i - 1) % leg == 0 else i - 1]
            problem.transition(machine, _STAYS_UP, given=[machine, feeder])
        problem.transition(machine, 0.95, when=reboots[i])
        problem.observe(answers, {True: accuracy, False: 1 - accuracy}, machine.next, when=pings[i])
        problem.reward({True: 1 if i else 2, False: 0}, given=machine, name=machine.name)
    problem.observe(answers, False)
    problem.cost(2.5, when=reboots, name="reboot")
    problem.cost(0.1, when=pings, name="ping")
    return problem.build()
