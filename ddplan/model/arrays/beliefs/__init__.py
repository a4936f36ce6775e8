"""The belief space on arrays. Importing any of its modules loads kernels."""
