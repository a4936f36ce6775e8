"""The record's fields: what logs call them, and how their values are read."""

import contextlib
import functools
import math
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from ddplan.domains.dialogue.corpora.acts import acts_from_json
from ddplan.model import ModelError

_FLAGS = dict.fromkeys(("true", "yes", "y", "t", "1", "1.0", "success"), True) | dict.fromkeys(
    ("false", "no", "n", "f", "0", "0.0", "failure"), False
)
_NO_VALUE = frozenset(("", "na", "n/a", "#n/a", "nan", "null", "none", "-"))
_CLOCK = re.compile(r"(\d+):(\d\d):(\d\d(?:\.\d*)?)")
_YEAR_FIRST = re.compile(r"^(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_EPOCH_MILLISECONDS = 1e11
"""No log is from the year 5138, so a larger time counts milliseconds."""


def text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise ModelError(f"expected text, found {str(value)[:40]}")
    return str(value)


def label(value: Any) -> str | None:
    """A name or an id. A tool that took one for a number may have written 7 as 7.0."""
    return (
        text(int(value) if type(value) is float and value.is_integer() else value).strip() or None
    )


def flag(value: Any) -> bool | None:
    word = str(value).strip().lower()
    if word not in _FLAGS and word not in _NO_VALUE:
        raise ModelError(f"expected true or false, found {str(value)[:40]!r}")
    return _FLAGS.get(word)


def number(value: Any) -> float | None:
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        if math.isfinite(found := float(value)):
            return found
    if str(value).strip().lower() in _NO_VALUE:
        return None
    hint = "; write decimals with a point, and no commas" if "," in str(value) else ""
    raise ModelError(f"expected a number, found {str(value)[:40]!r}{hint}")


def seconds(value: Any) -> float | None:
    """A number, a clock's reading or an ISO date and time."""
    if isinstance(value, str) and ":" in value:
        if clock := _CLOCK.fullmatch(value.strip()):
            return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
        return moment(value).timestamp()
    found = number(value)
    return found / 1000 if found and found > _EPOCH_MILLISECONDS else found


def moment(value: str, date_format: str | None = None) -> datetime:
    """One with no time zone counts as UTC."""
    value = value.strip()
    try:
        if date_format:
            found = datetime.strptime(value, date_format)
        elif re.fullmatch(r"\d{9,13}(\.\d*)?", value):
            found = datetime.fromtimestamp(seconds(value) or 0, UTC)
        else:
            padded = _YEAR_FIRST.sub(lambda day: f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}", value)
            found = datetime.fromisoformat(padded)
    except (ValueError, re.error):
        expected = date_format or "2024-03-31 or 2024-03-31 14:05:00"
        raise ModelError(f"expected a date such as {expected}, found {value[:40]!r}") from None
    return found if found.tzinfo else found.replace(tzinfo=UTC)


Readers = Mapping[str, Callable[[Any], Any]]
TURN_FIELDS: Readers = {
    **dict.fromkeys(("system", "said", "heard", "tools"), acts_from_json),
    **dict.fromkeys(("prompt", "text"), text),
    "state": label,
    "confidence": number,
    "barge_in": flag,
    **dict.fromkeys(("system_start", "system_end", "user_start", "user_end"), seconds),
}
DIALOGUE_FIELDS: Readers = {"caller": label, "date": label, "success": flag, "outcome": label}
MESSAGE_FIELDS: Readers = {"speaker": label, "text": text, "time": seconds}
"""Of a log that lists each side's messages apart."""

_OTHER_NAMES = {
    "dialogue": "dialogue_id dialog_id dialog conversation_id conversation session_id session "
    "call_id call chat_id id user_id",
    "turn": "turn_index turn_id turn_number",
    "speaker": "role sender",
    "system": "system_acts system_act",
    "said": "said_acts true_acts",
    "heard": "heard_acts user_acts user_act",
    "prompt": "system_text bot_text assistant_text agent_text",
    "text": "user_text cust_text customer_text utterance content message",
    "time": "timestamp created_at",
    "caller": "caller_id user_id customer_id",
    "date": "session_date timestamp created_at time",
}
"""By falling preference."""
FIELDS = tuple(dict.fromkeys(["dialogue", "turn", *TURN_FIELDS, *DIALOGUE_FIELDS, *MESSAGE_FIELDS]))


def plain(name: str) -> str:
    """`Dialogue ID`, `dialogueId` and `dialogue_id` are one name."""
    return re.sub(r"[\s_-]", "", name).casefold()


class Naming:
    """Which of a log's columns or keys holds each field. `chosen` overrides the usual names."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        if unknown := [name for name in chosen if name not in FIELDS]:
            raise ModelError(
                f"there is no field {unknown[0]!r}; the fields are {', '.join(FIELDS)}"
            )
        self.chosen = dict(chosen)
        self.find = functools.lru_cache(1024)(self._find)

    def _find(self, names: tuple[str, ...]) -> dict[str, str]:
        given = {plain(name): name for name in names}
        found = {f: given[plain(name)] for f, name in self.chosen.items() if plain(name) in given}
        free = {key: name for key, name in given.items() if name not in found.values()}
        for field in FIELDS:
            usual = map(plain, [field, *_OTHER_NAMES.get(field, "").split()])
            if field not in self.chosen and (key := next((k for k in usual if k in free), None)):
                found[field] = free[key]
        return found


def read_fields(values: Iterable[tuple[str, Any]], readers: Readers) -> dict[str, Any]:
    """Those of the fields that `readers` knows, and that have a value."""
    found = {}
    for field, value in values:
        if value is not None and field in readers:
            try:
                found[field] = readers[field](value)
            except ModelError as error:
                raise ModelError(f"{field}: {error}") from None
    return found
