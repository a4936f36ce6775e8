import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ddplan
from ddplan.model.arrays import contraction, lowering, operator
from ddplan.spudd import evaluation, iteration
from tests import shared
from tests.oracle import Dense, assert_encloses
from tests.spudd.problems import reducible_mdp
from tests.stopping import solve_until_call

seeds = st.integers(0, 10**6)
timings = st.sampled_from([(0.9, None), (0.99, None), (0.0, None), (1.0, 6), (0.8, 3), (1.0, 60)])
ways = st.sampled_from(["diagram", "sparse", "factored", "sliced", "auto"])
skipped = st.sets(st.sampled_from(["irrelevant", "transient", "reachability"]))
COMPETITION = "navigation crossing_traffic skill_teaching elevators game_of_life sysadmin"


def forced(patch, way):
    """Options under which a small model takes a path that large ones do."""
    if way in ("diagram", "auto"):
        return {"representation": way}
    patch.setattr(lowering, "_factored" if way == "sparse" else "_sparse", lambda *_: None)
    patch.setattr(evaluation, "_DEAREST_SHARE", 1.0)
    patch.setattr(operator, "_WORK_FOR_A_THREAD", 1e-3)
    if way == "sliced":
        for name, value in [("_CACHED_ENTRIES", 4), ("_LEAST_RUN", 2), ("_GOOD_RUN", 2)]:
            patch.setattr(contraction, name, value)
        patch.setattr(contraction, "_LONG_RUN", 4)
    return {"representation": "array", "threads": 2}


@settings(max_examples=300)
@given(seeds, timings, ways, skipped)
def test_bounds_values_and_policy_agree_with_enumeration(seed, timing, way, skip):
    problem = reducible_mdp(seed, *timing)
    dense = Dense(problem)
    with pytest.MonkeyPatch.context() as patch:
        options = forced(patch, way)
        result = ddplan.solve(problem.build(), precision=1e-6, skip_reductions=skip, **options)
    assert result.stop_reason == "converged" and result.gap <= 1e-6
    assert_encloses(result, dense.start @ dense.mdp_values)
    values = result.policy.value_diagram().to_numpy(problem.states).ravel()
    chosen = result.policy.action_diagram().to_numpy(problem.states).ravel().astype(int)
    covered = chosen >= 0
    assert (covered >= dense.reachable).all() and (np.isnan(values) == ~covered).all()
    if "reachability" in skip:
        assert covered.all()
    elif skip:
        assert len(skip) < 2 or (covered == dense.reachable).all()
    np.testing.assert_allclose(values[covered], dense.mdp_values[covered], atol=1e-6)
    for s in np.flatnonzero(covered)[:8]:
        decision = result.policy.decide(dense.states[s])
        assert decision.values[f"a{chosen[s]}"] == pytest.approx(values[s], abs=1e-9)
    if problem.horizon != 60:
        assert dense.mdp_policy_value(result.policy) >= result.lower - 1e-9


@settings(max_examples=150)
@given(seeds, timings.filter(lambda timing: timing[1] != 60), ways, st.integers(0, 30))
def test_a_solve_cut_short_has_true_bounds_and_a_policy_that_earns_them(seed, timing, way, instant):
    problem = reducible_mdp(seed, *timing)
    with pytest.MonkeyPatch.context() as patch:
        result = solve_until_call(problem.build(), instant**2 // 2, **forced(patch, way))
    dense = Dense(problem)
    assert_encloses(result, dense.start @ dense.mdp_values)
    assert dense.mdp_policy_value(result.policy) >= result.lower - 1e-9


@given(seeds, ways)
def test_the_value_diagram_has_the_bellman_error_asked_for(seed, way):
    problem = reducible_mdp(seed, 0.9, None)
    with pytest.MonkeyPatch.context() as patch:
        options = forced(patch, way)
        result = ddplan.solve(problem.build(), bellman_error=0.05, all_states=True, **options)
    dense, values = Dense(problem), result.policy.value_diagram().to_numpy(problem.states).ravel()
    assert abs(dense.action_values(values).max(0) - values).max() <= 0.05
    assert_encloses(result, dense.start @ dense.mdp_values)


@pytest.mark.parametrize("way", ["sparse", "factored"])
def test_the_number_of_threads_never_changes_the_answer(monkeypatch, way):
    monkeypatch.setattr(contraction, "_CACHED_ENTRIES", 64)
    options = forced(monkeypatch, way)
    model = ddplan.load(f"sysadmin:machines={6 if way == 'sparse' else 13}")
    one, three = (ddplan.solve(model, **options | {"threads": n}) for n in (1, 3))
    assert (one.lower, one.upper, one.iterations) == (three.lower, three.upper, three.iterations)
    assert one.policy.action_diagram() is three.policy.action_diagram()


@pytest.mark.parametrize("way", ["diagram", "sparse"])
def test_frozen_backups_do_most_of_the_work_on_a_chain_that_mixes_slowly(monkeypatch, way):
    problem = ddplan.ModelBuilder(discount=0.99)
    switch = problem.state("switch")
    problem.actions("wait", "rest")
    problem.transition(switch, {True: 0.99, False: 0.01}, given=switch)
    problem.reward({True: 1, False: 0}, given=switch, when="wait")
    monkeypatch.setattr(iteration, "_LEAP_INTERVAL", 10**9)
    monkeypatch.setattr(evaluation, "_LEAST_SWEEPS", 100)
    result = ddplan.solve(problem.build(), precision=1e-6, **forced(monkeypatch, way))
    assert_encloses(result, 50)
    assert result.iterations < 20  # Value iteration alone takes 600.


def test_auto_keeps_diagrams_where_values_are_shared_and_takes_arrays_where_they_are_not():
    assert ddplan.solve(ddplan.load("relay:size=20")).representation == "diagram"
    assert ddplan.solve(ddplan.load("sysadmin:machines=12")).representation == "array"


def test_arrays_refuse_a_model_that_is_too_large_for_them():
    with pytest.raises(ddplan.ModelError, match=r"too large for arrays: it has 1.10e\+12 states"):
        ddplan.solve(ddplan.load("relay:size=40"), representation="array")


def test_regions_are_dd_functions_that_partition_the_states():
    model = ddplan.load("sysadmin:machines=4")
    policy = ddplan.solve(model).policy
    regions = [model.manager.indicator(policy.region(action.name)) for action in model.actions]
    assert float(ddplan.add.total(regions)) == 1
    assert regions[0].evaluate(dict.fromkeys(model.states, True)) == 1


@shared.needs_models
@pytest.mark.parametrize(
    "name",
    [
        *(name for name in shared.files("spudd") if "2po" not in str(name)),
        *(f"ippc/{domain}_inst_mdp__1.spudd" for domain in COMPETITION.split()),
        *(f"ippc/{domain}_inst_mdp__1.spudd" for domain in ["tamarisk", "academic_advising"]),
        *(f"ippc/{domain}_inst_mdp__5.spudd" for domain in ["elevators", "skill_teaching"]),
        "ippc/navigation_inst_mdp__10.spudd",
    ],
)
def test_public_models_converge_on_their_reference_values(name):
    result = ddplan.solve(ddplan.load(shared.MODELS / name), precision=1e-3)
    assert result.stop_reason == "converged" and result.gap <= 1e-3
    shared.assert_overlaps_reference(result, name)
