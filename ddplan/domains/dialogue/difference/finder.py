"""Comparing sets of dialogues, from records to result."""

import itertools
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ddplan.domains.dialogue.difference.features import Feature, instantiate, matrix
from ddplan.domains.dialogue.difference.folds import FOLDS, balanced_sample, units_of
from ddplan.domains.dialogue.difference.logs import Logs
from ddplan.domains.dialogue.difference.protocol import cross_validate
from ddplan.domains.dialogue.difference.result import Cause, Difference, Side
from ddplan.domains.dialogue.difference.significance import LEVEL, flip_test, summarise, t_test
from ddplan.domains.dialogue.difference.templates import FAMILIES, Overall, Template, on_request
from ddplan.domains.dialogue.record import Dialogue
from ddplan.model import ModelError

MIN_DIALOGUES = 2 * FOLDS
_EXAMPLES = 2
_LARGEST = 1e18
Extra = Mapping[str, Callable[[Dialogue], float | None]]


def compare(
    first: Sequence[Dialogue],
    second: Sequence[Dialogue],
    *,
    names: tuple[str, str] = ("A", "B"),
    window: int = 4,
    min_turns: int = 6,
    exclude: Collection[str] = (),
    include: Collection[str] = (),
    extra: Extra | None = None,
    ignore_callers: bool = False,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
) -> Difference:
    """How well a classifier tells two sets of dialogues apart, and by what.

    `exclude` names families of features to leave out, and `include` those that are used only on
    request. `extra` adds features, each a function of a dialogue.
    """
    excluded, included = _families(exclude), _families(include)
    if window < 1 or seed < 0:
        raise ModelError("the window must be at least 1 turn, and the seed at least 0")
    given, tell = (first, second), progress or (lambda news: None)
    a, b = (_long_enough(side, name, min_turns) for side, name in zip(given, names, strict=True))
    tell("measuring features")
    logs, random = Logs(a, b, window), np.random.default_rng(seed)
    in_second = np.arange(len(logs.dialogues)) >= len(a)
    sample = balanced_sample(in_second, units_of(logs.dialogues, not ignore_callers), random)
    left_out = excluded | (on_request(logs) - included)
    wanted = [name for name in FAMILIES if name not in left_out]
    features, families = measure(logs, wanted, extra or {})
    table = matrix(features, len(in_second))[sample.rows]
    chance = flip_test(table, sample, random)
    found = cross_validate(table, sample, tell)

    order = np.argsort(-np.abs(found.weights), kind="stable")[: np.count_nonzero(found.weights)]
    causes = tuple(
        _cause(features[i], found.weights[i], chance.of_features[i], in_second)
        for i in order
        if chance.p_value < LEVEL
    )

    def side(which: int) -> Side:
        own = sample.labels == which
        typical = np.argsort(found.scores[own] * (-1 if which else 1), kind="stable")
        shown = sample.rows[own][typical[: _EXAMPLES if causes else 0]]
        examples = tuple(logs.dialogues[row] for row in shown)
        return Side(names[which], len(given[which]), len((a, b)[which]), int(own.sum()), examples)

    def baseline(value: Callable[[Dialogue], Any]) -> Any:
        return t_test(*(summarise(np.array([*map(value, s)], dtype=float)) for s in (a, b)))

    return Difference(
        sides=(side(0), side(1)),
        distance=found.best.accuracy,
        stderr=found.best.stderr,
        p_value=chance.p_value,
        feature_count=found.best.feature_count,
        sparse_distance=found.sparse.accuracy,
        sparse_stderr=found.sparse.stderr,
        sparse_feature_count=found.sparse.feature_count,
        features=causes,
        baseline={
            "turns": baseline(lambda d: len(d.turns)),
            "success": baseline(lambda d: d.success),
        },
        features_tried=len(features),
        families=families,
        missing_families={name: FAMILIES[name].needs for name in wanted if name not in families},
        unused_families=tuple(name for name in FAMILIES if name in left_out),
        min_turns=min_turns,
        seed=seed,
    )


def compare_each(sets: Mapping[str, Sequence[Dialogue]], **options: Any) -> list[Difference]:
    """Each set against the next, with the options of `compare`."""
    if len(sets) < 2:
        raise ModelError("a comparison needs two sets: give another, or split this one")
    return [compare(sets[a], sets[b], names=(a, b), **options) for a, b in itertools.pairwise(sets)]


def compare_simulated(
    real: Sequence[Dialogue], simulated: Sequence[Dialogue], **options: Any
) -> Difference:
    """How lifelike a simulator is: the nearer the distance to 0.5, the more so.

    Dialogues of any length count, and so do true acts. The values in acts do not, but their names
    and slots do, so both sets must spell those alike, and be cut alike.
    """
    defaults: dict[str, Any] = {
        "names": ("real", "simulated"),
        "min_turns": 1,
        "include": ["labels"],
    }
    return compare(real, simulated, **(defaults | options))


def counting(pattern: str) -> Callable[[Dialogue], int]:
    """A feature for `extra`: the matches of a regular expression in both sides' words."""
    try:
        find = re.compile(pattern, re.IGNORECASE).findall
    except re.error as error:
        raise ModelError(f"{pattern!r} is not a regular expression: {error}") from None
    return lambda dialogue: sum(
        len(find(words)) for turn in dialogue.turns for words in (turn.prompt, turn.text) if words
    )


def measure(
    logs: Logs, wanted: Sequence[str], extra: Extra
) -> tuple[list[Feature], tuple[str, ...]]:
    """The features, and the families that the logs could supply."""
    templates: list[tuple[str, Template]] = [
        ("extra", Overall(name, _evaluated(name, function, logs.dialogues)))
        for name, function in extra.items()
    ]
    templates += [(name, found) for name in wanted for found in FAMILIES[name].templates(logs)]
    if not templates:
        raise ModelError("no family of features is left that both logs can supply")
    families = tuple(dict.fromkeys(family for family, _ in templates))
    return instantiate(logs, templates, by_state="states" in wanted), families


def _families(names: Collection[str]) -> set[str]:
    """A name may be several, with commas between."""
    listed = ",".join([names] if isinstance(names, str) else names)
    found = set(listed.replace(",", " ").replace("_", "-").split())
    if unknown := sorted(found - FAMILIES.keys()):
        raise ModelError(f"there is no family {unknown[0]!r}; they are {', '.join(FAMILIES)}")
    return found


def _long_enough(dialogues: Sequence[Dialogue], name: str, min_turns: int) -> list[Dialogue]:
    kept = [dialogue for dialogue in dialogues if len(dialogue.turns) >= max(min_turns, 1)]
    if len(dialogues) < MIN_DIALOGUES:
        raise ModelError(
            f"{name}: too few dialogues: it has {len(dialogues)}, and a set needs {MIN_DIALOGUES}"
        )
    if len(kept) < MIN_DIALOGUES:
        raise ModelError(
            f"{name}: too few dialogues: {len(kept)} of its {len(dialogues):,} have {min_turns} "
            f"turns or more, and a set needs {MIN_DIALOGUES}; lower --min-turns"
        )
    return kept


def _evaluated(
    name: str, function: Callable[[Dialogue], Any], dialogues: list[Dialogue]
) -> np.ndarray:
    values = np.empty(len(dialogues))
    for row, dialogue in enumerate(dialogues):
        try:
            value = function(dialogue)
            values[row] = np.nan if value is None else float(value)
            if abs(values[row]) > _LARGEST:
                raise OverflowError(f"{value} is too large")
        except Exception as error:
            place = dialogue.origin or f"dialogue {dialogue.id!r}"
            raise ModelError(f"the feature {name!r} failed on {place}: {error!r}") from error
    return values


def _cause(feature: Feature, weight: float, p_value: float, in_second: np.ndarray) -> Cause:
    values = feature.values(len(in_second))
    a, b = summarise(values[~in_second]), summarise(values[in_second])
    means, deviations = (a.mean, b.mean), (a.deviation, b.deviation)
    return Cause(feature.name, feature.family, float(weight), means, deviations, float(p_value))
