"""RDDL (Sanner, 2010), as pyRDDLGym parses it."""

from ddplan.formats.rddl.reader import parse_rddl

__all__ = ["parse_rddl"]
