"""Dialogue logs as people have them: files in, `Dialogue` records out, and the other way."""

from ddplan.domains.dialogue.corpora.acts import format_acts, parse_acts
from ddplan.domains.dialogue.corpora.reading import read_dialogues, read_sets
from ddplan.domains.dialogue.corpora.splitting import split_by_column, split_by_date
from ddplan.domains.dialogue.corpora.writing import write_dialogues

__all__ = [
    "format_acts",
    "parse_acts",
    "read_dialogues",
    "read_sets",
    "split_by_column",
    "split_by_date",
    "write_dialogues",
]
