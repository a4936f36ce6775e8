import dataclasses
import gc
import tracemalloc
import weakref

import numpy as np
import pytest

import ddplan
from ddplan.model.arrays.beliefs import factors
from ddplan.model.reduction import observed, reduce
from ddplan.symbolic_hsvi import solver
from tests import shared
from tests.oracle import Dense, assert_encloses, random_problem
from tests.symbolic_hsvi import structured
from tests.symbolic_hsvi.forms import forms, held_as
from tests.symbolic_hsvi.slots import slot_filling


@forms
def test_the_informed_bound_matches_its_closed_form_on_tiger(form, monkeypatch):
    monkeypatch.setattr(solver, "_REFINING_SHARE", 1e4)
    monkeypatch.setattr(solver, "_LATER_TOLERANCE", 1e-9)
    with held_as(form) as options:
        result = ddplan.solve(ddplan.load("tiger"), trials=0, **options)
    # Listening once and then opening is worth (10γ − 1) / (1 − γ²) if the bound is believed.
    assert result.upper == pytest.approx(8.5 / 0.0975)


@forms
def test_a_given_number_of_trials_gives_the_same_bounds_every_time(form):
    with held_as(form) as options:
        first, second = (
            ddplan.solve(ddplan.load("rocksample"), trials=20, **options) for _ in range(2)
        )
    assert (first.stop_reason, first.iterations) == ("iteration_limit", 20)
    assert (first.lower, first.upper) == (second.lower, second.upper)


@pytest.mark.parametrize("form", ["sparse", "factored"])
def test_a_small_dialogue_has_the_value_of_its_unreduced_model(form):
    problem = slot_filling(slots=2, responses=4, horizon=2)
    known = [([x], np.array([0.2, 0.5, 0.3])) for x in ("progress0", "progress1")]
    problem = dataclasses.replace(problem, start=[*known, (["over"], np.array([1.0, 0]))])
    with held_as(form, strained=True) as options:
        result = ddplan.solve(problem.build(), precision=1e-6, **options)
    assert result.stop_reason == "converged"
    assert_encloses(result, *Dense(problem).pomdp_interval())


def test_a_table_split_into_a_chain_gives_the_value_that_listing_it_does(monkeypatch):
    monkeypatch.setattr(factors, "_SMALL_TABLE", 0)
    monkeypatch.setattr(factors, "_WORTH_SPLITTING", 1)
    problem = slot_filling(slots=3, responses=4, horizon=3, spoke=True)
    results = []
    for form in ("sparse", "factored"):
        with held_as(form) as options:
            results.append(ddplan.solve(problem.build(), precision=1e-7, **options))
    assert results[0].lower == pytest.approx(results[1].lower, abs=2e-7)
    assert results[0].lower > 20


def test_a_dialogue_with_4096_observations_is_searched_without_its_joint():
    """One action's P(next state, observation | state) would alone take 860 MB."""
    model = slot_filling().build()
    tracemalloc.start()
    try:
        result = ddplan.solve(model, trials=8)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (result.representation, result.stop_reason) == ("array", "iteration_limit")
    assert 100 < result.lower < result.upper < 150 and peak < 200e6


def test_variables_that_are_shown_or_follow_for_certain_are_found_to_be_observed():
    def found(problem):
        known = observed.known_variables(reduce(problem.build()))
        return [[x.name for x in variables] for variables in known]

    assert found(structured.spanning_start(0, 0.9, None)) == [["room"], []]
    assert found(structured.dead_reckoning(0, 0.9, None)) == [["place"], ["place"]]
    assert found(structured.transient_reply(0, 0.9, None)) == [[], []]


@shared.needs_models
@pytest.mark.parametrize(
    ("name", "blocks", "largest"), [("TagAvoid.pomdp", 30, 29), ("RockSample_4_4.pomdp", 17, 16)]
)
def test_a_flat_file_falls_into_a_block_for_each_place_and_one_more(name, blocks, largest):
    found = observed.describe(reduce(ddplan.load(shared.MODELS / "cassandra" / name)))
    assert (found["blocks"], found["largest_block"]) == (blocks, largest)


@forms
def test_a_model_in_which_no_state_matters_is_solved(form):
    builder = ddplan.ModelBuilder(discount=0.5)
    builder.state("idle")
    builder.observe(builder.observation("coin"), 0.5)
    builder.actions("rest", "work")
    builder.reward(1, when="work")
    with held_as(form) as options:
        result = ddplan.solve(builder.build(), **options)
    assert result.lower == pytest.approx(2) and result.policy.only_action == 1


def test_reordering_before_a_policy_is_first_used_does_not_change_it():
    problem, values = structured.dead_reckoning(1, 0.9, None), []
    for order in ([], ["wind", "wind'", "place", "place'"]):
        model = problem.build()
        policy = ddplan.solve(model, trials=5, representation="array").policy
        model.manager.reorder(order)
        values.append(np.array([v.values.to_numpy(problem.states) for v in policy.vectors()]))
    assert len(values[0]) > 2 and values[0] == pytest.approx(values[1])


@pytest.mark.parametrize("form", ["sparse", "factored"])
@pytest.mark.parametrize("timing", [(0.9, None), (1.0, 3)])
def test_vectors_that_are_saved_as_arrays_load_as_they_were(form, timing, tmp_path):
    problem, path = structured.dead_reckoning(1, *timing), tmp_path / "policy"
    with held_as(form) as options:
        policy = ddplan.solve(problem.build(), trials=5, **options).policy
    ddplan.save_policy(policy, path)
    other = problem.build()
    other.manager.reorder(["wind", "wind'"])
    saved, loaded = (
        np.array([v.values.to_numpy(problem.states) for v in each.vectors()])
        for each in (policy, ddplan.load_policy(path, other))
    )
    assert loaded == pytest.approx(saved)
    with np.load(path) as archive:
        arrays = dict(archive)
    for name in [name for name in arrays if name.startswith("array")][:4]:
        with path.open("wb") as file:
            np.savez(file, **arrays | {name: arrays[name][1:]})
        with pytest.raises(ddplan.ModelError, match="damaged"):
            ddplan.load_policy(path, other)
    assert "array3" in arrays


def test_arrays_refuse_a_model_that_auto_gives_to_diagrams():
    builder = ddplan.ModelBuilder(discount=0.5)
    bits = [builder.state(f"bit{i}") for i in range(40)]
    builder.observe(builder.observation("hint"), {True: 0.8, False: 0.3}, given=bits[0].next)
    builder.actions("wait")
    for bit in bits:
        builder.reward(bit.indicator())
    with pytest.raises(ddplan.ModelError, match="too large for arrays"):
        ddplan.solve(builder.build(), representation="array")
    result = ddplan.solve(builder.build())
    assert result.representation == "diagram" and result.lower == pytest.approx(40)


@forms
def test_a_solve_keeps_no_hold_on_its_model(form):
    model = random_problem(3, True, 0.9, None).build()
    with held_as(form) as options:
        ddplan.solve(model, trials=3, **options)
    manager = weakref.ref(model.manager)
    del model
    gc.collect()
    assert manager() is None


@shared.needs_models
def test_the_tiger_file_converges_on_its_reference_value():
    name = "perseus/tiger.95.SPUDD"
    result = ddplan.solve(ddplan.load(shared.MODELS / name), precision=1e-3)
    assert result.stop_reason == "converged"
    shared.assert_overlaps_reference(result, name)
