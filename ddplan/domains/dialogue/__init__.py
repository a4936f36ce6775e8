"""Dialogue logs. `slot_filling` plans from them, and `difference` compares two sets of them."""

from ddplan.domains.dialogue.corpora import (
    format_acts,
    parse_acts,
    read_dialogues,
    read_sets,
    split_by_column,
    split_by_date,
    write_dialogues,
)
from ddplan.domains.dialogue.record import Act, Dialogue, Turn

__all__ = [
    "Act",
    "Dialogue",
    "Turn",
    "format_acts",
    "parse_acts",
    "read_dialogues",
    "read_sets",
    "split_by_column",
    "split_by_date",
    "write_dialogues",
]
