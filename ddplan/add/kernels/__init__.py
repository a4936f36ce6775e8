"""The compiled half of the diagram library: plain functions on node numbers.

A kernel allocates no memory. When it needs more room it raises, and `Store.run` makes room and
calls it again, so a kernel must be safe to repeat from its start.
"""
