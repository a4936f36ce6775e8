"""A whole study: ten strategies, each judged in the three ways."""

import contextlib
import dataclasses
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np

from ddplan.domains.dialogue.slot_filling import cells, evaluators
from ddplan.domains.dialogue.slot_filling.cells import Planned, Watched
from ddplan.domains.dialogue.slot_filling.evaluators import Agreement, Return, Robustness
from ddplan.domains.dialogue.slot_filling.labelling import Corpus
from ddplan.domains.dialogue.slot_filling.strategies import PLANNERS, TRIALS
from ddplan.domains.dialogue.slot_filling.users import USER_MODELS, Events, UserModel
from ddplan.model import ModelError

MOST_COMPARED_CALLS = 2500
"""Of a larger corpus, a random sample is compared with the strategies. All of it is counted."""
RARE = 10
"""An action that the corpus has fewer times than this may owe its looks to luck."""
_RELIANCE = 0.01
_SAMPLES_IN_A_CELL = 4
_CALLS_IN_A_CELL = 50
Progress = Callable[[str, int, int], object]
"""Is told the stage, and how many of its cells are done, of how many."""


@dataclass(frozen=True)
class Judged:
    planned: Planned
    cross_model: dict[str, Return]
    corpus: dict[str, Agreement]
    bias_variance: dict[str, Robustness]
    watched: Watched
    relies_on_rare: list[str]

    @property
    def name(self) -> str:
        return f"{self.planned.planner.upper()} {self.planned.fitted.name}"


@dataclass(frozen=True)
class Study:
    corpus: Corpus
    sizes: dict[str, int]
    user_models: dict[str, dict[str, Any]]
    strategies: list[Judged]

    def summary(self) -> dict[str, Any]:
        """Ready for `json.dumps`."""
        corpus = self.corpus

        def plain(found: Mapping[str, Any]) -> dict[str, Any]:
            return {name: each._asdict() for name, each in found.items()}

        return self.sizes | {
            "corpus": {
                "name": corpus.name,
                "dialogues": len(corpus.calls),
                "turns": sum(map(len, corpus.calls)),
                "slots": list(corpus.settings.slots),
                "actions": corpus.action_counts,
            },
            "user_models": self.user_models,
            "strategies": [
                {
                    "planner": each.planned.planner,
                    "user_model": each.planned.fitted.name,
                    "lower": each.planned.lower,
                    "upper": each.planned.upper,
                    "cross_model": plain(each.cross_model),
                    "corpus": plain(each.corpus),
                    "bias_variance": plain(each.bias_variance),
                    "action_uses": each.watched.uses,
                    "relies_on_rare": each.relies_on_rare,
                }
                for each in self.strategies
            ],
        }


def study(
    corpus: Corpus,
    users: Iterable[UserModel] = USER_MODELS.values(),
    *,
    dialogues: int = 1000,
    samples: int = 30,
    trials: int = TRIALS,
    seed: int = 0,
    jobs: int = -1,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Study:
    """It runs on `jobs` local cores, by default all; or on the Dask cluster at `scheduler`."""
    users = list(users)
    if min(dialogues, samples) < 2 or min(trials, seed) < 0 or not users:
        raise ModelError("a study needs a user model, 2 or more dialogues and samples, and a seed")
    if len({user.name for user in users}) < len(users):
        raise ModelError("two user models have the same name")
    events, compared = Events(corpus), _compared(corpus, seed)
    with _workers(jobs, scheduler):
        grid = [(user, planner) for planner in PLANNERS for user in users]
        planning: dict[Any, tuple[Any, ...]]
        planning = {pair: (cells.plan, events, *pair, trials) for pair in reversed(grid)}
        planning |= {user: (cells.lifelikeness, compared, events, user, seed) for user in users}
        made = _run("planning", planning, progress)
        planned = [made[pair] for pair in grid]

        draws = _cut([None, *range(samples)], _SAMPLES_IN_A_CELL)
        parts = [
            dataclasses.replace(compared, calls=c) for c in _cut(compared.calls, _CALLS_IN_A_CELL)
        ]
        judging: dict[Any, tuple[Any, ...]] = {}
        for own, (user, _) in zip(planned, grid, strict=True):
            judging |= {(own, n): (cells.scores, own, part) for n, part in enumerate(parts)}
            judging[own] = cells.watch, own, events, user, seed
        for user in users:
            for n, draw in enumerate(draws):
                judging[user, n] = cells.returns, events, user, seed, draw, planned, dialogues
        found = _run("evaluating", judging, progress)

    def joined(key: object, count: int) -> list[Any]:
        return [row for n in range(count) for row in found[key, n]]

    strategies, counts = [], corpus.action_counts
    for column, own in enumerate(planned):
        runs = {user.name: [row[column] for row in joined(user, len(draws))] for user in users}
        uses = found[own].uses
        strategies.append(
            Judged(
                own,
                {name: each[0] for name, each in runs.items()},
                evaluators.agreement(joined(own, len(parts)), compared),
                {name: evaluators.robustness(each[0], each[1:]) for name, each in runs.items()},
                found[own],
                [action for action in uses if counts[action] < RARE and uses[action] >= _RELIANCE],
            )
        )
    fits = {
        user.name: {
            "held_out_log_likelihood": events.held_out_log_likelihood(user),
            "left_out": events.left_out(user),
            "lifelikeness": made[user],
        }
        for user in users
    }
    sizes = {"seed": seed, "dialogues": dialogues, "samples": samples, "trials": trials}
    return Study(corpus, sizes, fits, strategies)


def _compared(corpus: Corpus, seed: int) -> Corpus:
    """Sorted, so that the calls of one cell share their first turns."""
    chosen = np.random.default_rng(seed).permutation(len(corpus.calls))[:MOST_COMPARED_CALLS]
    calls = [corpus.calls[n] for n in chosen.tolist()]
    calls.sort(key=lambda call: [(turn.action, turn.heard) for turn in call])
    return dataclasses.replace(corpus, calls=calls)


def _cut(items: Sequence[Any], length: int) -> list[Any]:
    return [items[first : first + length] for first in range(0, len(items), length)]


def _run(stage: str, work: Mapping[Any, tuple[Any, ...]], progress: Progress | None) -> Any:
    calls = (joblib.delayed(cells.run)(*cell) for cell in work.values())
    found, results = dict[Any, Any](), joblib.Parallel(return_as="generator", batch_size=1)(calls)
    for key in work:
        if progress:
            progress(stage, len(found), len(work))
        found[key] = next(results)
    next(results, None)
    if progress:
        progress(stage, len(found), len(work))
    return found


@contextlib.contextmanager
def _workers(jobs: int, scheduler: str | None) -> Iterator[None]:
    if scheduler is None:
        with joblib.parallel_config(n_jobs=jobs), warnings.catch_warnings():
            # joblib replaces a worker that has grown, as each does with its policies.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise ModelError("a scheduler needs Dask: install ddplan with the extra `dask`") from None
    try:
        client = Client(scheduler)
    except (OSError, ValueError) as error:
        raise ModelError(f"there is no Dask scheduler at {scheduler}: {error}") from None
    with client, joblib.parallel_config("dask", n_jobs=-1):
        yield
