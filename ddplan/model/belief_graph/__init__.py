"""The graph of beliefs that the POMDP search grows, and that a representation fills in."""
