"""How results show in a notebook."""

import html
from collections.abc import Mapping


def html_table(rows: Mapping[str, object]) -> str:
    cells = (
        f'<tr><th style="text-align: left">{html.escape(name)}</th>'
        f'<td style="text-align: left">{html.escape(str(value))}</td></tr>'
        for name, value in rows.items()
    )
    return f"<table>{''.join(cells)}</table>"
