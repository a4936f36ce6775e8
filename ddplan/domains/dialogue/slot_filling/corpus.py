"""From a path, or none, to a labelled corpus."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path

from ddplan.domains.dialogue.corpora import read_dialogues
from ddplan.domains.dialogue.slot_filling.labelling import Corpus, label
from ddplan.domains.dialogue.slot_filling.settings import TRAVEL_SLOTS, Settings, read_settings
from ddplan.domains.dialogue.slot_filling.synthetic import synthetic_corpus


def load_corpus(
    path: str | os.PathLike[str] | None = None,
    settings: Settings | str | os.PathLike[str] | None = None,
    *,
    error_rate: float | None = None,
    columns: Mapping[str, str] | None = None,
) -> Corpus:
    """With no `path`, the synthetic corpus. `settings` may be a TOML file."""
    if not isinstance(settings, Settings):
        settings = Settings() if settings is None else read_settings(settings)
    if error_rate is not None:
        settings = dataclasses.replace(settings, error_rate=error_rate)
    if path is None:
        settings = dataclasses.replace(settings, slots=settings.slots or TRAVEL_SLOTS)
        return label(synthetic_corpus(), settings, "synthetic corpus")
    return label(read_dialogues(path, columns=columns), settings, Path(path).resolve().name)
