"""Built-in problems. Each is a function that returns a model, written on the public builder."""

from collections.abc import Callable

from ddplan.domains.relay import relay
from ddplan.domains.rocksample import rocksample
from ddplan.domains.slots import slot_filling
from ddplan.domains.sysadmin import sysadmin
from ddplan.domains.tiger import tiger
from ddplan.model import Model

DOMAINS: dict[str, Callable[..., Model]] = {
    "relay": relay,
    "rocksample": rocksample,
    "slot-filling": slot_filling,
    "sysadmin": sysadmin,
    "tiger": tiger,
}

__all__ = ["DOMAINS", "relay", "rocksample", "slot_filling", "sysadmin", "tiger"]
