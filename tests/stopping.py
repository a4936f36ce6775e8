"""Stopping a solver at a chosen instant, the same on every run."""

import threading

import pytest

import ddplan
from ddplan.add.store import Store


def solve_until_call(model, calls, **options):
    """Solve, running out of memory at the given kernel call of the solver's own thread."""
    run, left = Store.run, [calls]

    def limited(store, *arguments):
        if threading.current_thread() is not threading.main_thread():
            left[0] -= 1
            if left[0] < 0:
                raise MemoryError
        return run(store, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Store, "run", limited)
        return ddplan.solve(model, **options)
