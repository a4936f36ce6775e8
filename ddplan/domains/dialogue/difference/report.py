"""Comparisons as one HTML page, with a plot of the weights and example dialogues."""

import os
import textwrap
from collections.abc import Iterator, Sequence

from ddplan.domains.dialogue import html
from ddplan.domains.dialogue.corpora import format_acts
from ddplan.domains.dialogue.difference import wording
from ddplan.domains.dialogue.difference.result import Cause, Difference
from ddplan.domains.dialogue.html import Html, tag
from ddplan.domains.dialogue.record import Act, Dialogue

_LABELS, _BARS, _ROW, _MARGIN = 470, 440, 34, 50
"""The plot's measures, in pixels."""
_LABEL_CHARACTERS = 60
_TURNS_SHOWN = 30
_CHARACTERS_SHOWN = 600


def write_report(
    comparisons: Difference | Sequence[Difference], path: str | os.PathLike[str]
) -> None:
    """The page quotes some of the dialogues, so it is as private as the logs."""
    found = [comparisons] if isinstance(comparisons, Difference) else comparisons
    overview = [html.table(*wording.overview(found))] if len(found) > 1 else []
    sections = (tag("section", *_section(each)) for each in found)
    html.write_page(path, "How the dialogues differ", *overview, *sections)


def _section(found: Difference) -> Iterator[Html]:
    yield tag("h2", wording.title(found))
    yield tag("p", tag("strong", wording.verdict(found)), class_="lead")
    yield tag("p", wording.meaning(found))
    if found.features:
        yield _plot(found.features)
        yield html.table(*wording.causes(found))
        yield tag("p", wording.CAUSES_KEY, class_="note")
    yield html.table(*wording.baseline(found))
    yield tag("p", " ".join(wording.coverage(found)), class_="note")
    for letter, side in zip("AB", found.sides, strict=True):
        if side.examples:
            yield tag("h3", f"Most typical of {side.name} ({letter})")
        for place, dialogue in enumerate(side.examples):
            yield _example(dialogue, is_open=place == 0)


def _plot(causes: Sequence[Cause]) -> Html:
    largest = max(abs(cause.weight) for cause in causes)
    axis, height = _LABELS + _BARS / 2, _ROW * (len(causes) + 1)
    shapes = [
        tag("text", "← points to A", x=axis - 8, y=20, text_anchor="end", fill=html.COLOURS[0]),
        tag("text", "points to B →", x=axis + 8, y=20, fill=html.COLOURS[1]),
    ]
    for row, cause in enumerate(causes, 1):
        middle, to_b = _ROW * (row + 0.5), cause.weight > 0
        length = abs(cause.weight) / largest * (_BARS / 2 - _MARGIN)
        lines = textwrap.wrap(cause.name, _LABEL_CHARACTERS, max_lines=2, placeholder="…")
        for number, line in enumerate(lines):
            y = middle + 4 + 14 * (number - (len(lines) - 1) / 2)
            shapes.append(tag("text", line, x=_LABELS - 8, y=y, text_anchor="end"))
        left, end = (axis, axis + length + 5) if to_b else (axis - length, axis - length - 5)
        anchor = "start" if to_b else "end"
        shapes += [
            tag("rect", x=left, y=middle - 10, width=length, height=20, fill=html.COLOURS[to_b]),
            tag("text", f"{cause.weight:+.2f}", x=end, y=middle + 4, text_anchor=anchor),
        ]
    shapes.append(tag("line", x1=axis, x2=axis, y1=6, y2=height, stroke="#57606a"))
    return html.svg(_LABELS + _BARS, height, "The sparse model's weights", *shapes)


def _example(dialogue: Dialogue, is_open: bool) -> Html:
    rows = [
        [count, _speech(turn.prompt, turn.system), _speech(turn.text, turn.heard or turn.said)]
        for count, turn in enumerate(dialogue.turns[:_TURNS_SHOWN], 1)
    ]
    cut = f", of which the first {_TURNS_SHOWN}" if len(dialogue.turns) > _TURNS_SHOWN else ""
    return tag(
        "details",
        tag("summary", f"Dialogue {dialogue.id}: {len(dialogue.turns)} turns{cut}"),
        html.table(["Turn", "System", "User"], rows, text_columns=3),
        open="" if is_open else None,
    )


def _speech(words: str | None, acts: tuple[Act, ...] | None) -> Html:
    words = words or ""
    shown = words[:_CHARACTERS_SHOWN] + "…" * (len(words) > _CHARACTERS_SHOWN)
    return html.join(
        tag("div", shown, dir="auto"), tag("div", format_acts(acts or ()), class_="note")
    )
