"""Making a solve hold a POMDP in a chosen form."""

import contextlib

import pytest

from ddplan.model.arrays.beliefs import lowering, space
from ddplan.model.belief_graph import space as keeper
from ddplan.model.diagrams import belief_table
from ddplan.symbolic_hsvi import search, solver

forms = pytest.mark.parametrize("form", ["diagram", "sparse", "factored"])


@contextlib.contextmanager
def held_as(form, strained=False):
    """Yields the options for `solve`. If `strained`, it lumps, drops, prunes, shares and takes
    up the informed bound as a long solve of a large model would."""
    with pytest.MonkeyPatch.context() as patch:
        other = "factored_lowering" if form == "sparse" else "sparse_lowering"
        patch.setattr(lowering, other, lambda *_: None)
        if strained:
            patch.setattr(keeper, "_FIRST_WIDTH", 1)
            patch.setattr(keeper, "_CYCLES_BETWEEN_REPORTS", 0)
            patch.setattr(keeper, "_PRUNING_SLACK", 0)
            patch.setattr(search, "_SPARE_WORDS", -(10**9))
            patch.setattr(space, "_RING_WORDS", 1)
            patch.setattr(space, "_BELIEFS_IN_RING", 0)
            patch.setattr(space, "_CYCLES_WORTH_SHARING", 0)
            patch.setattr(belief_table, "_SPARE_NODES", -(10**9))
            patch.setattr(solver, "_REFINING_SHARE", 30)
        yield {"representation": "diagram" if form == "diagram" else "array"}
