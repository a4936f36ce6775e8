"""Random factored problems, and their solution by enumeration. Only `build` touches ddplan."""

import functools
import itertools
from dataclasses import dataclass, field

import numpy as np

import ddplan


@dataclass
class Problem:
    """A factor is (names, array). A next value's name ends in a prime."""

    sizes: dict
    states: list
    observations: list
    observed: list
    start: list
    tables: list  # For each action: factors, whose last name is the outcome.
    rewards: list  # For each action: factors.
    discount: float
    horizon: int | None
    terminal: list = field(default_factory=list)
    available: list | None = None  # For each action: a Boolean factor.

    def build(self, **options):
        builder = ddplan.ModelBuilder(discount=self.discount, horizon=self.horizon, **options)
        for x in self.states:
            builder.state(x, range(self.sizes[x]), observed=x in self.observed)
        for o in self.observations:
            builder.observation(o, range(self.sizes[o]))
        action = builder.actions(*(f"a{a}" for a in range(len(self.tables))))
        for names, array in self.start:
            builder.start(names[-1], array, given=names[:-1])
        for a, name in enumerate(action.values):
            for names, array in self.tables[a]:
                describe = builder.transition if names[-1].endswith("'") else builder.observe
                describe(names[-1].rstrip("'"), array, given=names[:-1], when=name)
            for names, array in self.rewards[a]:
                builder.reward(array, given=names, when=name)
            if self.available:
                names, array = self.available[a]
                builder.require(~action.eq(name) | (builder.manager.from_numpy(array, names) > 0))
        for names, array in self.terminal:
            builder.terminal_reward(array, given=names)
        return builder.build()


def random_problem(seed, pomdp, discount, horizon, scale=1.0):
    rng = np.random.default_rng(seed)
    shapes = [(2, 3), (5, 2), (3, 2, 2), (3, 1, 5), (5,), (2, 2, 2)] + [(3, 5, 2)] * (not pomdp)
    states = {f"x{i}": size for i, size in enumerate(shapes[rng.integers(len(shapes))])}
    sensed = [(2,), (3,), (2, 2), (1,)][rng.integers(4)] if pomdp else ()
    observations = {f"o{i}": size for i, size in enumerate(sensed)}
    sizes = states | observations | {x + "'": size for x, size in states.items()}

    def some(names, chance):
        return [name for name in names if rng.random() < chance]

    def table(parents, outcome):
        names = [*parents, outcome]
        shape = [sizes[name] for name in names]
        weights = rng.random(shape) ** 3 * (rng.random(shape) < rng.choice([0.4, 1.0]))
        weights[..., rng.integers(shape[-1])] += weights.sum(-1) == 0
        return names, weights / weights.sum(-1, keepdims=True)

    def numbers(names):
        return names, scale * rng.normal(size=[sizes[name] for name in names]).round(1)

    def step():
        tables, earlier = [], []
        for x in rng.permutation(list(states)).tolist():
            if rng.random() < 0.7:
                tables.append(table(some(states, 0.6) + some(earlier, 0.5), x + "'"))
            earlier.append(x + "'")
        entangled = rng.choice([0, 0, 0.5])
        for i, o in enumerate(observations):
            extra = some([*states, *list(observations)[:i]], entangled)
            tables.append(table(some(earlier, 0.7) + extra, o))
        return tables

    actions = range(rng.integers(2, 4))
    names = list(states)
    available = None
    if not pomdp and rng.random() < 0.4:
        available = [([], np.ones(()))]
        available += [([names[0]], 1.0 * (rng.random(sizes[names[0]]) < 0.6)) for _ in actions[1:]]
        for _, array in available[1:]:
            array[0] = 1
    shared_reward = numbers(some(states, 0.7))
    return Problem(
        sizes=sizes,
        states=names,
        observations=list(observations),
        observed=some(names[:1], 0.3 if pomdp and sizes["x0"] < 5 else 0),
        start=[table(some(names[:i], 0.4), x) for i, x in enumerate(names) if rng.random() < 0.8],
        tables=[step() for _ in actions],
        rewards=[
            [shared_reward, numbers(some(states, 0.7)), numbers(some(sizes, 0.2))] for _ in actions
        ],
        discount=discount,
        horizon=horizon,
        terminal=[numbers(some(states, 0.7))] if rng.random() < 0.5 else [],
        available=available,
    )


class Dense:
    """joint[a, s, s', z] = P(s', z | s, a), where z is all that the agent sees."""

    def __init__(self, problem):
        self.discount, self.horizon = problem.discount, problem.horizon
        sizes, states = problem.sizes, problem.states
        axes = [*states, *(x + "'" for x in states), *problem.observations]
        count = int(np.prod([sizes[x] for x in states]))

        def spread(factor, over=axes):
            names, array = factor
            ones = np.ones([sizes[name] for name in over])
            everything = list(range(len(over)))
            return np.einsum(array, [over.index(n) for n in names], ones, everything, everything)

        def assignments(names):
            values = itertools.product(*(range(sizes[name]) for name in names))
            return [dict(zip(names, row, strict=True)) for row in values]

        self.states = assignments(states)
        self.first_sights = assignments(problem.observed)
        self.sights = [o | x for o in assignments(problem.observations) for x in self.first_sights]
        self.shows = np.array(
            [[sight.items() <= s.items() for sight in self.first_sights] for s in self.states]
        )
        joints, rewards = [], []
        for tables, terms in zip(problem.tables, problem.rewards, strict=True):
            given = {names[-1] for names, _ in tables}
            kept = [([x, x + "'"], np.eye(sizes[x])) for x in states if x + "'" not in given]
            joint = np.prod([spread(factor) for factor in tables + kept], axis=0)
            rewards.append((joint * sum(map(spread, terms))).reshape(count, -1).sum(1))
            joint = joint.reshape(count, count, -1, 1) * self.shows[:, None, :]
            joints.append(joint.reshape(count, count, -1))
        self.joint, self.reward = np.array(joints), np.array(rewards)
        self.transition = self.joint.sum(-1)
        for a, factor in enumerate(problem.available or []):
            self.reward[a, spread(factor, states).ravel() == 0] = -np.inf
        start = np.prod([spread(f, states) for f in [([], 1.0), *problem.start]], axis=0).ravel()
        self.start = start / start.sum()
        self.terminal = sum((spread(f, states).ravel() for f in problem.terminal), np.zeros(count))

    def action_values(self, values):
        return self.reward + self.discount * self.transition @ values

    def evaluate(self, actions):
        """Of a stationary MDP policy, by one linear solve."""
        rows = np.arange(len(actions))
        system = np.eye(len(rows)) - self.discount * self.transition[actions, rows]
        return np.linalg.solve(system, self.reward[actions, rows])

    @functools.cached_property
    def mdp_values(self):
        if self.horizon is not None:
            values = self.terminal
            for _ in range(self.horizon):
                values = self.action_values(values).max(0)
            return values
        actions = self.reward.argmax(0)
        for _ in range(100):  # Policy iteration, which takes a handful.
            actions = self.action_values(self.evaluate(actions)).argmax(0)
        return self.evaluate(actions)

    @functools.cached_property
    def reachable(self):
        moves = (self.transition * np.isfinite(self.reward)[..., None]).any(0)
        found = self.start > 0
        for _ in self.states:
            found |= found @ moves
        return found

    def mdp_policy_value(self, policy):
        def actions(steps):
            chosen = self.reward.argmax(0)  # Any will do where nothing leads.
            for s in np.flatnonzero(self.reachable):
                chosen[s] = int(policy.action(self.states[s], steps)[1:])
            return chosen

        if self.horizon is None:
            return self.start @ self.evaluate(actions(None))
        values = self.terminal
        for steps in range(1, self.horizon + 1):
            values = self.action_values(values)[actions(steps), np.arange(len(values))]
        return self.start @ values

    def pomdp_interval(self):
        """Expands every history: to the horizon, or else as deep as is affordable, where the blind
        policies and the MDP bound what remains."""
        actions, count, _, sights = self.joint.shape
        depth, ends = self.horizon, [self.terminal[None]] * 2
        if depth is None:
            depth = int(np.log(1e5) / np.log(max(actions * sights, 2)))
            blind = [self.evaluate(np.full(count, a)) for a in range(actions)]
            ends = np.array(blind), self.action_values(self.mdp_values)

        def values(beliefs, depth):  # Unnormalised beliefs carry their own probabilities.
            if depth == 0:
                return np.array([(beliefs @ vectors.T).max(1) for vectors in ends])
            after = np.einsum("bs,astz->bazt", beliefs, self.joint, optimize=True)
            future = values(after.reshape(-1, count), depth - 1).reshape(2, -1, actions, sights)
            return (beliefs @ self.reward.T + self.discount * future.sum(-1)).max(-1)

        return values(self.start * self.shows.T, depth).sum(1)

    def pomdp_policy_value(self, policy, depth):
        """Exact to `depth`; beyond it, without a horizon, the MDP's value, which is too high."""
        end = self.mdp_values if self.horizon is None else self.terminal

        def value(weights, belief, depth):
            name = policy.action(belief)
            a = int(name[1:])
            total = weights @ self.reward[a]
            for after, sight in zip(self.joint[a].T @ weights, self.sights, strict=True):
                if depth == 1:
                    total += self.discount * after @ end
                elif after.any():
                    total += self.discount * value(after, belief.update(name, sight), depth - 1)
            return total

        firsts = zip(self.start * self.shows.T, self.first_sights, strict=True)
        return sum(value(w, policy.start(sight), depth) for w, sight in firsts if w.any())


def assert_encloses(result, lower, upper=None, slack=1e-9):
    """The result, and every point of its trace, is on the right side of the oracle."""
    upper = lower if upper is None else upper
    slack *= max(abs(result.lower), abs(result.upper))
    assert result.trace[-1][1:] == (result.lower, result.upper)
    for _, low, high in result.trace:
        assert low <= upper + slack and lower - slack <= high and low <= high
