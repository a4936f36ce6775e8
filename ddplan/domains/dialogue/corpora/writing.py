"""Writing dialogues in our JSON Lines form."""

import gzip
import json
import os
from collections.abc import Iterable
from typing import Any

from ddplan.domains.dialogue.corpora.acts import format_acts
from ddplan.domains.dialogue.corpora.fields import DIALOGUE_FIELDS, TURN_FIELDS
from ddplan.domains.dialogue.record import Dialogue, Turn
from ddplan.model import ModelError
from ddplan.policy.atomic import replacing


def write_dialogues(dialogues: Iterable[Dialogue], path: str | os.PathLike[str]) -> None:
    """One a line, whole or not at all. `read_dialogues` gives them back."""
    name = os.fspath(path).lower()
    if not name.removesuffix(".gz").endswith((".jsonl", ".ndjson", ".json")):
        raise ModelError(f"{path}: dialogues are written as JSON Lines; end the name in .jsonl")
    lines = (json.dumps(_record(dialogue)).encode() + b"\n" for dialogue in dialogues)
    with replacing(path) as file:
        file.writelines([gzip.compress(b"".join(lines))] if name.endswith(".gz") else lines)


def _record(dialogue: Dialogue) -> dict[str, Any]:
    return {
        "dialogue": dialogue.id,
        **_known(dialogue, DIALOGUE_FIELDS),
        **({"columns": dict(dialogue.columns)} if dialogue.columns else {}),
        "turns": [_known(turn, TURN_FIELDS) for turn in dialogue.turns],
    }


def _known(record: Dialogue | Turn, names: Iterable[str]) -> dict[str, Any]:
    return {
        name: format_acts(value) if isinstance(value, tuple) else value
        for name in names
        if (value := getattr(record, name)) is not None
    }
