"""The Dialog State Tracking Challenge 2: a folder a call, with log.json and perhaps label.json."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from ddplan.domains.dialogue.corpora.acts import acts_from_json
from ddplan.domains.dialogue.corpora.fields import TURN_FIELDS, flag, label, read_fields
from ddplan.domains.dialogue.corpora.sources import Source
from ddplan.domains.dialogue.record import Act, Dialogue, Turn
from ddplan.model import ModelError

T = TypeVar("T")
LOG, LABELS = "log.json", "label.json"
_CONDITION = re.compile(r"_S(?P<manager>\d+)A(?P<acoustic>\d+)$")


class _Labels(NamedTuple):
    said: list[tuple[Act, ...]]
    success: bool | None


def read_dstc2(files: list[Source]) -> list[Dialogue]:
    """The calls in the order of their folders' names, however they were packed."""
    logs, labels = {}, {}
    for file in files:
        folder, _, name = file.name.rpartition("/")
        if name == LOG:
            logs[folder] = _read(file, _call)
        elif name == LABELS:
            labels[folder] = _read(file, _labels)
    folders = sorted(logs, key=lambda folder: folder.split("/"))
    return [_labelled(logs[folder], labels.get(folder)) for folder in folders]


def _read(file: Source, convert: Callable[[Any, Source], T]) -> T:
    document = file.json()
    try:
        return convert(document, file)
    except ModelError as error:
        cause = str(error)
    except KeyError as error:
        cause = f"a DSTC2 file needs {error} here"
    except (TypeError, AttributeError):
        cause = "this is not laid out as a DSTC2 file is"
    raise ModelError(f"{file.name}: {cause}")


def _each_turn(document: Any, convert: Callable[[Any], T]) -> list[T]:
    found: list[T] = []
    for turn in document["turns"]:
        try:
            found.append(convert(turn))
        except (KeyError, ModelError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise ModelError(f"turn {len(found) + 1}: {cause}") from None
    return found


def _call(log: Any, file: Source) -> Dialogue:
    *_, group, call, _ = ["", *os.path.abspath(file.name).split(os.sep)]
    condition = _CONDITION.search(group)
    return Dialogue(
        label(log.get("session-id") or "") or call,
        tuple(_each_turn(log, _turn)),
        file.name,
        caller=label(log.get("caller-id") or ""),
        date=label(f"{log.get('session-date', '')} {log.get('session-time', '')}"),
        columns={"folder": group, **(condition.groupdict() if condition else {})},
    )


def _turn(turn: Any) -> Turn:
    system, user = turn["output"], turn["input"]
    words = (user["live"].get("asr-hyps") or [{}])[0]
    meaning: Any = max(
        user["live"]["slu-hyps"], key=lambda guess: guess.get("score", 0), default={}
    )
    values = {
        "system": system["dialog-acts"],
        "heard": meaning.get("slu-hyp", []),
        "prompt": system.get("transcript"),
        "text": words.get("asr-hyp", ""),
        "confidence": meaning.get("score"),
        "barge_in": system.get("aborted"),
        "system_start": system.get("start-time"),
        "system_end": system.get("end-time"),
        "user_start": user.get("start-time"),
        "user_end": user.get("end-time"),
    }
    return Turn(**read_fields(values.items(), TURN_FIELDS))


def _labels(labels: Any, file: Source) -> _Labels:
    said = _each_turn(labels, lambda turn: acts_from_json(turn["semantics"]["json"]))
    return _Labels(
        said, flag(labels.get("task-information", {}).get("feedback", {}).get("success"))
    )


def _labelled(call: Dialogue, labels: _Labels | None) -> Dialogue:
    if labels is None:
        return call
    if len(labels.said) != len(call.turns):
        raise ModelError(
            f"{call.origin}: it has {len(call.turns)} turns, and its {LABELS} {len(labels.said)}"
        )
    turns = (replace(turn, said=said) for turn, said in zip(call.turns, labels.said, strict=True))
    return replace(call, turns=tuple(turns), success=labels.success)
