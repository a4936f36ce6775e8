"""MDPs on which every reduction has something to find."""

import numpy as np

import ddplan
from tests.oracle import Problem, random_problem


def corridor(length=5):
    """The walker cannot go back, its hat matters to nobody, and a gust is gone after its step."""
    problem = ddplan.ModelBuilder("corridor", discount=0.9)
    place = problem.state("place", range(length), start=2)
    hat, gust = problem.state("hat"), problem.state("gust")
    problem.actions("walk", "wait")
    problem.transition(gust, 0.25)
    problem.transition(hat, {True: False, False: ddplan.KEEP}, given=gust.next)

    def walk(here, blown):
        return here if blown else min(here + 1, length - 1)

    problem.transition(place, walk, given=[place, gust.next], when="walk")
    problem.reward(lambda here: here, given=place)
    return problem.build()


def reducible_mdp(seed, discount, horizon):
    """Actions share most of their tables, which are often certain, and read few variables."""
    if seed % 3 == 0:
        return random_problem(seed, False, discount, horizon)
    rng = np.random.default_rng(seed)
    shapes = [(2, 3, 2, 2), (3, 3, 3), (2, 2, 2, 2, 2), (6, 2, 3), (2, 1, 5, 2), (2, 2, 3, 2, 2)]
    states = {f"x{i}": size for i, size in enumerate(shapes[rng.integers(len(shapes))])}
    sizes = states | {x + "'": size for x, size in states.items()}
    unread = [x for x in states if rng.random() < 0.25]
    readable = [x for x in states if x not in unread]
    order = rng.permutation(list(states)).tolist()

    def some(names, chance):
        return [name for name in names if rng.random() < chance]

    def table(parents, outcome):
        names = [*parents, outcome]
        weights = rng.random([sizes[name] for name in names])
        weights *= weights >= rng.choice([0, 0.6, 1, 1]) * weights.max(-1, keepdims=True)
        return names, weights / weights.sum(-1, keepdims=True)

    def transition(x):
        earlier = [y + "'" for y in order[: order.index(x)]]
        return table(some(readable, 0.4) + some(earlier, 0.3), x + "'")

    def numbers(names):
        return names, rng.normal(size=[sizes[name] for name in names]).round(1)

    def step():
        kinds = {x: rng.choice(["usual", "own", "kept"][: 3 - (x in unread)]) for x in order}
        return [
            usual[x] if kind == "usual" else transition(x)
            for x, kind in kinds.items()
            if kind != "kept"
        ]

    usual = {x: transition(x) for x in order}
    terms = [numbers(some(readable, 0.3)) for _ in range(3)]
    actions = range(rng.integers(1, 6))
    nexts = [x + "'" for x in states]
    return Problem(
        sizes=sizes,
        states=list(states),
        observations=[],
        observed=[],
        start=[table(some(order[:i], 0.2), x) for i, x in enumerate(order)],
        tables=[step() for _ in actions],
        rewards=[[*some(terms, 0.8), numbers(some(readable + nexts, 0.15))] for _ in actions],
        discount=discount,
        horizon=horizon,
        terminal=[numbers(some(readable, 0.3))] if rng.random() < 0.5 else [],
    )
