"""A slot-filling dialogue with made-up numbers, as a `Problem` that the oracle can also solve.

Each slot has a hidden progress, and a transient response that both the progress and an observation
read. Slots come in pairs, and the second's observation also reads the first's response.
"""

import itertools

import numpy as np

from tests.oracle import Problem

UNKNOWN, KNOWN, CONFIRMED = range(3)
SILENT, PROVIDE, YES, REJECT = range(4)


def slot_filling(slots=4, responses=8, discount=0.95, horizon=None, spoke=False):
    """An action asks for or confirms one or two slots, waits, or hangs up. With `spoke`, a
    transient variable reads every response, and silence confirms a slot if another was answered."""
    rng = np.random.default_rng(0)
    sizes = {"over": 2} | ({"spoke": 2} if spoke else {})
    for i in range(slots):
        sizes |= {f"response{i}": responses, f"progress{i}": 3}
    states, observations = list(sizes), [f"heard{i}" for i in range(slots)]
    sizes |= {x + "'": sizes[x] for x in states} | dict.fromkeys(observations, responses)

    def mostly(likeliest, share):
        weights = rng.dirichlet(np.ones(responses)) * (1 - share)
        weights[likeliest] += share
        return weights

    answers = {
        None: np.array([mostly(SILENT, 0.9) for _ in range(3)]),
        "ask": np.array([mostly(PROVIDE, 0.7), mostly(PROVIDE, 0.5), mostly(SILENT, 0.6)]),
        "confirm": np.array([mostly(REJECT, 0.7), mostly(YES, 0.7), mostly(YES, 0.8)]),
    }
    progress = np.eye(3)[:, None, :].repeat(responses, 1)
    progress[UNKNOWN, PROVIDE], progress[:, REJECT] = np.eye(3)[KNOWN], np.eye(3)[UNKNOWN]
    confirming = progress.copy()
    confirming[KNOWN, YES] = np.eye(3)[CONFIRMED]
    implicit = confirming.copy()
    implicit[KNOWN, SILENT] = np.eye(3)[CONFIRMED]
    any_said = np.indices([responses] * slots).any(0).astype(int)
    hearing = np.array([mostly(response, 0.85) for response in range(responses)])
    confused = 0.95 * hearing[None, :, :] + 0.05 * np.eye(responses)[:, None, :]

    def tables(acts, ends):
        made = [(["over'"], np.array([0.0, 1.0]))] if ends else []
        said = [f"response{i}'" for i in range(slots)]
        made += [([f"progress{i}", said[i]], answers[acts.get(i)]) for i in range(slots)]
        made += [([*said, "spoke'"], np.eye(2)[any_said])] * spoke
        for i in range(slots):
            names = [f"progress{i}", said[i], f"progress{i}'"]
            if acts.get(i) != "confirm":
                made.append((names, progress))
            elif spoke:
                made.append((["spoke'", *names], np.array([confirming, implicit])))
            else:
                made.append((names, confirming))
        for i, heard in enumerate(observations):
            read = [f"response{j}'" for j in range(i - i % 2, i + 1)]
            made.append(([*read, heard], confused if i % 2 else hearing))
        return made

    def while_going(i, rewards):
        return ["over", f"progress{i}"], np.outer([1, 0], rewards)

    inappropriate = {"ask": [0, -10, -10], "confirm": [-10, 0, -10]}
    turns = [
        dict(zip(chosen, acts, strict=True))
        for count in range(3)
        for chosen in itertools.combinations(range(slots), count)
        for acts in itertools.product(inappropriate, repeat=count)
    ]
    rewards = [
        [(["over"], np.array([-1.0, 0]))] + [while_going(i, inappropriate[turn[i]]) for i in turn]
        for turn in turns
    ]
    return Problem(
        sizes=sizes,
        states=states,
        observations=observations,
        observed=[],
        start=[([x], np.eye(sizes[x])[0]) for x in states],
        tables=[*(tables(turn, ends=False) for turn in turns), tables({}, ends=True)],
        rewards=[*rewards, [while_going(i, [0, 25, 50]) for i in range(slots)]],
        discount=discount,
        horizon=horizon,
    )
