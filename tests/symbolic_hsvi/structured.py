"""Random POMDPs, each family with a structure that some reduction must get right."""

import numpy as np

from tests.oracle import Problem


class _Maker:
    def __init__(self, seed, states, observations):
        self.random = np.random.default_rng(seed)
        self.states, self.observations = states, observations
        self.sizes = states | observations | {x + "'": size for x, size in states.items()}

    def table(self, *names):
        weights = self.random.random([self.sizes[name] for name in names]) ** 3 + 1e-3
        return list(names), weights / weights.sum(-1, keepdims=True)

    def certain(self, *names):
        """The outcome is a function of its parents."""
        *shape, size = (self.sizes[name] for name in names)
        return list(names), np.eye(size)[self.random.integers(size, size=shape)]

    def copy(self, source, target):
        return [source, target], np.eye(self.sizes[target])

    def problem(self, start, step, paid, timing, observed=()):
        shape = [self.sizes[name] for name in paid]
        return Problem(
            sizes=self.sizes,
            states=list(self.states),
            observations=list(self.observations),
            observed=list(observed),
            start=start,
            tables=[step(action) for action in range(2)],
            rewards=[[(paid, self.random.normal(size=shape))] for _ in range(2)],
            discount=timing[0],
            horizon=timing[1],
        )


def informer(seed, *timing):
    """No reward reads `gauge`, but it is observed and tells of `fault`. `noise` is irrelevant."""
    make = _Maker(seed, {"fault": 3, "gauge": 2, "noise": 2}, {})

    def step(action):
        reads = ["gauge"] * (seed % 2)  # If it does not read itself, it is transient too.
        return [
            make.table("fault", "fault'"),
            make.table("fault'", *reads, "gauge'"),
            make.table("noise", "fault", "noise'"),
        ]

    start = [make.table("fault"), make.table(*["fault"] * (seed % 3 > 0), "gauge")]
    return make.problem(start, step, ["fault"], timing, observed=["gauge"])


def transient_reply(seed, *timing):
    """Only the next state and the observations read `reply`."""
    make = _Maker(seed, {"goal": 3, "reply": 3}, {"heard": 3, "tone": 2})

    def step(action):
        return [
            make.table("goal", "reply'"),
            *[make.certain("goal", "reply'", "goal'")] * action,
            make.table("reply'", "heard"),
            make.table("reply'", "goal'", "heard", "tone"),
        ]

    return make.problem([make.table("goal")], step, ["goal"], timing)


def spanning_start(seed, *timing):
    """`room` is unknown at the start, and an observation shows it after every step."""
    make = _Maker(seed, {"room": 3, "prize": 2}, {"sign": 3, "smell": 2})

    def step(action):
        return [
            *[make.table("room", "prize", "room'")] * action,
            make.table("prize", "room", "prize'"),
            make.copy("room'", "sign"),
            make.table("room'", "prize'", "smell"),
        ]

    start = [make.table("room"), make.table("room", "prize")]
    return make.problem(start, step, ["room", "prize"], timing)


def dead_reckoning(seed, *timing):
    """`place` follows for certain from its start, and some of its values are never reached."""
    make = _Maker(seed, {"rock": 2, "place": 5, "wind": 2}, {"ping": 2})

    def step(action):
        return [
            make.certain("place", "place'"),
            *[make.table("rock", "place", "wind", "rock'")] * action,
            make.table("wind", "place'", "wind'"),
            make.table("place'", "rock'", "ping"),
        ]

    observed = ["wind"] * (seed % 2)
    return make.problem([make.certain("place")], step, ["rock", "place"], timing, observed)


def maze(seed, *timing):
    """Few successors and a poor sensor, so that the value takes many vectors. Some beliefs are
    sparse, and some observations cannot follow them."""
    make = _Maker(seed, {"place": 14}, {"view": 4})

    def sparse(*names):
        names, weights = make.table(*names)
        weights[weights < np.median(weights, -1, keepdims=True)] = 0
        weights = weights**2
        return names, weights / weights.sum(-1, keepdims=True)

    def step(action):
        return [sparse("place", "place'"), sparse("place'", "view")]

    return make.problem([make.table("place")], step, ["place"], timing)


FAMILIES = [informer, transient_reply, spanning_start, dead_reckoning]
