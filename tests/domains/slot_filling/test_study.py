"""The evaluators, the study, and a strategy at work."""

import dataclasses
import json
import math
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import ddplan
from ddplan.cli import app
from ddplan.domains.dialogue import Act, write_dialogues
from ddplan.domains.dialogue import slot_filling as sf
from ddplan.domains.dialogue.slot_filling import evaluators
from ddplan.domains.dialogue.slot_filling.evaluators import Return

SLOTS = "orig_city", "dest_city"
SMALL = "--dialogues", "200", "--samples", "3", "--trials", "10", "--jobs", "1"


def run(*arguments, **options):
    return CliRunner().invoke(app, list(map(str, arguments)), **options)


@pytest.fixture(scope="module")
def corpus():
    return sf.label(sf.synthetic_corpus(120), sf.Settings(SLOTS))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_dialogues(sf.synthetic_corpus(120), folder / "<calls>.jsonl")
    (folder / "task.toml").write_text(f"slots = {list(SLOTS)}")
    inputs = folder / "<calls>.jsonl", "--settings", folder / "task.toml"
    ran = run("dialogue", "study", *inputs, *SMALL, "--output", folder)
    assert ran.exit_code == 0 and "POMDP pietquin" in ran.stdout
    return folder


def by_hand(call):
    """Asks for each slot until it has heard it, and confirms nothing."""
    missing = [slot for slot, progress in call.progress.items() if progress == "unknown"]
    return "greeting" if not call.turns else f"request_info({missing[0]})" if missing else "hangup"


def test_the_metrics_of_one_turn():
    values = {"greeting": 1.0, "hangup": 3.0, "request_info(a)": 2.0, "null": 2.0}
    softmax = math.e**2 / (math.e + math.e**3 + 2 * math.e**2)
    found = evaluators.similarity("request_info(a)", "greeting", values, ("a", "b"))
    assert found == pytest.approx((1 / 2, softmax, 1 / 2))
    assert evaluators.similarity("null", "null", values, ("a", "b"))[2] == 1
    assert evaluators.similarity("null", "hangup", values, ("a", "b"))[2] == 0


def test_the_variance_between_models_leaves_out_the_noise():
    random = np.random.default_rng(0)
    means = 50 + random.normal(0, 3, 20_000) + random.normal(0, 4, 20_000)
    found = evaluators.robustness(Return(60, 0, 0), [Return(m, 1.96 * 4, 0) for m in means])
    assert (found.bias, found.variance, found.noise) == pytest.approx((10, 9, 16), abs=0.6)


def test_each_evaluator_takes_a_strategy_by_hand_and_a_sixth_user_model(corpus):
    terse = dataclasses.replace(corpus, calls=[call[:1] for call in corpus.calls])
    hasty = sf.corpus_correlation(lambda call: "hangup" if call.turns else "greeting", terse)
    assert hasty["rsa"] == (1, None, None)
    assert 0 < sf.corpus_correlation(by_hand, corpus)["rr"].similarity < 1
    sixth = sf.UserModel("sixth", ("act", "progress", "provided"))
    [estimated] = sf.cross_model(by_hand, corpus, [sixth], dialogues=300).values()
    [sampled] = sf.bias_variance(by_hand, corpus, [sixth], samples=3, dialogues=300).values()
    assert 25 < estimated.mean < 50 and sampled.bias == estimated.mean - sampled.mean


def test_an_mdp_strategy_runs_the_same_compiled_and_by_hand(corpus):
    policy = sf.plan(sf.fit(sf.Events(corpus), sf.USER_MODELS["pietquin"]), "mdp").policy

    def copying(call):
        return dataclasses.replace(call, strategy=policy).action()

    users = [sf.USER_MODELS["bigram"]]
    ours, theirs = (sf.cross_model(s, corpus, users, 200)["bigram"] for s in (policy, copying))
    assert ours.mean == pytest.approx(theirs.mean)


def test_the_study_writes_its_figures_and_agrees_with_the_evaluators_alone(folder, corpus):
    found = json.loads((folder / "study.json").read_text())
    assert len(found["strategies"]) == 10
    assert all(0.3 < fit["lifelikeness"]["distance"] < 1 for fit in found["user_models"].values())
    own = found["strategies"][-1]
    policy = sf.DialogueManager.load(folder / "hmm.model.json", folder / "hmm.pomdp.policy").policy
    alone = {
        "cross_model": sf.cross_model(policy, corpus, dialogues=200),
        "corpus": sf.corpus_correlation(policy, corpus),
        "bias_variance": sf.bias_variance(policy, corpus, samples=3, dialogues=200),
    }
    for evaluator, figures in alone.items():
        for name, each in figures.items():
            assert own[evaluator][name] == pytest.approx(each._asdict())
    assert len((folder / "cross_model.csv").read_text().splitlines()) == 51
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert page.count("<svg") == 10 and "&lt;calls&gt;" in page and "<calls>" not in page


@pytest.mark.filterwarnings("ignore")
def test_a_seed_gives_the_same_results_here_in_processes_and_on_a_cluster(corpus):
    distributed = pytest.importorskip("distributed")
    options = {"users": [sf.USER_MODELS["levin"]], "dialogues": 50, "samples": 5, "trials": 5}
    here = sf.study(corpus, jobs=1, **options).summary()
    assert sf.study(corpus, jobs=2, **options).summary() == here
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with distributed.LocalCluster(n_workers=1, **local) as cluster:
        assert sf.study(corpus, scheduler=cluster.scheduler_address, **options).summary() == here


@pytest.mark.parametrize("planner", ["mdp", "pomdp"])
def test_a_manager_fills_the_slots_and_can_be_put_away_between_turns(folder, planner):
    files = folder / "hmm.model.json", folder / f"hmm.{planner}.policy"
    manager, goal = sf.DialogueManager.load(*files), {"orig_city": "Oslo", "dest_city": "Rome"}
    assert manager.prompt == [Act("greeting")]
    manager.hear("inform(orig_city=Bergen)")
    while not manager.is_over:
        saved, manager = manager.save(), sf.DialogueManager(manager.policy, manager.settings)
        manager.restore(saved)
        answer = []
        for name, slot, value in manager.prompt:
            if name == "request_info" or value != goal[slot]:
                answer.append(("inform", slot, goal[slot]))
            elif name == "explicit_confirm":
                answer.append(("affirm",))
        manager.hear(answer)
    assert manager.values == goal
    with pytest.raises(ddplan.ModelError, match="not a dialogue that was saved"):
        manager.restore('{"turns": [["hangup", ["null", "null"]]], "values": {}}')
    assert manager.values == goal


def test_a_manager_goes_on_after_an_impossible_observation():
    corpus = sf.label(sf.synthetic_corpus(60), sf.Settings(SLOTS, error_rate=0))
    policy = sf.plan(sf.fit(sf.Events(corpus), sf.USER_MODELS["levin"]), "pomdp", 5).policy
    manager = sf.DialogueManager(policy)
    assert manager.hear("deny(orig_city=Oslo)") and manager.call.surprises == 1
    assert sum(manager.beliefs()["dest_city"].values()) == pytest.approx(1)
    assert sf.cross_model(policy, corpus, dialogues=100)["bigram"].surprises > 0


def test_play_shows_each_slots_belief(folder):
    model, policy = (
        f"slot-filling:fitted={folder / 'levin.model.json'}",
        folder / "levin.pomdp.policy",
    )
    ran = run("play", model, policy, input="inform(orig_city=Oslo)\n((\n")
    assert ran.exit_code == 0 and "system: greeting" in ran.stdout
    assert any(
        "orig_city" in line and "known 0.9" in line and "Oslo" in line
        for line in ran.stdout.splitlines()
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('slots = ["a", "b", "c", "d", "e", "f"]', "6 slots (a, b, c, d, e, f), and the most is 5"),
        ('slot = ["a"]', "no setting 'slot'; did you mean 'slots'?"),
        ('slots = "a"', "in `slots`, expected a list"),
        ('slots = ["town"]', "never requests or confirms a slot"),
        ("[rewards]\nturn = nan", "`rewards.turn` must be finite"),
        ('extra_actions = ["request(moon)"]', "there is no slot 'moon'"),
        ('confusion_groups = [["orig_city", "moon"]]', "there is no slot 'moon'"),
        ("discount = ", "task.toml: Invalid value"),
    ],
)
def test_bad_settings_get_one_message(tmp_path, settings, message):
    (tmp_path / "task.toml").write_text(settings)
    ran = run("dialogue", "study", "--settings", tmp_path / "task.toml")
    assert ran.exit_code == 2 and message in ran.stderr and ran.stderr.count("\n") == 1


def test_a_corpus_without_true_responses_needs_an_error_rate(tmp_path):
    calls = [
        dataclasses.replace(
            call, turns=tuple(dataclasses.replace(t, said=None) for t in call.turns)
        )
        for call in sf.synthetic_corpus(20)
    ]
    write_dialogues(calls, path := tmp_path / "calls.jsonl")
    with pytest.raises(ddplan.ModelError, match=r"line 1.*no true user acts.*--error-rate"):
        sf.load_corpus(path)
    [table, *_] = sf.Events(sf.load_corpus(path, error_rate=0.14)).recognition()
    assert sorted(table[1, 1]) == pytest.approx([0.02] * 7 + [0.86])


def test_settings_rename_acts_add_actions_and_change_rewards(tmp_path):
    (tmp_path / "task.toml").write_text(
        'extra_actions = ["explicit_confirm(size)"]\n[rewards]\nknown = 7\n'
        '[system_acts]\nrequest_info = ["ASK"]\n[user_acts]\ninform = ["TELL"]'
    )
    (tmp_path / "calls.csv").write_text(
        "dialogue,system,said,heard\n1,greeting,,\n1,ASK(size),TELL(size=big),TELL(size=bag)\n"
    )
    corpus = sf.load_corpus(tmp_path / "calls.csv", tmp_path / "task.toml")
    counts = {"greeting": 1, "explicit_confirm(size)": 0, "request_info(size)": 1, "hangup": 1}
    assert corpus.action_counts == counts and corpus.rewards(corpus.calls[0]) == [-1, -1, 7]


@pytest.mark.parametrize("planner", ["mdp", "pomdp"])
def test_a_saved_model_is_still_the_one_that_its_policies_were_made_for(planner):
    saved = Path(__file__).parents[2] / "policy" / "saved"
    manager = sf.DialogueManager.load(saved / "slot.v1.json", saved / f"slot-{planner}.v2.policy")
    [(act, slot, value)] = manager.hear("inform(orig_city=Oslo)")
    assert act.endswith("confirm") and (slot, value) == ("orig_city", "Oslo")
