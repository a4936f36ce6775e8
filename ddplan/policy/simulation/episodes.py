"""Running one batch of episodes to its end."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ddplan.add.kernels.tables import NONE
from ddplan.model import ModelError
from ddplan.model.tables import describe
from ddplan.policy.simulation import kernels
from ddplan.policy.simulation.driver import Driver
from ddplan.policy.simulation.outcome import Transition
from ddplan.policy.simulation.world import World

_STEPS_BETWEEN_PAUSES = 1 << 16
"""Over the whole batch. A pause gives Ctrl-C its chance."""


class Episodes(NamedTuple):
    returns: NDArray[np.float64]
    term_totals: NDArray[np.float64]
    steps: int
    surprises: int
    trajectories: list[list[Transition]]


def run_episodes(
    driver: Driver, seeds: NDArray[np.uint64], length: int, discount: float, logged: int
) -> Episodes:
    world = driver.world
    batch = new_batch(world, seeds, length, min(max(logged, 0), len(seeds)))
    driver.begin(batch.size)
    parts = world.machine, batch, driver.listing, driver.edges
    try:
        while batch.step == NONE or batch.waiting_count:
            if kernels.advance(*parts, discount, 1 + _STEPS_BETWEEN_PAUSES // batch.size):
                driver.serve(batch, batch.waiting[: batch.waiting_count])
    except kernels.UnavailableError:
        episode = batch.waiting[0]
        name = world.model.actions[batch.given[episode]].name
        state = describe(world.read(batch.codes[:, episode], world.model.states))
        raise ModelError(f"the policy took {name!r}, which is not available{state}") from None
    logs = [_trajectory(world, batch, episode) for episode in range(batch.logged)]
    steps = int(batch.steps_taken.sum())
    return Episodes(batch.earned.sum(0), batch.earned.sum(1), steps, batch.surprises, logs)


def new_batch(world: World, seeds: NDArray[np.uint64], length: int, logged: int) -> kernels.Batch:
    batch, size = kernels.Batch(), len(seeds)
    slots, queues = len(world.variables), len(world.model.actions) + 1
    batch.size, batch.length, batch.step, batch.logged = size, length, NONE, logged
    batch.codes, batch.earned = (
        np.zeros((slots, size), np.int32),
        np.zeros((len(world.terms), size)),
    )
    batch.random, batch.sights = seeds, np.empty(size, np.uint64)
    batch.beliefs, batch.is_still = np.zeros(size, np.int32), np.zeros(size, np.int8)
    batch.waiting, batch.given = np.empty(size, np.int32), np.full(size, NONE, np.int64)
    batch.queues, batch.queue_lengths = (
        np.empty((queues, size), np.int32),
        np.zeros(queues, np.int64),
    )
    batch.steps_taken = np.empty(size, np.int64)
    batch.logged_codes = np.empty((logged, length, slots + 1), np.int32)
    batch.logged_rewards = np.empty((logged, length))
    return batch


def _trajectory(world: World, batch: kernels.Batch, episode: int) -> list[Transition]:
    model, steps = world.model, batch.steps_taken[episode]
    lines = batch.logged_codes[episode, :steps].tolist()
    rewards = (model.sign * batch.logged_rewards[episode, :steps] + 0.0).tolist()
    return [
        Transition(
            state=world.read(line, model.states),
            action=model.actions[line[-1]].name,
            reward=reward,
            next_state=world.read(line[len(model.states) :], model.states),
            observation=world.read(line, model.observations),
        )
        for line, reward in zip(lines, rewards, strict=True)
    ]
