"""Where ddplan meets the rest of the user's world."""

from ddplan.interop.loading import describe_domains, load

__all__ = ["describe_domains", "load"]
