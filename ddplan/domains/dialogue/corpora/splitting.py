"""Several sets of dialogues from one."""

import bisect
import itertools
import re
from collections.abc import Sequence

from ddplan.domains.dialogue.corpora.fields import moment, plain
from ddplan.domains.dialogue.record import Dialogue
from ddplan.model import ModelError

MAX_SETS = 100


def split_by_column(dialogues: Sequence[Dialogue], column: str) -> dict[str, list[Dialogue]]:
    """A set for each value, in natural order: v2 before v10.

    `id:3` takes only the first three characters of the column `id`.
    """
    name, width = column, None
    if match := re.fullmatch(r"(.+):(\d{1,4})", column):
        name, width = match[1], int(match[2])
    sets: dict[str, list[Dialogue]] = {}
    for dialogue in dialogues:
        known = _columns(dialogue)
        value = known.get(name) or {plain(k): v for k, v in known.items()}.get(plain(name))
        if not value:
            raise ModelError(
                f"{_place(dialogue)}: it has no {name!r} to split by; it has {', '.join(known)}"
            )
        sets.setdefault(value[:width], []).append(dialogue)
    if not 2 <= len(sets) <= MAX_SETS:
        raise ModelError(
            f"{column!r} must have from 2 to {MAX_SETS} values to split by, not {len(sets):,}"
        )
    return {f"{name}={value}": sets[value] for value in sorted(sets, key=_natural)}


def split_by_date(
    dialogues: Sequence[Dialogue], *dates: str, date_format: str | None = None
) -> dict[str, list[Dialogue]]:
    """Each of the ISO `dates` begins a new set. `date_format` is the log's, as for `strptime`."""
    if not dates:
        raise ModelError("give a date to split at")
    cuts = {moment(date): date for date in dates}
    moments = sorted(cuts)
    sets: list[list[Dialogue]] = [[] for _ in range(len(cuts) + 1)]
    for dialogue in dialogues:
        if dialogue.date is None:
            raise ModelError(f"{_place(dialogue)}: it has no date (name one: --column date=NAME)")
        try:
            sets[bisect.bisect(moments, moment(dialogue.date, date_format))].append(dialogue)
        except ModelError as error:
            hint = "say how the log writes dates, as with --date-format %d/%m/%Y"
            raise ModelError(f"{_place(dialogue)}: {error}; {hint}") from None
    edges = [cuts[cut] for cut in moments]
    between = [f"from {start} before {end}" for start, end in itertools.pairwise(edges)]
    named = dict(zip([f"before {edges[0]}", *between, f"from {edges[-1]}"], sets, strict=True))
    if empty := [name for name, members in named.items() if not members]:
        raise ModelError(f"no dialogue is dated {empty[0]}")
    return named


def _columns(dialogue: Dialogue) -> dict[str, str]:
    own = {name: getattr(dialogue, name) for name in ("id", "caller", "date", "success", "outcome")}
    return {name: str(value) for name, value in own.items() if value is not None} | dict(
        dialogue.columns
    )


def _place(dialogue: Dialogue) -> str:
    return dialogue.origin or f"dialogue {dialogue.id!r}"


def _natural(value: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", value)]
