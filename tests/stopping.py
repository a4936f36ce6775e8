"""Stopping a solver at a chosen instant, the same on every run."""

import threading

import pytest

import ddplan
from ddplan.add import Manager
from ddplan.add.store import Store


def solve_until_call(model, calls, **options):
    """Solve, running out of memory at the given kernel call of the solver's own thread."""
    left = [calls]

    def limited(method):
        def counted(*arguments):
            if threading.current_thread() is not threading.main_thread():
                left[0] -= 1
                if left[0] < 0:
                    raise MemoryError
            return method(*arguments)

        return counted

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Store, "run", limited(Store.run))
        patch.setattr(Manager, "checkpoint", limited(Manager.checkpoint))
        return ddplan.solve(model, **options)
