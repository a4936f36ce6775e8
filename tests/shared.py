"""The public benchmark models, which are not part of the repository."""

import csv
from pathlib import Path

import pytest

MODELS = Path(__file__).resolve().parents[2] / "shared" / "models"
needs_models = pytest.mark.skipif(not MODELS.is_dir(), reason="../shared/models is absent")


def files(*folders):
    found = [f"{folder}/{path.name}" for folder in folders for path in (MODELS / folder).glob("*")]
    return sorted(found) or [pytest.param("", marks=needs_models)]


def assert_overlaps_reference(result, name):
    with (MODELS / "values.tsv").open() as table:
        [row] = [row for row in csv.DictReader(table, delimiter="\t") if row["file"] == name]
    lower, upper = float(row["lower"]), float(row["upper"])
    has_every_digit = lower == upper and len(row["lower"]) > 9
    slack = (1e-8 if has_every_digit else 1e-5) * abs(lower)
    assert result.lower <= upper + slack and lower - slack <= result.upper
