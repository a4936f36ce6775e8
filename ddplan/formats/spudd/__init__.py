"""The format of SPUDD and Symbolic Perseus."""

from ddplan.formats.spudd.reader import parse_spudd
from ddplan.formats.spudd.writer import write_spudd

__all__ = ["parse_spudd", "write_spudd"]
