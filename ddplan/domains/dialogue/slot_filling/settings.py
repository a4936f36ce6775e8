"""The settings of a slot-filling task, and their TOML file. The defaults are the paper's."""

import dataclasses
import math
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ddplan.add.variable import suggestion
from ddplan.domains.dialogue.slot_filling import rules
from ddplan.domains.dialogue.slot_filling.rules import Rewards
from ddplan.model import ModelError

MAX_SLOTS = 5
MAX_GROUP = 3
MAX_ACTIONS = 128
TRAVEL_GROUPS = ("orig_city", "dest_city"), ("depart_date", "depart_time")
TRAVEL_SLOTS = (*TRAVEL_GROUPS[0], *TRAVEL_GROUPS[1])

SYSTEM_NAMES = {
    rules.GREETING: ("welcomemsg", "greet"),
    rules.REQUEST: ("request", "select"),
    rules.IMPLICIT: ("impl-conf",),
    rules.EXPLICIT: ("expl-conf",),
    rules.HANGUP: ("offer", "canthelp"),
}
USER_NAMES = dict.fromkeys([*rules.RESPONSES[1:], "inform", "deny", "affirm", "negate"], ()) | {
    "ask": ("confirm", "request")
}
_SLOT_NAME = re.compile(r"[^\s(),=']+")


@dataclass(frozen=True)
class Settings:
    slots: tuple[str, ...] = ()
    """If there are none, they are those that the corpus's system requests or confirms."""
    confusion_groups: tuple[tuple[str, ...], ...] | None = None
    extra_actions: tuple[str, ...] = ()
    error_rate: float | None = None
    """If it is given, it takes the place of the estimated recognition model."""
    discount: float = 0.95
    max_turns: int = 70
    rewards: Rewards = field(default_factory=Rewards)
    system_acts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The corpus's names for each of ours, in place of the usual ones."""
    user_acts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if len(self.slots) > MAX_SLOTS:
            raise ModelError(
                f"there are {len(self.slots)} slots ({', '.join(self.slots[:12])}), and the most "
                f"is {MAX_SLOTS}; name fewer as `slots` in the settings"
            )
        grouped = [slot for group in self.confusion_groups or () for slot in group]
        for slot in self.slots:
            if not _SLOT_NAME.fullmatch(slot):
                raise ModelError(
                    f"a slot's name has no spaces, brackets or commas, unlike {slot!r}"
                )
        _check_known(grouped if self.slots else (), self.slots, "slot")
        _check_known(self.system_acts, SYSTEM_NAMES, "system act")
        _check_known(self.user_acts, USER_NAMES, "user act")
        if len(set(self.slots)) < len(self.slots) or len(set(grouped)) < len(grouped):
            raise ModelError("a slot is named twice")
        if any(len(group) > MAX_GROUP for group in self.confusion_groups or ()):
            raise ModelError(f"a confusion group has at most {MAX_GROUP} slots")
        if not (0 <= (self.error_rate or 0) < 1 and 0 <= self.discount < 1):
            raise ModelError("the error rate and the discount must be at least 0, and under 1")
        if not 1 <= self.max_turns <= 10_000:
            raise ModelError("max_turns must be from 1 to 10,000")

    @property
    def groups(self) -> list[tuple[int, ...]]:
        """The positions of the slots in each group. A slot that is in none is its own."""
        named = TRAVEL_GROUPS if self.confusion_groups is None else self.confusion_groups
        groups = [tuple(i for i, slot in enumerate(self.slots) if slot in g) for g in named]
        alone = [(i,) for i in range(len(self.slots)) if not any(i in group for group in groups)]
        return sorted(filter(None, groups + alone))

    def system_meanings(self) -> dict[str, str]:
        return _meanings(SYSTEM_NAMES, self.system_acts)

    def user_meanings(self) -> dict[str, str]:
        return _meanings(USER_NAMES, self.user_acts)

    def as_dict(self) -> dict[str, Any]:
        return {key: value for key, value in dataclasses.asdict(self).items() if value is not None}

    @classmethod
    def from_dict(cls, given: Mapping[str, Any]) -> "Settings":
        readers: dict[str, Any] = {
            "slots": _names,
            "confusion_groups": lambda key, v: tuple(_names(key, g) for g in _of(list, key, v)),
            "extra_actions": _names,
            "error_rate": _number,
            "discount": _number,
            "max_turns": lambda key, value: _of(int, key, value),
            "rewards": _rewards,
            "system_acts": _names_by_act,
            "user_acts": _names_by_act,
        }
        _check_known(given, readers, "setting")
        return cls(**{key: readers[key](key, value) for key, value in given.items()})


def read_settings(path: str | os.PathLike[str]) -> Settings:
    try:
        return Settings.from_dict(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise ModelError(f"{path}: a TOML file must be saved as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{path}: {error}") from None


def _meanings(usual: Mapping[str, Any], own: Mapping[str, Iterable[str]]) -> dict[str, str]:
    """Our own names always work, unless the corpus uses one for something else."""
    layers = {key: [key] for key in usual}, {k: v for k, v in usual.items() if k not in own}, own
    return {name: key for layer in layers for key, names in layer.items() for name in names}


def _check_known(names: Iterable[str], known: Iterable[str], what: str) -> None:
    for name in names:
        if name not in known:
            raise ModelError(f"there is no {what} {name!r}{suggestion(name, known)}")


def _of(kind: Any, key: str, value: Any) -> Any:
    if isinstance(value, bool) or not isinstance(value, list | tuple if kind is list else kind):
        words = {list: "a list", dict: "a table", str: "text", int: "a whole number"}
        raise ModelError(f"in `{key}`, expected {words.get(kind, 'a number')}, not {value!r}")
    return value


def _names(key: str, value: Any) -> tuple[str, ...]:
    return tuple(_of(str, key, name) for name in _of(list, key, value))


def _names_by_act(key: str, value: Any) -> dict[str, tuple[str, ...]]:
    return {act: _names(f"{key}.{act}", names) for act, names in _of(dict, key, value).items()}


def _number(key: str, value: Any) -> float:
    if not math.isfinite(_of(int | float, key, value)):
        raise ModelError(f"`{key}` must be finite")
    return float(value)


def _rewards(key: str, value: Any) -> Rewards:
    _check_known(_of(dict, key, value), dataclasses.asdict(Rewards()), "reward")
    return Rewards(**{name: _number(f"{key}.{name}", each) for name, each in value.items()})
