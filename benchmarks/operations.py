"""Every public operation, at a usual size and at ten times that."""

import itertools
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

import ddplan
from benchmarks.reporting import Report, figure, on_all, table
from ddplan import add

Jobs = Iterator[tuple[str, Callable[[], object]]]
"""Each is run once, in order, and may leave something for the next."""
_MOST_GROWTH = 20
"""For ten times the size: what is linear, with room for caches and for sorting."""
_TOO_QUICK_TO_TELL = 0.05
_REPEATS = 3


def every_operation() -> Report:
    rows, growths = [], []
    for jobs, size, unit in [
        (_diagrams, 30_000, "leaves"),
        (_flat_models, 2_000, "states"),
        (_factored_models, 30, "variables"),
        (_policies, 1_000, "steps or episodes"),
    ]:
        usual, large = (_least_seconds(jobs, scale * size) for scale in (1, 10))
        for name, seconds in usual.items():
            growths.append(large[name] < max(_MOST_GROWTH * seconds, _TOO_QUICK_TO_TELL))
            times = figure(1000 * seconds), figure(1000 * large[name])
            rows.append([name, f"{size:,} {unit}", *times, f"{large[name] / seconds:.1f}x"])
            print(*rows[-1], sep="; ", flush=True)
    return [
        table(["Operation", "Usual size", "ms", "At ten times, ms", "Growth"], rows),
        on_all(
            growths, f"grow under {_MOST_GROWTH}x, or stay under {1000 * _TOO_QUICK_TO_TELL:g} ms"
        ),
    ]


def _least_seconds(jobs: Callable[[int, Path], Jobs], size: int) -> dict[str, float]:
    least: dict[str, float] = {}
    for _ in range(_REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            for name, job in jobs(size, Path(folder)):
                began = time.perf_counter()
                job()
                least[name] = min(least.get(name, np.inf), time.perf_counter() - began)
    return least


def _diagrams(size: int, folder: Path) -> Jobs:
    manager, draws = add.Manager(), np.random.default_rng(0)
    x, y = manager.variable("x", range(size // 100)), manager.variable("y", range(100), primed=True)
    made: list[add.Diagram] = []
    yield "from_numpy", lambda: made.append(manager.from_numpy(draws.random((x.size, 100)), [x, y]))
    [f], g = made, manager.from_numpy(draws.random((x.size, 100)), [x, y])
    yield "f + g", lambda: f + g
    yield "f * g", lambda: f * g
    yield "f.maximum(g)", lambda: f.maximum(g)
    yield "f.map", lambda: f.map(np.exp)
    yield "f > g", lambda: f > g
    yield "f.sum(y)", lambda: f.sum(y)
    yield "f.dot(g)", lambda: f.dot(g, [x, y])
    yield "f.restrict", lambda: f.restrict({y: 3})
    yield "f.rename", lambda: f.rename({y: y.next})
    yield "f.argmax", f.argmax
    yield "f.merged", lambda: f.merged(0.01)
    yield "f.sample", lambda: f.sample([x, y], size)
    yield "f.to_numpy", f.to_numpy
    yield "f.to_entries", lambda: f.to_entries([x, y])
    yield "f.to_dot", lambda: f.to_dot(40)
    yield "reorder", lambda: manager.reorder([y, x])


def _flat_models(size: int, folder: Path) -> Jobs:
    """A walk on a ring, with three successors of each state."""
    draws, states = np.random.default_rng(0), np.arange(size)
    places = states.repeat(3), (states.repeat(3) + np.tile([-1, 0, 1], size)) % size
    steps = [sparse.csr_array((draws.dirichlet([1] * 3, size).ravel(), places)) for _ in range(4)]
    kept: dict[str, object] = {}

    def build() -> None:
        kept["model"] = ddplan.from_arrays(steps, draws.random((4, size)), discount=0.95)

    yield "from_arrays", build
    yield from _files(kept["model"], folder, ("mdp", "pomdpx", "spudd"), "flat")
    yield from _solving(kept["model"], folder, "flat")


def _factored_models(size: int, folder: Path) -> Jobs:
    """A belt that moves parts along, so that the tables grow with the variables and no faster."""
    builder = ddplan.ModelBuilder("belt", discount=0.9)
    kept: dict[str, object] = {}

    def build() -> None:
        builder.actions("load", "wait")
        slots = [builder.state(f"slot{i}", start=False) for i in range(size)]
        builder.transition(slots[0], 0.5, when="load")
        for before, slot in itertools.pairwise(slots):
            builder.transition(slot, {True: 0.9, False: 0.1}, given=before)
        builder.reward(slots[3].indicator())
        kept["model"] = builder.build()

    yield "build", build
    yield from _files(kept["model"], folder, ("pomdpx", "spudd"), "factored")
    yield from _solving(kept["model"], folder, "factored")


def _files(model: ddplan.Model, folder: Path, suffixes: tuple[str, ...], kind: str) -> Jobs:
    for path in (folder / f"model.{suffix}" for suffix in suffixes):
        yield f"write {path.suffix}, {kind}", lambda path=path: ddplan.write_model(model, path)
        yield f"read {path.suffix}, {kind}", lambda path=path: ddplan.load(path)


def _solving(model: ddplan.Model, folder: Path, kind: str) -> Jobs:
    found: list[ddplan.Result] = []
    yield f"summarise, {kind}", lambda: ddplan.summarise(model)
    yield f"solve, {kind}", lambda: found.append(ddplan.solve(model, threads=1))
    policy = found[0].policy
    yield f"save_policy, {kind}", lambda: ddplan.save_policy(policy, folder / "policy")
    yield f"load_policy, {kind}", lambda: ddplan.load_policy(folder / "policy", model)
    yield f"simulate, {kind}", lambda: ddplan.simulate(policy)
    yield f"plot_values, {kind}", lambda: ddplan.plot_values(policy).save(folder / "values.svg")
    yield f"plot_policy, {kind}", lambda: ddplan.plot_policy(policy).save(folder / "policy.svg")


def _policies(size: int, folder: Path) -> Jobs:
    model = ddplan.load("rocksample")
    policy, world = ddplan.solve(model).policy, ddplan.to_gymnasium(model)
    agent, draws = ddplan.Agent(policy), random.Random(0)

    def act() -> None:
        for step in range(size):
            if step % 20 == 0:
                agent.reset()
                agent.observe(world.reset(seed=step)[1]["seen"])
            agent.observe(world.step(model.action_index(agent.act()))[-1]["seen"])

    world.reset(seed=0)
    yield "Gymnasium steps", lambda: [world.step(draws.randrange(9)) for _ in range(size)]
    yield "The same, with an Agent", act
    yield "simulate, POMDP", lambda: ddplan.simulate(policy, episodes=size)
    trace = [(step + 1.0, -1 / (step + 1), 1 / (step + 1)) for step in range(size)]
    yield "plot_bounds", lambda: ddplan.plot_bounds(trace).save(folder / "bounds.png")
