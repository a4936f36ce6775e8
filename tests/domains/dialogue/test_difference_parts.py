"""The features against counts made by reading, and the fits against liblinear."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from ddplan.domains.dialogue import Dialogue, Turn, parse_acts
from ddplan.domains.dialogue.difference import FAMILIES, features, folds, path, significance
from ddplan.domains.dialogue.difference.logs import Logs, Scopes
from tests.domains.dialogue.calls import calls

# The paper's Tables 3 and 4, on sets of 1,304: each set's mean and deviation, and each pair's flag.
TURNS = (
    [17.1035, 16.9648, 18.3257, 16.7807, 16.9088, 17.5295, 15.7571, 16.4176, 14.6552],
    [13.1994, 12.4947, 13.3877, 12.8700, 13.1077, 20.0300, 12.6864, 13.0109, 11.4973],
    [0, 1, 1, 0, 0, 1, 0, 1],
)
SUCCESS = (
    [0.5828, 0.6169, 0.5479, 0.7408, 0.7632, 0.7165, 0.7862, 0.7854, 0.7433],
    [0.49, 0.49, 0.50, 0.44, 0.43, 0.45, 0.41, 0.41, 0.43],
    [0, 1, 1, 0, 1, 1, 0, 1],
)


@pytest.mark.parametrize(("means", "deviations", "flags"), [TURNS, SUCCESS])
def test_the_papers_table_3_gives_the_baseline_flags_of_its_table_4(means, deviations, flags):
    sets = [significance.Summary(*figures, 1304) for figures in zip(means, deviations, strict=True)]
    assert [test.significant for test in map(significance.t_test, sets, sets[1:])] == flags


def test_the_t_test_leaves_out_what_is_not_logged():
    a, b = np.array([1, 2, np.nan, 4.0]), np.array([2, 5, 7, 9, 9.0])
    found = significance.t_test(significance.summarise(a), significance.summarise(b))
    assert found.p_value == pytest.approx(stats.ttest_ind([1, 2, 4], b, equal_var=False).pvalue)


def test_every_template_counts_what_it_says_in_every_scope():
    def turn(system, text, heard, barge_in, *times):
        acts = parse_acts(system), None, parse_acts(heard)
        return Turn(*acts, None, text, None, None, barge_in, *times)

    turns = (
        turn("ask(to)", "No, no way", "", True, 0, 1, 2, 3),
        turn("ask(to)", "", "", False, 5, 6, 9, 10),
        turn("check(to=x)", "yes", "affirm", False, 11, 12, 12, 13),
        turn("ask(from)", "no", "negate", True, 16, 17, 17, 20),
    )
    call = Dialogue("1", turns, success=True, outcome="no route")
    logs = Logs([call], [call], window=3)
    templates = [template for family in FAMILIES.values() for template in family.templates(logs)]
    columns = [c for t in templates for c in features._columns(t, Scopes(logs, by_state=True))]
    found = {column.name: column.values[0] for column in columns if len(column.values)}
    scopes = ["", " in the first 3 turns", ' in state "ask" in the first 3 turns']
    expected = {
        "number of turns": (4, 3, 2),
        "duration (s)": (20, 16, 11),
        "number of re-prompts": (1, 1, 1),
        "re-prompts per turn": (1 / 4, 1 / 3, 1 / 2),
        "number of failed prompts": (2, 2, 2),
        "number of parse errors": (1, 1, 1),
        "barge-ins per turn": (2 / 4, 1 / 3, 1 / 2),
        "number of user words": (5, 4, 3),
        "number of different user words": (3, 3, 2),
        "number of repeated user words": (2, 1, 1),
        "words in a user utterance": (5 / 4, 4 / 3, 3 / 2),
        "pause before the user answers (s)": (1, 4 / 3, 2),
        "gap before the system responds (s)": (2, 2, 1.5),
        'visits to state "ask"': (3, 2, None),
        'user says "no"': (None, 2, None),
        "success": (1, None, None),
        'outcome "no route"': (1, None, None),
    }
    for name, values in expected.items():
        assert [found.get(name + scope) for scope in scopes] == pytest.approx(values), name


def test_only_features_with_more_than_two_values_are_squared():
    logs = Logs(calls(20, 0), calls(20, 1), window=4)
    templates = [(n, t) for n in ("turns", "outcome") for t in FAMILIES[n].templates(logs)]
    found = features.instantiate(logs, templates, by_state=False)
    assert [f.name for f in found] == ["number of turns", "success", "number of turns, squared"]
    lengths = np.array([len(dialogue.turns) for dialogue in logs.dialogues])
    assert (features.matrix(found, 40).toarray()[:, 2] == lengths**2).all()


@pytest.mark.filterwarnings("ignore::FutureWarning")  # The oracle's options change in version 1.10.
@settings(max_examples=12)
@given(st.integers(0, 10**6), st.floats(0, 4))
def test_each_fit_of_the_path_is_as_good_as_liblinears(seed, strength):
    random = np.random.default_rng(seed)
    counts = random.poisson(0.6, (150, 20)).astype(float)
    table = np.column_stack([counts, counts**2, counts[:, 0] + 100, np.ones(150)])
    labels = strength * (counts[:, 0] - counts[:, 1]) + random.logistic(size=150) > 0
    z = StandardScaler().fit_transform(table)

    def objective(weights, intercept, penalty):
        scores = np.where(labels, -1, 1) * (z @ weights + intercept)
        return np.logaddexp(0, scores).sum() + penalty * np.abs(weights).sum()

    with path.fitting():
        ours = path.Path(sparse.csr_array(table), labels)
        for penalty in (30, 10, 3, 1):
            ours.fit(penalty)
            settings = {"solver": "liblinear", "intercept_scaling": 100, "random_state": 0}
            peer = LogisticRegression(C=1 / penalty, l1_ratio=1, tol=1e-6, **settings).fit(
                z, labels
            )
            best = objective(peer.coef_[0], peer.intercept_[0], penalty)
            assert objective(ours.weights, ours.intercept, penalty) == pytest.approx(best, rel=2e-3)
        weights, intercept = ours.in_own_units()
        assert table @ weights + intercept == pytest.approx(z @ ours.weights + ours.intercept)


@given(st.integers(0, 10**6), st.floats(0.2, 0.8))
def test_each_fold_is_balanced_and_no_caller_is_in_two(seed, share):
    random = np.random.default_rng(seed)
    labels = random.random(400) < share
    units = np.unique(random.geometric(0.02, 400), return_inverse=True)[1]
    sample = folds.balanced_sample(labels, units, random)
    assert all(sample.labels[sample.folds == fold].mean() == 0.5 for fold in range(10))
    assert len(set(zip(sample.units, sample.folds, strict=True))) == len(set(sample.units))
    assert len(sample.rows) >= 1.6 * min(labels.sum(), (~labels).sum())


@pytest.mark.parametrize("calls_each", [1, 4])
def test_the_p_value_holds_its_level_even_when_callers_have_habits(calls_each):
    random, p_values = np.random.default_rng(0), []
    units = np.arange(160) // calls_each
    for _ in range(300):
        counts = random.poisson(random.exponential(0.5, (160, 15))[units])
        sample = folds.Sample(np.arange(160), np.arange(160) >= 80, units % 10, units)
        table = sparse.csr_array(np.hstack([counts, counts**2]).astype(float))
        p_values.append(significance.flip_test(table, sample, random).p_value)
    assert 0.02 <= np.mean(np.array(p_values) < 0.05) <= 0.08
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
