import numpy as np
import pytest

import ddplan
from ddplan.formats import read_model, write_model
from tests import shared
from tests.formats.enumeration import dense_of

UNRECORDED = {"cassandra/ejs3.pomdp", "cassandra/ejs4.pomdp", "pomdpx/RockSample_3_1_DD.pomdpx"}


def assert_overlaps(result, name):
    if name != "pomdpx/RockSample_3_1.pomdpx":
        return shared.assert_overlaps_reference(result, name)
    # Its record is rounded to 12.8719. The plan: go west, check, sample a good rock, leave east.
    exact = 10 * (0.95**2 + 0.95**4) / 2 + 10 * 0.95**3 / 2
    assert round(exact, 4) == 12.8719 and result.lower - 1e-9 <= exact <= result.upper + 1e-9
    return None


@pytest.mark.parametrize(
    "name", [n for n in shared.files("cassandra", "pomdpx") if n not in UNRECORDED]
)
def test_a_short_solve_overlaps_the_recorded_value(name):
    result = ddplan.solve(read_model(shared.MODELS / name), time_limit=0.3)
    assert_overlaps(result, name)


@shared.needs_models
def test_the_cost_model_has_the_least_cost_of_all_histories():
    model = read_model(shared.MODELS / "cassandra/ejs3.pomdp")
    lines = (shared.MODELS / "cassandra/ejs3.pomdp").read_text().splitlines()
    rows = [line.split() for line in lines if line[:1].isdigit()]
    moves, signals = np.array(rows, float).reshape(2, 2, 2, 2)
    costs = np.array([line.split()[-1] for line in lines if line[:1] == "R"], float).reshape(2, 2)

    def least(weights, steps):
        if steps == 0:
            return np.zeros(len(weights))
        after = np.einsum("bs,ast,ato->baot", weights, moves, signals).reshape(-1, 2)
        return (weights @ costs.T + least(after, steps - 1).reshape(-1, 2, 2).sum(2)).min(1)

    result = ddplan.solve(model, horizon=10, precision=1e-7)
    [expected] = least(np.array([[0.5, 0.5]]), 10)
    assert result.objective == "cost"
    assert (result.lower, result.upper) == pytest.approx((expected, expected), abs=1e-6)


@shared.needs_models
def test_a_file_with_no_discount_loads_and_needs_one_to_be_solved():
    model = read_model(shared.MODELS / "cassandra/ejs4.pomdp")
    with pytest.raises(ddplan.ModelError, match="discount"):
        ddplan.solve(model)
    assert -2 < ddplan.solve(model, discount=0.5, trials=5).lower < 0


@shared.needs_models
def test_the_diagram_file_is_the_table_file_but_for_its_last_cell():
    """At the exit, where nothing more can be earned, only the diagrams charge for sampling and
    let the sensor work."""
    names = "pomdpx/RockSample_3_1.pomdpx", "pomdpx/RockSample_3_1_DD.pomdpx"
    models = [read_model(shared.MODELS / name) for name in names]
    tables, diagrams = map(dense_of, models)
    assert np.array_equal(tables.start, diagrams.start)
    assert np.array_equal(tables.transition, diagrams.transition)
    assert np.array_equal(tables.joint[:, :4], diagrams.joint[:, :4])
    assert np.array_equal(tables.reward[:, :4], diagrams.reward[:, :4])
    result = ddplan.solve(models[1], precision=1e-5)
    assert_overlaps(result, names[0])
    assert result.gap <= 1e-5


@shared.needs_models
@pytest.mark.parametrize("suffix", [".spudd", ".pomdp", ".pomdpx"])
@pytest.mark.parametrize(
    "name", ["cassandra/4x4.95.pomdp", "pomdpx/RockSample_3_1.pomdpx", "spudd/coffee.cost.dat"]
)
def test_a_converted_model_has_the_recorded_value(tmp_path, name, suffix):
    write_model(read_model(shared.MODELS / name), tmp_path / f"copy{suffix}")
    result = ddplan.solve(read_model(tmp_path / f"copy{suffix}"), precision=1e-3)
    assert_overlaps(result, name)
    assert result.gap <= 1e-3
