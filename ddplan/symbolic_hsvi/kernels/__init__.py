"""The search, compiled. It reaches a representation through the callbacks of a `Graph`."""
