"""The belief space on arrays."""
