"""Operations mixed with collection, growth and reordering; and the life of handles."""

import gc
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
from hypothesis import settings, stateful
from hypothesis import strategies as st

from ddplan import add
from ddplan.add import store
from tests.add.worlds import (
    SHAPE,
    arrays,
    assert_is,
    axes,
    diagram,
    new_manager,
    on_both_backends,
    orders,
    subsets,
)


class Session(stateful.RuleBasedStateMachine):
    def __init__(self, backend):
        super().__init__()
        self.manager = new_manager(backend)
        self.held = [(self.manager.constant(1), np.ones(SHAPE))]
        self.conditions = []
        self.scope = add.Scope(self.manager, ["b", "c"])
        self.swap = add.Substitution(self.manager, rename={"b": "e", "e": "b"})

    def pick(self, position):
        return self.held[position % len(self.held)]

    def hold(self, f, x):
        if abs(x).max() < 1e4 and not (x * 1024 % 1).any():  # Keeps the arithmetic exact.
            self.held.append((f, np.broadcast_to(x, SHAPE)))

    @stateful.rule(x=arrays())
    def load(self, x):
        self.hold(diagram(self.manager, x), x)

    @stateful.rule(i=st.integers(), j=st.integers(), over=subsets)
    def combine(self, i, j, over):
        (f, x), (g, y) = self.pick(i), self.pick(j)
        self.hold(f * g - 2 * f, x * y - 2 * x)
        self.hold(f.maximum(g).min(over), np.maximum(x, y).min(axes(over), keepdims=True))

    @stateful.rule(i=st.integers())
    def use_prepared_operands(self, i):
        f, x = self.pick(i)
        self.hold(self.swap(f), x.swapaxes(*axes("be")))
        self.hold(f.sum(self.scope), x.sum(axes("bc"), keepdims=True))

    @stateful.rule(i=st.integers())
    def compare(self, i):
        f, x = self.pick(i)
        self.conditions = [*self.conditions[-2:], (f > 0.5, x > 0.5)]

    @stateful.rule(i=st.integers())
    def drop(self, i):
        if len(self.held) > 1:
            del self.held[i % len(self.held)]

    @stateful.rule()
    def collect(self):
        assert self.manager.collect() >= max(f.node_count for f, _ in self.held)

    @stateful.rule(order=orders)
    def reorder(self, order):
        self.manager.reorder(order)
        assert [variable.name for variable in self.manager.variables] == order

    @stateful.rule()
    def sift(self):
        del self.held[:-3]
        self.manager.reorder()

    @stateful.invariant()
    def everything_held_keeps_its_meaning(self):
        for f, x in self.held:
            assert_is(f, x)
        for condition, x in self.conditions:
            assert_is(self.manager.indicator(condition), x)
        assert self.manager.bdd.var_levels == self.manager.layout.levels


@on_both_backends
def test_a_session_in_a_cramped_store_matches_numpy(backend, monkeypatch):
    monkeypatch.setattr(store, "_FIRST_CAPACITY", 4)
    monkeypatch.setattr(store, "_FIRST_CACHE_SIZE", 1)
    monkeypatch.setattr(store, "_GARBAGE_ALLOWANCE", 0)
    chosen = settings(max_examples=20, stateful_step_count=20)
    stateful.run_state_machine_as_test(lambda: Session(backend), settings=chosen)


@on_both_backends
def test_garbage_does_not_accumulate(backend):
    manager = new_manager(backend)
    f = diagram(manager, np.arange(np.prod(SHAPE)).reshape(SHAPE))
    for i in range(6000):
        assert (f + i / 7).min() == pytest.approx(i / 7)
    assert manager.store.tables.capacity <= 1 << 19
    del f
    assert manager.collect() == 2


@on_both_backends
def test_a_diagram_keeps_its_manager_alive_and_no_longer(backend):
    gc.disable()
    try:
        f = new_manager(backend)["b"].select([1, 2, 3])
        manager = weakref.ref(f.manager)
        assert add.where(f > 1, f, 0).sum("b").max() == 5
        del f
        assert manager() is None
    finally:
        gc.enable()


@on_both_backends
def test_managers_in_cycles_and_at_exit_end_silently(backend):
    program = f"""
import gc
from ddplan.add import Manager
def tangle():
    manager = Manager({backend!r})
    f = manager.variable("x", "abc").select([1, 2, 3])
    cycle = [f > 1, f]
    late = [f > 2, cycle]
    cycle.append(late)
    return cycle
for _ in range(3):
    tangle()
    gc.collect()
condition_alone = tangle()[0]
kept = tangle()
"""
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")


@on_both_backends
def test_a_deep_diagram_needs_no_deep_stack_from_its_caller(backend):
    def work():
        manager = add.Manager(backend)
        variables = [manager.variable(f"x{i}") for i in range(6000)]
        all_true = add.product(x.indicator() for x in variables)
        found.extend([(all_true * 3 + 1).max(), all_true.dot(1, variables), manager.collect()])

    found, usual = [], threading.stack_size(256 << 10)
    thread = threading.Thread(target=work)
    thread.start()
    threading.stack_size(usual)
    thread.join()
    assert found[:2] == [4, 1] and found[2] > 6000


def test_an_operation_past_the_memory_limit_raises_and_harms_nothing():
    manager = add.Manager()
    terms = [manager.variable(f"x{i}").indicator() * 2**i for i in range(34)]
    with add.memory_limit(add.resources.memory_in_use() + (30 << 20)), pytest.raises(MemoryError):
        add.total(terms)
    assert add.total(terms[:4]).leaves.tolist() == list(range(16))


def test_halt_stops_a_running_operation():
    manager = add.Manager()
    terms = [manager.variable(f"x{i}").indicator() * 2**i for i in range(34)]
    threading.Timer(0.1, manager.halt).start()
    with pytest.raises(add.HaltedError):
        add.total(terms)
    manager.resume()
    assert add.total(terms[:2]).leaf_count == 4


@on_both_backends
def test_sifting_pairs_up_variables_that_belong_together(backend):
    manager = add.Manager(backend)
    left, right = ([manager.variable(f"{side}{i}") for i in range(6)] for side in "lr")
    f = add.total(x.indicator() * y.indicator() for x, y in zip(left, right, strict=True))
    before, values = f.node_count, f.to_numpy([*left, *right])
    manager.reorder()
    assert f.node_count < before / 3
    assert np.array_equal(f.to_numpy([*left, *right]), values)
