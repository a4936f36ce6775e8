import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from ddplan.cli import app


def run(command, typed=None):
    return CliRunner().invoke(app, command.split(), input=typed)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("options", ["", "--horizon 4", "--time-limit 0", "--memory-limit 1M"])
@pytest.mark.parametrize("model", ["tiger", "sysadmin:machines=3"])
def test_the_policy_written_at_any_stop_earns_the_lower_bound(model, options):
    lower = json.loads(run(f"solve {model} {options} --output p --json").stdout)["lower"]
    found = json.loads(run(f"simulate {model} p --episodes 4000 --seed 3 --json").stdout)
    assert (found["episodes"], found["seed"]) == (4000, 3)
    assert found["mean"] >= lower - 4 * found["stderr"]
    assert "standard error" in run(f"simulate {model} p --episodes 1").stdout


def test_a_worse_world_earns_less():
    run("solve tiger --output p")
    assert json.loads(run("simulate tiger p --world tiger:accuracy=0.6 --json").stdout)["mean"] < 0


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("solve sysadmin:machines=40 --output absent/p", "cannot write there"),
        ("solve sysadmin:machines=40 --output .", "cannot write there"),
        ("solve m.spudd --output ./m.spudd", "is an input"),
        ("convert m.spudd m.spudd", "is an input"),
        ("export tiger p p", "is an input"),
        ("simulate sysadmin p", "another model"),
        ("simulate tiger m.spudd", "not a ddplan policy"),
        ("simulate tiger p --episodes 0", "episodes"),
        ("play tiger absent", "No such file"),
    ],
)
def test_a_mistake_is_found_before_any_work_and_destroys_nothing(command, message):
    run("solve tiger --trials 1 --output p")
    run("convert tiger m.spudd")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ran = run(command)
    assert (ran.exit_code, ran.stdout) == (2, "") and message in ran.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("name", ["t.spudd", "t.pomdp", "t.POMDPX", "t.pomdp.gz"])
def test_a_converted_model_keeps_its_value(name):
    assert run(f"convert tiger {name}").exit_code == 0
    assert json.loads(run(f"solve {name} --json").stdout)["lower"] == pytest.approx(
        19.371, abs=1e-3
    )


def test_a_horizon_that_the_format_cannot_hold_is_refused_unless_dropped():
    Path("m.dat").write_text(
        "(variables (x a b)) action go x (SAMEx) endaction reward (1) horizon 3"
    )
    refused = run("convert m.dat m.mdp")
    assert refused.exit_code == 2 and "horizon" in refused.stderr
    assert run("convert m.dat m.mdp --drop-horizon --discount 0.5").exit_code == 0
    assert json.loads(run("solve m.mdp --json").stdout)["lower"] == pytest.approx(2)


def test_play_shows_beliefs_and_values_and_survives_mistakes():
    run("solve tiger --output p")
    ran = run("play tiger p", "left\nlft\n\ngrowl=LEFT\n:do lisen\n:do listen\nright\n:reset\n")
    assert ran.exit_code == 0
    expected = ["left 0.5", "left 0.85", "did you mean 'left'", "no value for 'growl'"]
    expected += ["open-right  25.08", "action: open-right", "did you mean 'listen'", "left 0.85"]
    rest = ran.stdout
    for text in [*expected, "step 1"]:
        assert text in rest
        rest = rest.partition(text)[2]


def test_play_takes_an_mdps_changes_and_ends_at_the_horizon():
    run("solve sysadmin:machines=2 --horizon 3 --output p")
    shown = run("play sysadmin:machines=2 p", "true, true\nup1=false\n\n\n").stdout
    actions = [line for line in shown.splitlines() if line.startswith("action: ")]
    assert actions[:2] == ["action: wait", "action: reboot1"] and len(actions) == 3
    assert shown.endswith("The horizon has been reached.\n")
