"""POMDPX, the factored XML format of APPL."""

from ddplan.formats.pomdpx.reader import parse_pomdpx
from ddplan.formats.pomdpx.writer import write_pomdpx

__all__ = ["parse_pomdpx", "write_pomdpx"]
