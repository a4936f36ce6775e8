"""What every reader needs of its text: line numbers for errors, numbers, and the limits."""

import re

from ddplan.add.layout import MAX_VALUES
from ddplan.model import ModelError
from ddplan.model.joint_actions import MAX_ACTIONS

MAX_FILE_BYTES = 1 << 29
MAX_NESTING = 100_000
COST_MARK = "ddplan objective cost"
"""In a format with no cost objective, a remark that says to report minus the reward, as a cost."""

_NOT_TEXT = {"\0": "it may be UTF-16, or binary", "\x1b": "it has terminal colour codes"}
_COUNT = re.compile(r"\d+", re.ASCII)


class Source:
    """`name` says where the text is from, in messages."""

    def __init__(self, text: str, name: str) -> None:
        self.name = name
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")

    def error(self, offset: int | None, message: str) -> ModelError:
        if offset is None:
            return ModelError(f"{self.name}: {message}")
        return self.error_on(self.text.count("\n", 0, offset) + 1, message)

    def error_on(self, line: int, message: str) -> ModelError:
        return ModelError(f"{self.name}, line {line}: {message}")

    @property
    def end(self) -> int:
        return len(self.text.rstrip())

    def check_is_text(self) -> None:
        for character, cause in _NOT_TEXT.items():
            if (place := self.text.find(character)) >= 0:
                raise self.error(place, f"this is not plain UTF-8 text: {cause}")
        if not self.text or self.text.isspace():
            raise self.error(None, "the file is empty")


def shown(text: str) -> str:
    """A piece of a file, short enough for a message."""
    return repr(" ".join(text[:200].split())[:40])


def number(word: str) -> float | None:
    """NaN and infinity count, so that the model's own checks can say which entry has them."""
    try:
        return None if "_" in word else float(word)
    except ValueError:
        return None


def not_a_number(word: str) -> str:
    hint = "; write decimals with a point, and no commas" if "," in word else ""
    return f"expected a number, found {shown(word)}{hint}"


def whole_number(word: str) -> int | None:
    """One too long to be any count or position is cut short, and is still too large."""
    return int(word.lstrip("0")[:18] or "0") if _COUNT.fullmatch(word) else None


def check_count(count: int, what: str, are_actions: bool) -> None:
    limit = MAX_ACTIONS if are_actions else MAX_VALUES
    if not 0 < count <= limit:
        raise ModelError(f"there must be from 1 to {limit:,} {what}, not {count:,}")
