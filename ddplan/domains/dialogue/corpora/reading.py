"""Choosing the reader for a path."""

import contextlib
import gc
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ddplan.domains.dialogue.corpora import dstc2
from ddplan.domains.dialogue.corpora.documents import read_documents
from ddplan.domains.dialogue.corpora.fields import Naming
from ddplan.domains.dialogue.corpora.sources import Source, sources
from ddplan.domains.dialogue.corpora.splitting import split_by_column, split_by_date
from ddplan.domains.dialogue.corpora.tables import read_table
from ddplan.domains.dialogue.record import Dialogue
from ddplan.model import ModelError

_READERS = dict.fromkeys((".jsonl", ".ndjson", ".json"), read_documents) | dict.fromkeys(
    (".csv", ".tsv"), read_table
)
_CONVLAB = "dialogues.json"


def read_dialogues(
    path: str | os.PathLike[str], *, columns: Mapping[str, str] | None = None
) -> list[Dialogue]:
    """Every dialogue in a file, a folder or an archive. There is at least one.

    `columns` says what the log calls a field, as in {"dialogue": "ticket", "text": "question"}.
    """
    naming, place = Naming(columns or {}), Path(path)
    is_one_call = place.name in (dstc2.LOG, dstc2.LABELS) and place.with_name(dstc2.LABELS).exists()
    with sources(place.parent if is_one_call else place) as files, _collector_paused():
        names = [file.name.rpartition("/")[2] for file in files]
        if dstc2.LOG in names and (files[0].name != place.as_posix() or is_one_call):
            dialogues = dstc2.read_dstc2(files)
        else:
            # Beside ConvLab's dialogues lie an ontology and a database, which are JSON too.
            logs = [file for file, name in zip(files, names, strict=True) if name == _CONVLAB]
            dialogues = _read_all(logs or files, naming, place)
    if not dialogues:
        raise ModelError(f"{path}: there are no dialogues in it")
    return dialogues


def read_sets(
    paths: Sequence[str | os.PathLike[str]],
    *,
    split_by: str | None = None,
    split_at: Sequence[str] = (),
    date_format: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> dict[str, list[Dialogue]]:
    """A set for each path; or all of them together, split by a column or at dates."""
    if split_by and split_at:
        raise ModelError("split by a column or at dates, not both")
    if len(paths) < 2 and not (split_by or split_at):
        raise ModelError("give a second set of dialogues, or split one: --split-by or --split-at")
    sets: dict[str, list[Dialogue]] = {}
    for path in paths:
        name = f"{path} ({len(sets) + 1})" if str(path) in sets else str(path)
        sets[name] = read_dialogues(path, columns=columns)
    together = [dialogue for members in sets.values() for dialogue in members]
    if split_at:
        return split_by_date(together, *split_at, date_format=date_format)
    return split_by_column(together, split_by) if split_by else sets


def _read_all(files: list[Source], naming: Naming, place: Path) -> list[Dialogue]:
    logs = [file for file in files if file.suffix in _READERS]
    if files and not logs:
        raise ModelError(
            f"{place}: expected a {', '.join(_READERS)} file, or a folder, .zip or .tar archive "
            "of those or of DSTC2 calls"
        )
    return [dialogue for log in logs for dialogue in _READERS[log.suffix](log, naming)]


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Records hold no cycles, and looking for some among millions doubles the time to read."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
