"""SysAdmin on a ring (Guestrin, Koller and Parr, 2001)."""

from ddplan.model import Model, ModelBuilder, ModelError

_STAYS_UP = {(True, True): 0.95, (True, False): 0.7, (False, ...): 0.05}
"""By whether the machine, and the one before it, are up now."""


def sysadmin(
    machines: int = 6, pomdp: bool = False, accuracy: float = 0.95, discount: float = 0.95
) -> Model:
    """MDP or POMDP: keep a ring of machines up, when a failed one drags down the next.

    Each machine that is up earns 1 a step, and a reboot costs 0.75. In the POMDP, rebooting or
    pinging a machine gives a noisy reading of it, and a ping costs 0.1.
    """
    if machines < 2:
        raise ModelError("sysadmin needs 2 or more machines")
    problem = ModelBuilder("sysadmin", discount=discount)
    answers = problem.observation("answers") if pomdp else None
    up = [problem.state(f"up{i}", start=True) for i in range(machines)]
    reboots = [f"reboot{i}" for i in range(machines)]
    pings = [f"ping{i}" for i in range(machines) if pomdp]
    problem.actions("wait", *reboots, *pings)

    for i, machine in enumerate(up):
        problem.transition(machine, _STAYS_UP, given=[machine, up[i - 1]])
        problem.transition(machine, True, when=reboots[i])
        problem.reward({True: 1, False: 0}, given=machine, name=machine.name)
        if answers:
            reading = {True: accuracy, False: 1 - accuracy}
            problem.observe(answers, reading, given=machine.next, when=[reboots[i], pings[i]])
    problem.cost(0.75, when=reboots, name="reboot")
    if answers:
        problem.observe(answers, False, when="wait")
        problem.cost(0.1, when=pings, name="ping")
    return problem.build()
