"""Dialogue acts as text, such as `request(area) inform(food=thai)`, and as JSON."""

import functools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ddplan.domains.dialogue.record import Act
from ddplan.model import ModelError

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_NAME = r"[\w.:+/@#*<>-]++"
_WORDS = r'[^(),="]*+'
_ACT = re.compile(rf'({_QUOTED}|{_NAME})(?:\s*+\(((?:{_QUOTED}|[^()"])*+)\))?[\s,;|&]*+')
_ARGUMENT = re.compile(rf"\s*+({_QUOTED}|{_WORDS})\s*+(?:=\s*+({_QUOTED}|{_WORDS})\s*+)?(?:,|\Z)")
_CACHED = 1 << 16
"""Logs repeat their acts, so remembering them saves both the time and the memory."""


@functools.lru_cache(_CACHED)
def parse_acts(text: str) -> tuple[Act, ...]:
    """`inform(food=thai, area=north)` is two acts. Double quotes protect any character."""
    try:
        return tuple(
            Act(_unquoted(act[1]) or "", *pair)
            for act in _covering(_ACT, text.strip())
            for pair in _arguments(act[2] or "")
        )
    except ValueError:
        raise ModelError(
            f"cannot read the acts {text[:80]!r}; write them as request(area) inform(food=thai), "
            "or if they are words, name their column (--column prompt=NAME or text=NAME)"
        ) from None


def format_acts(acts: Iterable[Act]) -> str:
    """Text that `parse_acts` reads back."""
    return " ".join(map(_formatted, acts))


def acts_from_json(value: Any) -> tuple[Act, ...]:
    """Text, an object, or a list of either."""
    if isinstance(value, str):
        return parse_acts(value)
    if isinstance(value, list):
        return tuple([act for item in value for act in acts_from_json(item)])
    name = isinstance(value, dict) and (
        value.get("act") or value.get("name") or value.get("intent")
    )
    if not isinstance(name, str):
        raise ModelError(
            'expected an act such as "inform(food=thai)" or '
            f'{{"act": "inform", "slot": "food", "value": "thai"}}, found {str(value)[:80]}'
        )
    pairs = value.get("slots") or [(value.get("slot"), value.get("value"))]
    try:
        return tuple([_act(name, *p) for p in (pairs.items() if type(pairs) is dict else pairs)])
    except TypeError:
        raise ModelError(f"the act {name!r} needs pairs of one slot and one value") from None


@functools.lru_cache(_CACHED, typed=True)
def _act(name: str, slot: object, value: object) -> Act:
    if slot == "slot" and value is not None:  # DSTC2 spells request(food) as ["slot", "food"].
        slot, value = value, None
    parts = (None if part is None else str(part).strip() or None for part in (slot, value))
    return Act(name.strip(), *parts)


def _covering(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    place = 0
    while place < len(text):
        if not (match := pattern.match(text, place)):
            raise ValueError
        yield match
        place = match.end()


def _arguments(text: str) -> list[tuple[str | None, str | None]]:
    pairs = [(_unquoted(m[1]), _unquoted(m[2] or "")) for m in _covering(_ARGUMENT, text.strip())]
    return pairs or [(None, None)]


def _unquoted(text: str) -> str | None:
    return json.loads(text, strict=False) if text.startswith('"') else text.strip() or None


def _quoted(text: str, bare: str) -> str:
    is_plain = text and text == text.strip() and re.fullmatch(bare, text)
    return text if is_plain else json.dumps(text, ensure_ascii=False)


@functools.lru_cache(_CACHED)
def _formatted(act: Act) -> str:
    slot = "" if act.slot is None else _quoted(act.slot, _WORDS)
    value = "" if act.value is None else "=" + _quoted(act.value, _WORDS)
    return _quoted(act.name, _NAME) + (f"({slot}{value})" if slot or value else "")
