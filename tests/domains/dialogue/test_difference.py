import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from ddplan import ModelError
from ddplan.cli import app
from ddplan.domains.dialogue import Act, Turn, read_dialogues, split_by_column, write_dialogues
from ddplan.domains.dialogue.difference import compare, compare_simulated, counting, write_report
from tests.domains.dialogue.calls import LOGS, calls, needs_logs

BEFORE = calls(200, seed=0)


def diff(*arguments):
    return CliRunner().invoke(app, ["dialogue", "diff", *map(str, arguments)])


def rewritten(dialogues, change):
    return [replace(d, turns=tuple(map(change, d.turns))) for d in dialogues]


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"gap": 0.66}, "gap before the system responds"),
        ({"barge": 0.25}, "barge-ins"),
        ({"helps": 0.15}, 'user says "help"'),
        ({"confirms": 0.5}, '"confirm"'),
    ],
)
def test_a_planted_change_is_found_and_named_first(change, name):
    found = compare(BEFORE, calls(200, seed=1, **change))
    first = found.features[0]
    assert found.p_value < 0.01 and found.distance > 0.6 and len(found.features) < 15
    assert name in first.name and first.weight > 0 and first.means[1] > first.means[0]


def test_a_change_in_spread_alone_is_found_by_a_square():
    def sets(spread, seed):
        return calls(200, seed, gap=0, gap_spread=spread)

    first = compare(sets(0.1, 0), sets(0.2, 1)).features[0]
    assert re.fullmatch("gap .*, squared", first.name) and first.deviations[1] > first.deviations[0]


def test_excluding_the_changed_family_hides_it_and_an_added_feature_finds_it_again():
    after = calls(200, seed=1, helps=0.1)
    exclude = ["words", "utterances", "understanding"]
    found = compare(BEFORE, after, exclude=exclude)
    assert not found.significant and not found.features and abs(found.distance - 0.5) < 0.08
    assert set(found.missing_families) == {"confidence", "prompts"}
    [first, *_] = compare(
        BEFORE, after, exclude=exclude, extra={"pleas": counting("HELP")}
    ).features
    pleas = sum(turn.text.count("help") for dialogue in after for turn in dialogue.turns)
    assert first.name == "pleas" and first.means == pytest.approx((0, pleas / 200))


def test_callers_habits_are_not_taken_for_a_change_of_system():
    a, b = calls(200, 2, callers=20), calls(200, 3, callers=20)
    assert not compare(a, b).significant
    assert compare(a, b, ignore_callers=True).significant
    with pytest.raises(ModelError, match=r"3 and 20 different callers.*--ignore-callers"):
        compare(calls(200, 2, callers=3), b)


def test_identical_sets_are_exactly_indistinguishable():
    found = compare(BEFORE, BEFORE[::-1])
    assert (found.distance, found.stderr, found.p_value, found.features) == (0.5, 0, 1, ())


def test_sets_in_which_no_feature_varies_are_indistinguishable():
    same = [replace(d, turns=(Turn(text="hi"),) * 6, success=None) for d in BEFORE]
    found = compare(same[:100], same[100:])
    assert (found.distance, found.p_value, found.baseline["turns"].p_value) == (0.5, 1, 1)


def test_very_unequal_sets_are_balanced_so_that_size_tells_nothing():
    many = calls(1500, seed=4)
    found = compare(BEFORE[:50], many)
    assert [side.used for side in found.sides] == [50, 50]
    assert abs(found.distance - 0.5) < 0.15 and not found.significant
    assert compare(calls(50, seed=5, gap=0.9), many).distance > 0.95


@pytest.mark.parametrize(
    ("first", "options", "message"),
    [
        ([], {}, "A: too few dialogues: it has 0"),
        (BEFORE[:19], {}, "it has 19, and a set needs 20"),
        (BEFORE, {"min_turns": 9}, "0 of its 200 have 9 turns.*--min-turns"),
        (BEFORE, {"exclude": ["time"]}, "no family 'time'.*timing"),
        (BEFORE, {"extra": {"odd": lambda d: 1 / 0}}, "'odd' failed on dialogue '0-0'"),
    ],
)
def test_what_cannot_be_compared_gets_a_clear_message(first, options, message):
    with pytest.raises(ModelError, match=message):
        compare(first, BEFORE, **options)


def test_a_simulator_is_judged_only_on_what_it_logs_too():
    def simulated(dialogues):
        return rewritten(dialogues, lambda turn: Turn(turn.system, turn.heard, turn.heard))

    real = rewritten(
        BEFORE, lambda t: replace(t, said=tuple(Act(a.name, a.slot, "x") for a in t.heard))
    )
    faithful = compare_simulated(real, simulated(calls(200, seed=6, gap=5)))
    assert not faithful.significant and {"timing", "words"} <= set(faithful.missing_families)
    assert compare_simulated(real, simulated(calls(200, seed=6, confirms=0.7))).distance > 0.75


def test_the_report_shows_users_text_as_text(tmp_path):
    markup = "<script>alert(1)</script>"
    after = rewritten(calls(40, seed=1), lambda turn: replace(turn, text=markup))
    write_report(compare(BEFORE, after, names=("old", markup)), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<script" not in page and page.count("&lt;script&gt;") > 6 and "<rect" in page


def test_the_command_compares_each_set_with_the_next(tmp_path):
    files = [tmp_path / f"{name}.jsonl" for name in "abc"]
    for file, dialogues in zip(
        files, [BEFORE[:60], calls(60, 1), calls(60, 2, gap=1)], strict=True
    ):
        write_dialogues(dialogues, file)
    same, changed = json.loads(diff(*files, "--json").stdout)["comparisons"]
    assert same["p_value"] > 0.05 > changed["p_value"] and changed["distance"] > 0.95
    assert json.loads(diff(*files[1:], "--json").stdout) == changed
    text = diff(*files[1:], "--output", tmp_path / "r.html").stdout
    assert "The sets differ" in text and "gap before" in text and "Not computed" in text
    assert (tmp_path / "r.html").exists()
    for wrong in ([files[0]], [*files, "--output", files[0]], [*files, "--column", "text"]):
        result = diff(*wrong)
        assert result.exit_code == 2 and result.stderr.count("\n") == 1
    assert len(read_dialogues(files[0])) == 60


def test_reading_needs_no_extra_and_comparing_names_the_one_it_needs():
    program = """
import sys, ddplan.cli, ddplan.domains.dialogue
assert "sklearn" not in sys.modules
sys.modules["sklearn"] = None
ddplan.cli.app(["dialogue", "diff", "a", "b"])"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 2 and ".[dialogue]" in result.stderr


@needs_logs
def test_dstc2s_managers_and_acoustic_conditions_differ_as_a_plain_fit_found():
    managers = split_by_column(read_dialogues(LOGS / "dstc2_traindev.tar.xz"), "manager")
    acoustics = split_by_column(managers["manager=1"], "acoustic")
    for sets, exclude, best, sparse, causes in [
        (managers, [], 0.989, 0.984, ["gap", "barge-in"]),
        (managers, ["timing"], 0.896, 0.850, ["barge-in", "expl-conf"]),
        (acoustics, [], 0.785, 0.772, ["gap.*squared", "barge-in", '"ok"']),
    ]:
        found = compare(*sets.values(), exclude=exclude)
        assert found.distance > best - 0.03 and found.sparse_distance > sparse - 0.03
        assert all(map(re.search, causes, [cause.name for cause in found.features]))
        assert len(found.features) >= len(causes)
        if sets is managers:
            assert found.baseline["success"].p_value == pytest.approx(0.997, abs=5e-4)
