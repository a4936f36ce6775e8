"""The Dialogue System Difference Finder: whether two sets of dialogue logs differ, and how."""

import importlib.util

from ddplan.model import ModelError

if not all(map(importlib.util.find_spec, ("scipy", "sklearn"))):
    raise ModelError(
        "comparing dialogues needs scikit-learn, from the `dialogue` extra: "
        "pip install '.[dialogue]' in ddplan's folder"
    )

from ddplan.domains.dialogue.difference.finder import (
    compare,
    compare_each,
    compare_simulated,
    counting,
)
from ddplan.domains.dialogue.difference.report import write_report
from ddplan.domains.dialogue.difference.result import Cause, Difference, Side
from ddplan.domains.dialogue.difference.templates import FAMILIES

__all__ = [
    "FAMILIES",
    "Cause",
    "Difference",
    "Side",
    "compare",
    "compare_each",
    "compare_simulated",
    "counting",
    "write_report",
]
