"""Cassandra's flat format for POMDPs and MDPs."""

from ddplan.formats.cassandra.reader import parse_cassandra
from ddplan.formats.cassandra.writer import write_cassandra

__all__ = ["parse_cassandra", "write_cassandra"]
