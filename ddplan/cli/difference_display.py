"""Comparisons of dialogues as text."""

import shutil
import sys
import textwrap
from collections.abc import Sequence

from ddplan.cli.display import printable
from ddplan.domains.dialogue.difference import Difference, wording

_WIDEST = 110


def comparisons(found: Sequence[Difference]) -> str:
    parts = [part for each in found for part in _comparison(each)]
    text = "\n\n".join([*parts, _table(wording.overview(found))] if len(found) > 1 else parts)
    encoding = sys.stdout.encoding or "utf-8"  # Users' words may be in any script.
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _comparison(found: Difference) -> list[str]:
    causes = [_table(wording.causes(found)), _lines(wording.CAUSES_KEY)] if found.features else []
    return [
        _lines(wording.title(found), wording.verdict(found), wording.meaning(found)),
        *causes,
        _table(wording.baseline(found)),
        _lines(*wording.coverage(found)),
    ]


def _width() -> int:
    return min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST)


def _lines(*paragraphs: str) -> str:
    whole_words = {"break_long_words": False, "break_on_hyphens": False}
    wrapper = textwrap.TextWrapper(_width(), **whole_words)  # type: ignore[arg-type]
    return "\n".join(wrapper.fill(printable(paragraph)) for paragraph in paragraphs)


def _table(table: wording.Table) -> str:
    """A long name runs on below its numbers."""
    rows = [list(map(printable, row)) for row in [table.header, *table.rows]]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    first = min(first, max(24, _width() - sum(widths) - 2 * len(widths)))
    lines = []
    for name, *numbers in rows:
        start, *rest = textwrap.wrap(name, first, subsequent_indent="  ") or [""]
        lines += ["  ".join([start.ljust(first), *map(str.rjust, numbers, widths)]), *rest]
    return "\n".join(lines)
