"""POMDPX, the factored XML format of APPL."""

from ddplan.formats.pomdpx.reader import parse_pomdpx

__all__ = ["parse_pomdpx"]
