"""Model files: text in, Model out."""

from ddplan.formats.files import read_model
from ddplan.formats.spudd import parse_spudd

__all__ = ["parse_spudd", "read_model"]
