"""The difference finder: what it finds in DSTC2, its false alarms, and its speed."""

import random
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.public import MODELS
from benchmarks.reporting import Report, SkippedError, Verdict, figure, table
from benchmarks.running import run_module
from ddplan.domains.dialogue import Dialogue, Turn, read_dialogues, split_by_column, write_dialogues

ARCHIVE = MODELS.parent / "dialogue" / "dstc2_traindev.tar.xz"
SLACK, SPEED_UP, PAIRS, MOST_ALARMS = 0.03, 5, 200, 0.08
SIZES = {1304: (10, None), 50_000: (180, 4096)}
"""Dialogues a set: the most seconds, and megabytes."""
Calls = list[Dialogue]


def differences() -> Report:
    if not ARCHIVE.exists():
        raise SkippedError(f"../shared/dialogue/{ARCHIVE.name} is absent")
    calls = [call for call in read_dialogues(ARCHIVE) if len(call.turns) > 5]
    managers = list(split_by_column(calls, "manager").values())
    acoustics = list(split_by_column(managers[1], "acoustic").values())
    with threadpool_limits(1):
        return [*_findings(managers, acoustics), _false_alarms(acoustics[0]), *_sizes(acoustics)]


def _findings(managers: list[Calls], acoustics: list[Calls]) -> Report:
    from ddplan.domains.dialogue.difference import compare

    cases = {  # With the best and sparse distances of a plain fit to the paper's features alone.
        "Manager 0 against 1": (managers, [], (0.989, 0.984)),
        "The same without timing": (managers, ["timing"], (0.896, 0.850)),
        "Acoustic 0 against 1, manager 1": (acoustics, [], (0.785, 0.772)),
        "Random halves of one system": (_halves(acoustics[0], 0, lambda call: call.id), [], None),
    }
    findings, speeds, matched, ratios = [], [], [], []
    for name, (sets, exclude, plain) in cases.items():
        began = time.process_time()
        found = compare(*sets, exclude=exclude)
        seconds = time.process_time() - began
        distances = np.array([found.distance, found.sparse_distance])
        matched.append(
            all(distances >= np.array(plain) - SLACK)
            if plain
            else all(abs(distances - 0.51) <= SLACK)
        )
        causes = "; ".join(cause.name for cause in found.features[:3]) or "none"
        expected = "{:.3f}, {:.3f}".format(*plain) if plain else "0.51, 0.51"
        findings.append(
            [name, "{:.3f}, {:.3f}".format(*distances), expected, f"{found.p_value:.4f}", causes]
        )
        peers = [_liblinear_seconds(sets, found.families, centred) for centred in (True, False)]
        ratios.append(peers[0] / seconds)
        speeds.append(
            [name, figure(seconds), *(f"{figure(s)} ({s / seconds:.1f}×)" for s in peers)]
        )
    return [
        table(["Sets", "Best, sparse", "Reference", "p", "Leading features"], findings),
        Verdict(
            all(matched),
            f"{sum(matched)} of {len(matched)} rows match within {SLACK}, or do better.",
        ),
        table(["Sets", "ddplan, CPU s", "liblinear on z-scores", "liblinear, uncentred"], speeds),
        Verdict(
            min(ratios) >= SPEED_UP,
            f"The whole comparison is at least {min(ratios):.1f}× faster than 190 plain fits on "
            f"z-scores; the target is {SPEED_UP}×.",
        ),
    ]


def _liblinear_seconds(sets: list[Calls], families: tuple[str, ...], centred: bool) -> float:
    """The 190 fits alone, on the same features and folds."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    from ddplan.domains.dialogue.difference import features, finder, folds, logs, protocol

    both = logs.Logs(*sets, window=4)
    labels = np.arange(len(both.dialogues)) >= len(sets[0])
    units = folds.units_of(both.dialogues, by_caller=True)
    sample = folds.balanced_sample(labels, units, np.random.default_rng(0))
    matrix = features.matrix(finder.measure(both, families, {})[0], len(labels))[sample.rows]
    seconds = 0.0
    for fold in range(folds.FOLDS):
        trained = (sample.folds - fold) % folds.FOLDS > 1
        rows = matrix[trained].toarray() if centred else matrix[trained]
        scaled = StandardScaler(with_mean=centred).fit_transform(rows)
        began = time.process_time()
        for penalty in protocol.PENALTIES:
            model = LogisticRegression(
                C=1 / penalty, l1_ratio=1, solver="liblinear", random_state=0
            )
            with warnings.catch_warnings(action="ignore"):
                model.fit(scaled, sample.labels[trained])
        seconds += time.process_time() - began
    return seconds


def _halves(calls: Calls, seed: int, key: Callable[[Dialogue], str]) -> list[Calls]:
    keys = sorted(set(map(key, calls)))
    chosen = set(random.Random(seed).sample(keys, len(keys) // 2))
    return [[call for call in calls if (key(call) in chosen) == side] for side in (False, True)]


def _false_alarms(calls: Calls) -> Verdict:
    from ddplan.domains.dialogue.difference import compare

    keys = (lambda call: call.id, lambda call: call.caller)
    pairs = (_halves(calls, seed, keys[seed % 2]) for seed in range(PAIRS))
    alarms = sum(compare(*pair, seed=seed).significant for seed, pair in enumerate(pairs))
    return Verdict(
        alarms <= MOST_ALARMS * PAIRS,
        f"Of {PAIRS} random halvings of one system's {len(calls)} calls, by call and by caller in "
        f"turn, {alarms} ({alarms / PAIRS:.1%}) have p < 0.05; the limit is {MOST_ALARMS:.0%}.",
    )


def _sizes(acoustics: list[Calls]) -> Report:
    rows, met = [], []
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{name}.jsonl") for name in "ab"]
        for size, (most_seconds, most_megabytes) in SIZES.items():
            for seed, (calls, file) in enumerate(zip(acoustics, files, strict=True)):
                write_dialogues(spliced(calls, size, seed), file)
            began = time.perf_counter()
            run = run_module("ddplan", "dialogue", "diff", *files, "--json")
            seconds = time.perf_counter() - began
            met.append(seconds < most_seconds and run.megabytes < (most_megabytes or np.inf))
            target = f"{most_seconds} s" + (f", {most_megabytes} MB" if most_megabytes else "")
            distance = f"{run.result['distance']:.3f}"
            rows.append([f"{size:,}", distance, figure(seconds), f"{run.megabytes:.0f}", target])
    return [
        table(["Dialogues a set", "Distance", "Files to answer, s", "Peak MB", "Target"], rows),
        Verdict(all(met), f"{sum(met)} of {len(met)} sizes are within their targets."),
    ]


def spliced(calls: Calls, count: int, seed: int) -> Iterator[Dialogue]:
    """New calls of real lengths. Each turn is from that place in any call, with its gap."""
    draw = random.Random(seed)
    places: dict[int, list[tuple[Turn, float]]] = {}
    for call in calls:
        starts = [turn.system_start for turn in call.turns[1:]] + [None]
        for place, (turn, after) in enumerate(zip(call.turns, starts, strict=True)):
            if None not in (turn.system_start, turn.system_end, turn.user_start, turn.user_end):
                length = (after or turn.user_end + 0.6) - turn.system_start
                places.setdefault(place, []).append((turn, length))
    for number in range(count):
        like, turns, clock = draw.choice(calls), [], 0.0
        for place in range(len(like.turns)):
            turn, length = draw.choice(places.get(place) or places[1])
            times = ("system_start", "system_end", "user_start", "user_end")
            moved = {t: round(getattr(turn, t) - turn.system_start + clock, 3) for t in times}
            turns.append(replace(turn, **moved))
            clock += length
        yield Dialogue(
            f"{seed}-{number}", tuple(turns), caller=f"{number // 5}", success=like.success
        )
