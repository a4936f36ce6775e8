import _thread
import itertools
import math

import pytest

import ddplan
from ddplan.add.resources import memory_in_use
from ddplan.planning import parse_size
from tests.oracle import assert_encloses

TOO_LARGE = "sysadmin:machines=40"


@pytest.mark.parametrize("source", [TOO_LARGE, TOO_LARGE + ",pomdp", "sysadmin:pomdp"])
def test_the_time_limit_ends_a_solve_with_bounds_and_a_policy(source):
    model = ddplan.load(source)
    result = ddplan.solve(model, time_limit=0.3)
    assert result.stop_reason == "time_limit" and -math.inf < result.lower < result.upper < math.inf
    if model.is_pomdp:
        assert result.policy.vectors()


def test_the_time_limit_counts_loading():
    result = ddplan.solve(ddplan.load("tiger"), time_limit=5, load_seconds=6)
    assert (result.stop_reason, result.iterations) == ("time_limit", 0)
    assert result.trace[0][0] >= 6
    assert_encloses(result, 19.37136837)
    assert result.policy.action(result.policy.start()) == "listen"


def test_the_memory_limit_ends_a_solve_and_the_model_can_be_solved_again():
    model = ddplan.load(TOO_LARGE)
    result = ddplan.solve(model, memory_limit=memory_in_use() + (100 << 20))
    assert result.stop_reason == "memory_limit" and result.lower < result.upper
    assert ddplan.solve(model, horizon=1).lower == pytest.approx(40)


def test_ctrl_c_returns_the_result_so_far():
    result = ddplan.solve(
        ddplan.load("sysadmin:pomdp"), progress=lambda _: _thread.interrupt_main()
    )
    assert result.stop_reason == "interrupted" and result.lower < result.upper


def test_an_error_in_the_progress_callback_stops_the_solver_and_comes_through():
    model = ddplan.load("sysadmin:pomdp")
    with pytest.raises(ZeroDivisionError):
        ddplan.solve(model, progress=lambda _: 1 / 0)
    assert ddplan.solve(model, horizon=1).stop_reason == "converged"


def test_the_trace_only_tightens():
    result = ddplan.solve(ddplan.load("tiger"))
    assert len(result.trace) > 10
    for (t0, lower0, upper0), (t1, lower1, upper1) in itertools.pairwise(result.trace):
        assert t0 <= t1 and lower0 <= lower1 and upper0 >= upper1


@pytest.mark.parametrize(
    ("text", "size"),
    [("4G", 4 << 30), ("512 mb", 512 << 20), ("1.5GiB", 3 << 29), (1 << 21, 1 << 21)],
)
def test_sizes_are_read_as_people_write_them(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("tiger", {"discount": 1}, "discount 1 and no horizon"),
        ("tiger", {"discount": 1.5}, "from 0 to 1"),
        ("tiger", {"horizon": -1}, "whole number"),
        ("tiger", {"precision": math.nan}, "precision must be 0 or more"),
        ("tiger", {"memory_limit": "4"}, "such as 4G"),
        ("tiger", {"bellman_error": 0.1}, "tiger is a POMDP"),
        ("sysadmin", {"trials": 3}, "sysadmin is an MDP"),
    ],
)
def test_a_bad_request_is_named(source, options, message):
    with pytest.raises(ddplan.ModelError, match=message):
        ddplan.solve(ddplan.load(source), **options)


def test_a_store_that_could_not_grow_in_the_time_left_ends_the_solve_there(monkeypatch):
    monkeypatch.setattr("ddplan.add.store._SECONDS_TO_REBUILD", 1.0)
    model = ddplan.load("sysadmin:machines=12")
    result = ddplan.solve(model, representation="diagram", time_limit=3000)
    assert result.stop_reason == "time_limit" and result.lower < ddplan.solve(model).lower
