"""Model files: text in, Model out, and the other way."""

from ddplan.formats.cassandra import parse_cassandra
from ddplan.formats.files import read_model, write_model
from ddplan.formats.pomdpx import parse_pomdpx
from ddplan.formats.rddl import parse_rddl
from ddplan.formats.spudd import parse_spudd

__all__ = [
    "parse_cassandra",
    "parse_pomdpx",
    "parse_rddl",
    "parse_spudd",
    "read_model",
    "write_model",
]
