"""Running episodes, a batch at a time."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ddplan.model import Model, ModelError
from ddplan.policy.base import Policy
from ddplan.policy.simulation.drivers import driver_for
from ddplan.policy.simulation.episodes import Episodes, run_episodes
from ddplan.policy.simulation.outcome import Simulation
from ddplan.policy.simulation.world import World

NEGLIGIBLE_WEIGHT = 1e-7
"""Without a horizon, an episode ends when the steps still to come weigh this share of all."""
MAX_EPISODES = 10**9
_BATCH_SECONDS = 0.1
_OVERHEAD_GROWTH = 1.5
_BATCH_CODES = 1 << 17
"""Few enough for a batch to stay in the processor's cache."""


def simulate(
    policy: Any,
    world: Model | None = None,
    *,
    episodes: int = 1000,
    seed: int = 0,
    horizon: int | None = None,
    discount: float | None = None,
    trajectories: int = 0,
    time_limit: float = math.inf,
    progress: Callable[[int], object] | None = None,
) -> Simulation:
    """Run a policy for some episodes. A seed always gives the same ones.

    `policy` is a solver's; or a function from the state of an MDP, or the `Belief` of a POMDP, to
    an action's name; or a class with `observe` and `act`, like `Agent`, made anew for each episode.
    `world` is the model to run in, which need not be the policy's own: they are matched by names.

    The `horizon` and `discount` are by default the policy's, or for one written by hand the
    world's. The first `trajectories` episodes are returned step by step. `progress` is told how
    many episodes are done. Ctrl-C, or `time_limit` seconds, gives the result of those.
    """
    began = time.perf_counter()
    own = policy.model if isinstance(policy, Policy) else world
    if own is None:
        raise ModelError("a policy written by hand needs a `world` to run in")
    if not (1 <= episodes <= MAX_EPISODES and seed >= 0 and trajectories >= 0):
        raise ModelError(f"there must be 1 to {MAX_EPISODES:,} episodes, and a seed of 0 or more")
    if (
        isinstance(policy, Policy)
        and own.horizon is not None
        and horizon not in (None, own.horizon)
    ):
        raise ModelError(f"the policy counts on its own horizon, {own.horizon}")
    timed = own.with_settings(discount, horizon)
    assert timed.discount is not None
    length = _length(timed.discount, timed.horizon)
    world = world or own
    with world.manager.lock:
        compiled = World(world, pays_terminal=timed.horizon is not None)
    with own.manager.lock:
        driver = driver_for(policy, compiled, length)
    compiled.finish()

    seeds, done, size, interrupted = np.random.PCG64(seed), 0, driver.first_batch, False
    width = len(compiled.variables) + len(compiled.model.actions) + len(compiled.terms) + 16
    batches: list[Episodes] = []
    took = math.inf
    try:
        while done < episodes and not (batches and time.perf_counter() - began > time_limit):
            batch_began = time.perf_counter()
            count = min(size, episodes - done)
            streams = seeds.random_raw(count)
            batches.append(
                run_episodes(driver, streams, length, timed.discount, trajectories - done)
            )
            done += count
            # A batch that takes little longer than the one of half its size is mostly overhead.
            before, took = took, time.perf_counter() - batch_began
            if took < _BATCH_SECONDS or (count == size and took < _OVERHEAD_GROWTH * before):
                size = min(2 * size, 1 + _BATCH_CODES // width, driver.largest_batch)
            if progress:
                progress(done)
    except KeyboardInterrupt:
        if not batches:
            raise
        interrupted = True
    returns, terms, steps, surprises, logs = zip(*batches, strict=True)
    sign, all_returns = compiled.model.sign, np.concatenate(returns)
    means = sign * np.sum(terms, axis=0) / len(all_returns) + 0.0
    return Simulation(
        objective=compiled.model.objective,
        seed=seed,
        returns=sign * all_returns + 0.0,
        terms=dict(zip(compiled.terms, means.tolist(), strict=True)),
        length=length,
        steps=sum(steps),
        surprises=sum(surprises),
        seconds=time.perf_counter() - began,
        interrupted=interrupted,
        trajectories=[trajectory for log in logs for trajectory in log],
    )


def _length(discount: float, horizon: int | None) -> int:
    if horizon is not None:
        return int(horizon)
    return math.ceil(math.log(NEGLIGIBLE_WEIGHT) / math.log(discount)) if discount else 1
