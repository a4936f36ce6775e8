import json
import os
import signal
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import ddplan
from ddplan.cli import app, display

DDPLAN = [sys.executable, "-m", "ddplan"]


def run(*arguments):
    return CliRunner().invoke(app, arguments)


def test_solve_prints_one_json_object_and_nothing_else():
    ran = run("solve", "tiger", "--json", "--representation", "diagram", "--precision", "0.01")
    result = json.loads(ran.stdout)
    assert (ran.exit_code, ran.stderr) == (0, "")
    assert list(result) == [
        *("solver", "representation", "objective", "lower", "upper", "stop_reason"),
        *("iterations", "load_seconds", "solve_seconds", "trace"),
    ]
    assert (result["solver"], result["stop_reason"]) == ("hsvi", "converged")
    assert result["lower"] <= 19.37136837 <= result["upper"] <= result["lower"] + 0.01


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("tiger --trials 2", "iteration_limit"),
        ("tiger --time-limit 0", "time_limit"),
        ("tiger --memory-limit 1M", "memory_limit"),
        ("tiger --horizon 3 --discount 1 --threads 1", "converged"),
        ("sysadmin --bellman-error 0.1", "converged"),
        ("sysadmin --relative-precision 1e-3", "converged"),
        ("sysadmin --precision 0", "stalled"),
    ],
)
def test_every_way_of_stopping_is_a_result(arguments, reason):
    assert json.loads(run("solve", *arguments.split(), "--json").stdout)["stop_reason"] == reason
    assert run("solve", *arguments.split()).exit_code == 0


def test_info_counts_states_exactly():
    facts = json.loads(run("info", "relay:size=70,pomdp=true", "--json").stdout)
    counts = [facts[key] for key in ("states", "actions", "observations", "discount", "horizon")]
    assert counts == [2**70, 70, 2, 0.95, None]
    assert "1.181e+21" in run("info", "relay:size=70").stdout


def test_each_line_of_domains_is_a_model():
    listed = [line for line in run("domains").stdout.splitlines() if not line.startswith(" ")]
    assert [run("info", source).exit_code for source in listed] == [0] * len(listed) != []


def test_bad_input_is_one_line_that_cannot_steer_the_terminal(tmp_path):
    path = tmp_path / "bad.spudd"
    path.write_text("(variables (x\a a b))\naction go endaction")
    ran = run("solve", str(path), "--json")
    assert (ran.exit_code, ran.stdout) == (2, "")
    assert ran.stderr.count("\n") == 1 and "line 2" in ran.stderr and "\a" not in ran.stderr


@given(st.floats(-1e15, 1e15), st.floats(0, 1e3))
def test_printed_bounds_are_still_bounds(lower, gap):
    shown = display.bounds(lower, lower + gap)
    assert float(shown[0]) <= lower and lower + gap <= float(shown[1])


def test_help_does_not_load_the_kernels():
    command = [sys.executable, "-X", "importtime", "-m", "ddplan", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "solve" in ran.stdout and "numba" not in ran.stderr


def test_the_first_run_says_that_it_compiles_and_the_second_does_not(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run([*DDPLAN, "solve", "tiger"], capture_output=True, text=True, env=environment)
        for _ in range(2)
    )
    assert "compiling its kernels" in first.stderr and second.stderr == ""
    assert first.stdout.splitlines()[:-1] == second.stdout.splitlines()[:-1] != []


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_live_progress_and_ctrl_c_gets_the_result_and_the_policy(tmp_path):
    terminal, stderr = os.openpty()
    with subprocess.Popen(
        [*DDPLAN, "solve", "sysadmin:pomdp=true", "--json", "--output", tmp_path / "policy"],
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(stderr)
        shown = b""
        while b"gap" not in shown:
            shown += os.read(terminal, 1000)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate()[0])
    os.close(terminal)
    assert (process.returncode, result["stop_reason"]) == (130, "interrupted")
    policy = ddplan.load_policy(tmp_path / "policy", ddplan.load("sysadmin:pomdp=true"))
    assert policy.bounds == (result["lower"], result["upper"])
