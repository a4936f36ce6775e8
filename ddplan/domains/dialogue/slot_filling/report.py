"""A study's folder: the fitted models with their policies, the figures, and one HTML page."""

import csv
import io
import json
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ddplan.domains.dialogue import html
from ddplan.domains.dialogue.corpora import format_acts
from ddplan.domains.dialogue.html import COLOURS, Html, join, tag
from ddplan.domains.dialogue.slot_filling import rules, tables
from ddplan.domains.dialogue.slot_filling.cells import Line
from ddplan.domains.dialogue.slot_filling.strategies import PLANNERS
from ddplan.domains.dialogue.slot_filling.studies import Judged, Study
from ddplan.model import ModelError
from ddplan.policy.atomic import replacing

_SHEETS = "cross_model", "corpus", "bias_variance"
_WIDTH, _HEIGHT, _RADIUS = 330, 290, 100
_RINGS = 4


def file_names(users: Iterable[str]) -> list[str]:
    """All that `write_study` writes."""
    users = list(users)
    if wrong := [name for name in users if not re.fullmatch(r"\w[\w-]*", name)]:
        raise ModelError(f"a user model's name becomes a file's, so it cannot be {wrong[0]!r}")
    ends = ["model.json", *(f"{planner}.policy" for planner in PLANNERS)]
    sheets = [f"{name}.csv" for name in (*_SHEETS, "actions")]
    return ["study.json", "report.html", *sheets, *(f"{u}.{end}" for u in users for end in ends)]


def write_study(study: Study, folder: str | os.PathLike[str]) -> None:
    file_names(study.user_models)
    (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
    summary = study.summary()
    files = {"study.json": json.dumps(summary, indent=1).encode()}
    strategies = [({k: s[k] for k in ("planner", "user_model")}, s) for s in summary["strategies"]]
    for sheet in _SHEETS:
        column = "metric" if sheet == "corpus" else "simulator"
        rows = [key | {column: n} | row for key, s in strategies for n, row in s[sheet].items()]
        files[f"{sheet}.csv"] = _csv(rows)
    files["actions.csv"] = _csv(
        [
            key | {"action": action, "in_corpus": count, "uses": s["action_uses"][action]}
            for key, s in strategies
            for action, count in summary["corpus"]["actions"].items()
        ]
    )
    for planned in (own.planned for own in study.strategies):
        planned.fitted.save(folder / f"{planned.fitted.name}.model.json")
        files[f"{planned.fitted.name}.{planned.planner}.policy"] = planned.file
    for name, content in files.items():
        with replacing(folder / name) as file:
            file.write(content)
    html.write_page(folder / "report.html", "Slot-filling dialogue study", *_sections(study))


def _csv(rows: Sequence[Mapping[str, Any]]) -> bytes:
    """A user's words never begin a cell, so none can be taken for a formula."""
    writer = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def _sections(study: Study) -> list[Html]:
    def shown(table: tables.Table) -> Html:
        return join(tag("p", table.title, class_="note"), html.table(table.header, table.rows))

    return [
        tag("p", tables.overview(study), class_="lead"),
        tag("h2", "User models"),
        shown(tables.user_models(study)),
        tag("h2", "Cross-model evaluation"),
        _radars(study, lambda own: own.cross_model),
        shown(tables.cross_model(study)),
        tag("h2", "Corpus correlation"),
        shown(tables.corpus(study)),
        tag("h2", "Bias and variance"),
        _radars(study, lambda own: own.bias_variance),
        *map(shown, tables.bias_variance(study)),
        tag("h2", "Actions"),
        tag("ul", *(tag("li", warning) for warning in tables.warnings(study))),
        tag("details", tag("summary", "Every action"), shown(tables.actions(study))),
        tag("h2", "Sample dialogues"),
        *(_samples(own, study.corpus.settings.slots) for own in study.strategies),
    ]


def _radars(study: Study, figures: Callable[[Judged], Mapping[str, Any]]) -> Html:
    """A panel for each user model's two strategies, with an axis for each simulator."""
    each = [r for own in study.strategies for r in figures(own).values()]
    low, high = min(r.mean - r.ci95 for r in each), max(r.mean + r.ci95 for r in each)
    rough = (high - low) / (_RINGS - 1.5) or 1.0
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * m for m in (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10) if unit * m >= rough)
    centre = step * (math.ceil(high / step) - _RINGS)
    names = list(study.user_models)

    def at(axis: int, value: float) -> tuple[float, float]:
        angle, reach = math.tau * axis / len(names), _RADIUS * (value - centre) / (step * _RINGS)
        x, y = _WIDTH / 2 + reach * math.sin(angle), _HEIGHT / 2 + 22 - reach * math.cos(angle)
        return round(x, 1), round(y, 1)

    def line(points: Iterable[tuple[float, float]], colour: str, width: float = 1) -> Html:
        text = " ".join(f"{x},{y}" for x, y in points)
        return tag("polygon", points=text, fill="none", stroke=colour, stroke_width=width)

    grid, rim = [], centre + step * _RINGS
    for value in (centre + step * ring for ring in range(1, _RINGS + 1)):
        x, y = at(0, value)
        grid.append(line((at(axis, value) for axis in range(len(names))), "#d0d7de"))
        grid.append(tag("text", f"{value:g}", x=x + 5, y=y + 4, fill="#57606a", font_size=10))
    for axis, name in enumerate(names):
        x, y = at(axis, rim + step * 0.45)
        anchor = "middle" if abs(x - _WIDTH / 2) < 70 else "start" if x > _WIDTH / 2 else "end"
        grid.append(line([at(axis, centre), at(axis, rim)], "#d0d7de"))
        grid.append(tag("text", name, x=x, y=y + 5, text_anchor=anchor))

    def panel(user: str) -> Html:
        title = f"{user} strategies"
        shapes = [tag("text", title, x=_WIDTH / 2, y=18, text_anchor="middle", font_weight="bold")]
        pair = (own for own in study.strategies if own.planned.fitted.name == user)
        for own, colour in zip(pair, COLOURS, strict=False):
            found = list(enumerate(figures(own).values()))
            shapes.append(line((at(axis, r.mean) for axis, r in found), colour, 1.6))
            bars = ([at(axis, r.mean - r.ci95), at(axis, r.mean + r.ci95)] for axis, r in found)
            shapes += [line(bar, colour, 6) for bar in bars]
        return html.svg(_WIDTH, _HEIGHT, title, *grid, *shapes)

    key = (
        tag("b", f"━ {p.upper()} ", style=f"color:{c}")
        for p, c in zip(PLANNERS, COLOURS, strict=False)
    )
    legend = tag("p", *key, "Mean return on each simulator. Bars are 95% intervals.")
    return join(legend, *map(panel, names))


def _samples(own: Judged, slots: tuple[str, ...]) -> Html:
    def row(line: Line) -> list[str]:
        action, *responses = line.exchange
        said, heard = (format_acts(rules.labelled(each, slots)) for each in responses)
        beliefs = " ".join(f"{str(name)[0]}:{chance:.2f}" for name, chance in line.beliefs)
        true = " ".join(progress[0] for progress in line.progress)
        return [action, said, heard, f"{line.reward:g}", true, beliefs]

    header = ["System", "User", "Recognised", "Reward", "True progress", "Belief"]
    shown = (html.table(header, map(row, lines), text_columns=3) for lines in own.watched.samples)
    key = tag("p", f"By slot ({', '.join(slots)}): unknown, known or confirmed.", class_="note")
    is_best = own.planned.planner == "pomdp" and own.planned.fitted.name == "hmm"
    return tag("details", tag("summary", own.name), key, *shown, open="" if is_best else None)
