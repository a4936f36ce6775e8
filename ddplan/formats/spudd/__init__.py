"""The format of SPUDD and Symbolic Perseus."""

from ddplan.formats.spudd.reader import parse_spudd

__all__ = ["parse_spudd"]
