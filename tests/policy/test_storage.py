import copy
import itertools
import json
import pickle
import shutil
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ddplan
from benchmarks.appl import pomdpeval
from ddplan.policy.fingerprint import fingerprint
from tests import shared
from tests.oracle import Dense, random_problem
from tests.spudd.problems import corridor
from tests.stopping import solve_until_call

seeds = st.integers(0, 10**6)
SAVED = Path(__file__).parent / "saved"
"""Policies in every released version of the format. They are never written again."""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("policies") / "policy"


@pytest.fixture(scope="module")
def tiger():
    return ddplan.load("tiger")


@given(
    seeds,
    st.booleans(),
    st.sampled_from([(0.5, None), (1.0, 3), (0.9, 0)]),
    st.sampled_from([0, 5, 50, 200, 10**4, 10**4]),
    st.sampled_from(["diagram", "array"]),
)
def test_a_policy_comes_back_whole_wherever_it_stopped(path, seed, pomdp, timing, calls, form):
    problem = random_problem(seed, pomdp, *timing)
    result = solve_until_call(problem.build(), calls, precision=0.01, representation=form)
    ddplan.save_policy(result.policy, path)
    model = problem.build()
    model.manager.reorder(model.manager.variables[::-1])
    loaded, dense = ddplan.load_policy(path, model), Dense(problem)
    assert loaded.bounds == (result.lower, result.upper)
    if problem.horizon == 0:
        return
    if pomdp:
        for ours, theirs in zip(result.policy.vectors(), loaded.vectors(), strict=True):
            assert ours.action == theirs.action
            arrays = (vector.values.to_numpy(problem.states) for vector in (ours, theirs))
            np.testing.assert_allclose(*arrays, rtol=1e-11)
        assert dense.pomdp_policy_value(loaded, 3) >= result.lower - 1e-9
    else:
        for state in itertools.compress(dense.states, dense.reachable):
            assert loaded.decide(state).values == pytest.approx(result.policy.decide(state).values)
        assert dense.mdp_policy_value(loaded) >= result.lower - 1e-9


@given(seeds, st.booleans(), st.randoms(use_true_random=False))
def test_changing_any_one_reward_or_row_changes_the_fingerprint(seed, pomdp, random):
    problem = random_problem(seed, pomdp, 0.9, None)
    problem.available = None
    changed = copy.deepcopy(problem)
    tables = [array for step in changed.tables for _, array in step if array.shape[-1] > 1]
    if tables and random.random() < 0.5:
        rows = random.choice(tables)
        row = rows[tuple(random.randrange(size) for size in rows.shape[:-1])]
        row[row.argmax()] -= 1e-3
        row[row.argmin()] += 1e-3
    else:
        names, array = changed.rewards[0][1]
        array = np.array(array)
        array.flat[random.randrange(array.size)] += 1e-3
        changed.rewards[0][1] = names, array
    assert (
        fingerprint(problem.build()) == fingerprint(problem.build()) != fingerprint(changed.build())
    )


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("tiger:accuracy=0.8501", "names or numbers differ"),
        ("sysadmin", "another model, named 'tiger'"),
        ("tiger:discount=0.9", "discount or horizon differs"),
    ],
)
def test_another_model_is_refused(path, tiger, other, message):
    ddplan.save_policy(ddplan.solve(tiger, trials=1).policy, path)
    with pytest.raises(ddplan.ModelError, match=message):
        ddplan.load_policy(path, ddplan.load(other))


def test_a_policy_remembers_the_discount_and_horizon_of_its_solve(path, tiger):
    ddplan.save_policy(ddplan.solve(tiger, horizon=3, discount=1).policy, path)
    solved = ddplan.load_policy(path, tiger).model
    assert (solved.discount, solved.horizon) == (1, 3)


@pytest.mark.parametrize(
    ("name", "source", "value"),
    [
        ("tiger.v1", "tiger", 19.371),
        ("tiger-horizon.v1", "tiger", 2.31),
        ("sysadmin.v1", "sysadmin:machines=3", 53.69),
        ("sysadmin-horizon.v1", "sysadmin:machines=3", 8.146),
        ("tiger.v2", "tiger", 19.371),
        ("tiger-runs.v2", "tiger", 19.371),
        ("sysadmin-diagram.v2", "sysadmin:machines=3", 53.69),
        ("sysadmin-array.v2", "sysadmin:machines=3", 53.69),
        ("sysadmin-array-horizon.v2", "sysadmin:machines=3", 8.146),
    ],
)
def test_files_of_every_version_still_open_and_earn_their_value(name, source, value):
    policy = ddplan.load_policy(SAVED / f"{name}.policy", ddplan.load(source))
    found = ddplan.simulate(policy, episodes=20_000)
    assert policy.bounds[0] == pytest.approx(value, abs=1e-2)
    assert found.mean == pytest.approx(value, abs=4 * found.stderr + 1e-2)


def test_a_file_with_reachable_states_and_one_with_merged_parts_still_open():
    policy = ddplan.load_policy(SAVED / "corridor.v2.policy", corridor())
    assert policy.action({"place": 3, "hat": True, "gust": True}) == "walk"
    assert policy.reachable() == policy.model.manager["place"].isin([2, 3, 4])
    policy = ddplan.load_policy(SAVED / "merged.v2.policy", ddplan.load("sysadmin:machines=14"))
    assert policy.action({f"up{i}": i != 5 for i in range(14)}) == "reboot5"


@pytest.mark.parametrize(
    "change",
    [
        lambda header, _: header.update(order=[0, 0, 1]),
        lambda header, _: header["listed"].update(variables=[1]),
        lambda header, _: header["listed"].update(only_reachable=False),
        lambda header, _: header.update(choices=[]),
        lambda _, arrays: arrays.update(array0=arrays["array0"][:-1]),
        lambda _, arrays: arrays.update(array1=arrays["array1"] * np.nan),
        lambda _, arrays: arrays.update(array2=arrays["array2"] + 2),
        lambda _, arrays: arrays.update(leaves=arrays["leaves"] * 9),
    ],
)
def test_a_file_of_arrays_that_contradicts_itself_is_refused(path, change):
    rewritten(path, change, "corridor.v2")
    with pytest.raises(ddplan.ModelError, match="damaged"):
        ddplan.load_policy(path, corridor())


def rewritten(path, change, name="tiger.v1"):
    with np.load(SAVED / f"{name}.policy") as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    with path.open("wb") as file:
        np.savez(file, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


class Bomb:
    def __reduce__(self):
        return pytest.fail, ("the file ran code",)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(version=3), "version 3, needs a later ddplan"),
        (lambda header, _: header.update(stages=[[None, [[9, 0]]]]), "damaged"),
        (lambda header, _: header.update(solved={"discount": 1, "horizon": None}), "damaged"),
        (lambda _, arrays: arrays.update(leaves=np.array([Bomb()])), "damaged"),
        (lambda _, arrays: arrays.update(lows=arrays["lows"] + 10**6), "damaged"),
        (lambda _, arrays: arrays.update(bits=arrays["bits"] - 1), "damaged"),
        (lambda _, arrays: arrays.update(leaves=arrays["leaves"] * np.nan), "damaged"),
        (lambda _, arrays: arrays.pop("roots"), "damaged"),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(path, tiger, change, message):
    rewritten(path, change)
    with pytest.raises(ddplan.ModelError, match=message):
        ddplan.load_policy(path, tiger)


@settings(max_examples=300)
@given(st.randoms(use_true_random=True))
def test_a_damaged_file_is_refused_or_unharmed(path, tiger, random):
    content = bytearray((SAVED / "tiger.v1.policy").read_bytes())
    at = random.randrange(len(content))
    content[at : random.choice([at + 1, None])] = random.randbytes(1)
    path.write_bytes(random.choice([content] * 20 + [b"", pickle.dumps(Bomb())]))
    try:
        policy = ddplan.load_policy(path, tiger)
    except ddplan.ModelError as error:
        assert str(error).startswith(str(path))
    else:
        assert policy.decide(policy.start()).values["listen"] == pytest.approx(19.371, abs=1e-3)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, tiger, monkeypatch):
    def fill_the_disk(file, **_):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    (tmp_path / "policy").write_text("old")
    monkeypatch.setattr(np, "savez", fill_the_disk)
    with pytest.raises(ddplan.ModelError, match="No space left"):
        ddplan.save_policy(ddplan.solve(tiger, trials=1).policy, tmp_path / "policy")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@settings(max_examples=30)
@given(seeds)
def test_sarsops_vectors_give_the_policys_value_at_any_belief(path, seed):
    problem = random_problem(seed, True, 0.8, None)
    policy = ddplan.solve(problem.build(), trials=4).policy
    ddplan.export_sarsop_policy(policy, path)
    [written] = ElementTree.parse(path).getroot()
    count, length = int(written.get("numObsValue")), int(written.get("vectorLength"))
    ours = np.array(
        [v.values.to_numpy(problem.states).reshape(count, -1) for v in policy.vectors()]
    )
    belief = np.random.default_rng(seed).dirichlet(np.ones(length))
    for observed in range(count):
        rows = [v.text.split() for v in written if v.get("obsValue") == str(observed)]
        assert (np.array(rows, float) @ belief).max() == pytest.approx(
            (ours[:, observed] @ belief).max()
        )


@pytest.mark.parametrize(("source", "message"), [("tiger", "horizon"), ("sysadmin", "is an MDP")])
def test_what_sarsops_format_cannot_hold_is_refused(path, source, message):
    with pytest.raises(ddplan.ModelError, match=message):
        ddplan.export_sarsop_policy(ddplan.solve(ddplan.load(source), horizon=2).policy, path)


@shared.needs_models
@pytest.mark.skipif(not shutil.which("pomdpeval"), reason="APPL's pomdpeval is not on PATH")
@pytest.mark.parametrize("name", ["cassandra/TagAvoid.pomdp", "pomdpx/RockSample_7_8.pomdpx"])
def test_pomdpeval_scores_an_exported_policy_as_we_do(tmp_path, name):
    policy = ddplan.solve(ddplan.load(shared.MODELS / name), trials=30).policy
    ddplan.export_sarsop_policy(policy, tmp_path / "policy.xml")
    theirs = pomdpeval(shared.MODELS / name, tmp_path / "policy.xml", episodes=20_000, length=200)
    ours = ddplan.simulate(policy, episodes=100_000)
    assert ours.mean == pytest.approx(theirs.mean, abs=4 * (theirs.stderr + ours.stderr))
