"""A self-contained HTML page. Every string is shown as text unless it is `Html`."""

import html
import os
from collections.abc import Iterable, Sequence

from ddplan.policy.atomic import replacing

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
"""Okabe and Ito's, which colour-blind readers tell apart."""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; background: #fff;
       max-width: 64rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.7rem } h2 { margin-top: 2.4rem; border-bottom: 1px solid #d0d7de }
.scroll { overflow-x: auto }
table { border-collapse: collapse; margin: .8rem 0; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .7rem; text-align: left; vertical-align: top;
         border-bottom: 1px solid #e4e8ec }
th { border-bottom: 2px solid #aab3bc } .number { text-align: right; white-space: nowrap }
svg { max-width: 100%; height: auto; font-size: 13px } summary { cursor: pointer }
details { margin: .4rem 0 } .note { color: #57606a } .lead { font-size: 1.15rem }
"""


class Html(str):
    """Markup that is already safe. Adding to it gives a plain `str`: use `join`."""


def join(*parts: object) -> Html:
    return Html("".join(p if isinstance(p, Html) else html.escape(str(p)) for p in parts))


def tag(name: str, /, *children: object, **attributes: object) -> Html:
    """An HTML or SVG element. `class_` gives `class`, and `text_anchor` gives `text-anchor`."""
    settings = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{settings}>{join(*children)}</{name}>")


def table(
    header: Sequence[object], rows: Iterable[Sequence[object]], text_columns: int = 1
) -> Html:
    """Columns after the first `text_columns` hold numbers, and are aligned to the right."""

    def line(cell: str, values: Sequence[object]) -> Html:
        styles = [None] * text_columns + ["number"] * len(values)
        return tag("tr", *(tag(cell, v, class_=s) for v, s in zip(values, styles, strict=False)))

    body = tag("tbody", *(line("td", row) for row in rows))
    return tag("div", tag("table", tag("thead", line("th", header)), body), class_="scroll")


def svg(width: float, height: float, description: str, *shapes: object) -> Html:
    box = f"0 0 {width} {height}"
    return tag("svg", *shapes, viewBox=box, width=width, role="img", aria_label=description)


def page(title: str, *body: object) -> Html:
    """It runs no script and fetches nothing."""
    return Html(
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"{tag('title', title)}<style>{_STYLE}</style></head>\n"
        f"{tag('body', tag('h1', title), *body)}</html>\n"
    )


def write_page(path: str | os.PathLike[str], title: str, *body: object) -> None:
    with replacing(path) as file:
        file.write(page(title, *body).encode(errors="replace"))
