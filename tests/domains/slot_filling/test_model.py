"""The rules, the estimates and the models, against the paper and against enumeration."""

import dataclasses
import itertools

import numpy as np
import pytest

import ddplan
from ddplan.domains.dialogue import Dialogue, Turn, parse_acts
from ddplan.domains.dialogue import slot_filling as sf
from ddplan.domains.dialogue.slot_filling import models, rules
from ddplan.domains.dialogue.slot_filling.evaluators import Simulator
from ddplan.domains.dialogue.slot_filling.labelling import Exchange, Labeller
from ddplan.domains.dialogue.slot_filling.settings import TRAVEL_SLOTS
from tests import shared
from tests.oracle import assert_encloses

AGAIN = "implicit_confirm(dest_city) request_info(depart_date)"
TABLE_ONE = [  # The system, the user, the true progress afterwards, and the reward.
    ("greeting", "provide_info(orig_city)", "kuuu", -1),
    ("implicit_confirm(orig_city) request_info(dest_city)", "provide_info(dest_city)", "ckuu", -1),
    (AGAIN, "reject_info(dest_city)", "cuuu", -1),
    (AGAIN, "reject_info(dest_city)", "cuuu", -11),
    (AGAIN, "reject_info(dest_city)", "cuuu", -11),
    ("request_info(dest_city)", "", "cuuu", -1),
]


def test_the_papers_example_has_its_states_and_rewards():
    turns = [Turn(parse_acts(a), parse_acts(said), parse_acts(said)) for a, said, *_ in TABLE_ONE]
    corpus = sf.label([Dialogue("1", tuple(turns))], sf.Settings(TRAVEL_SLOTS))
    [call] = corpus.calls
    states = ["".join(p[0] for p in now.progress) for now in corpus.situations(call)[1:]]
    assert states == [row[2] for row in TABLE_ONE]
    assert corpus.rewards(call) == [*(row[3] for row in TABLE_ONE), 50]
    assert corpus.discounted_return(call) == pytest.approx(14.7376, abs=1e-4)


@pytest.mark.parametrize(
    ("prompt", "answer", "expected"),
    [
        ("welcomemsg", "inform(food=thai) deny(area=east)", ("provide_info", "reject_info")),
        ("request(area)", "inform(this=dontcare) request(food)", ("question", "provide_info")),
        ("select(food=a) select(area=b)", "inform(this=dontcare)", ("null", "null")),
        ("expl-conf(food=thai)", "affirm", ("yes_answer", "null")),
        ("expl-conf(food=thai)", "affirm inform(food=greek)", ("no_answer", "null")),
        ("expl-conf(food=thai)", "negate inform(area=east)", ("no_answer", "provide_info")),
        ("impl-conf(food=thai) request(area)", "inform(food=thai)", ("reprovide_info", "null")),
        ("impl-conf(food=thai) request(area)", "inform(food=greek)", ("correct_info", "null")),
        ("impl-conf(food=thai) request(area)", "negate", ("reject_info", "null")),
        ("impl-conf(food=thai) request(area)", "negate inform(area=x)", ("null", "provide_info")),
    ],
)
def test_acts_become_responses(prompt, answer, expected):
    labeller = Labeller(sf.Settings(("food", "area")))
    asked = labeller.prompt(parse_acts(prompt))
    assert labeller.responses(asked, labeller.answer(asked, parse_acts(answer))) == expected


@shared.needs_models
def test_dstc2_is_the_thin_corpus_that_it_is_known_to_be():
    corpus = sf.load_corpus(shared.MODELS.parent / "dialogue" / "dstc2_traindev.tar.xz")
    lengths = np.array([len(call) for call in corpus.calls])
    assert corpus.settings.slots == ("area", "food", "pricerange") and len(lengths) == 2118
    assert round(lengths.mean(), 1) == 2.3 and 0.3 < (lengths == 1).mean() < 0.37


def small(count, user):
    corpus = sf.load_corpus(settings=sf.Settings(TRAVEL_SLOTS[:count], discount=0.9))
    return corpus, sf.fit(sf.Events(corpus), sf.USER_MODELS[user])


def row_of(fitted, slot, action, now):
    previous = fitted.actions.index(now.previous or "hangup")
    codes = slot, fitted.actions.index(action), previous, rules.PROGRESS.index(now.progress[slot])
    codes += (int(now.provided[slot]),)
    return fitted.responses[
        tuple(c * (n > 1) for c, n in zip(codes, fitted.responses.shape, strict=False))
    ]


class Enumerated:
    """The dialogue by its situations, with every true and every recognised response listed."""

    def __init__(self, fitted):
        self.fitted, self.slots = fitted, fitted.settings.slots
        self.responses = list(itertools.product(rules.RESPONSES, repeat=len(self.slots)))
        codes = np.indices([8] * len(self.slots)).reshape(len(self.slots), -1)
        tables = (
            table[tuple(codes)][:, own]
            for table, own in zip(fitted.recognition, codes, strict=True)
        )
        self.hearing = np.prod(list(tables), axis=0)  # By true and recognised responses.
        self.situations, self._moves = [rules.Situation.first(self.slots)], {}
        for now in self.situations:
            for action in fitted.actions[:-1]:
                after = [now.after(action, said, self.slots) for said in self.responses]
                self.situations += dict.fromkeys(s for s in after if s not in self.situations)
                rows = [row_of(fitted, k, action, now)[own] for k, own in enumerate(codes)]
                self._moves[now, action] = (
                    np.prod(rows, axis=0),
                    list(map(self.situations.index, after)),
                )

    def rewards(self, action):
        return np.array([s.reward(action, self.slots, sf.Rewards()) for s in self.situations])

    def mdp_value(self):
        steps = {
            action: self._step(action, heard_is_true=True).sum(1)
            for action in self.fitted.actions[:-1]
        }
        values = np.zeros(len(self.situations))
        rewards = {action: self.rewards(action) for action in self.fitted.actions}
        for _ in range(300):
            values = np.max(
                [rewards["hangup"], *(rewards[a] + 0.9 * s @ values for a, s in steps.items())], 0
            )
        return values[0]

    def pomdp_value(self, horizon):
        steps = [(self.rewards(a), self._step(a, False)) for a in self.fitted.actions[:-1]]
        hangup = self.rewards("hangup")

        def values(beliefs, left):
            best = beliefs @ hangup
            for reward, step in steps:
                future = 0
                if left > 1:
                    after = np.tensordot(beliefs, step, 1).reshape(-1, len(hangup))
                    future = values(after, left - 1).reshape(len(beliefs), -1).sum(1)
                best = np.maximum(best, beliefs @ reward + 0.9 * future)
            return best

        return values(np.eye(len(hangup))[:1], horizon)[0]

    def _step(self, action, heard_is_true):
        step = np.zeros((len(self.situations), len(self.responses), len(self.situations)))
        for s, now in enumerate(self.situations):
            chances, after = self._moves[now, action]
            if heard_is_true:
                step[s, range(len(after)), after] = chances @ self.hearing
            else:
                np.add.at(step[s].T, after, chances[:, None] * self.hearing)
        return step


@pytest.mark.parametrize(
    ("count", "user"), [*((1, user) for user in sf.USER_MODELS), (2, "hmm"), (2, "trigram")]
)
def test_values_match_enumeration_in_both_representations(count, user):
    fitted = small(count, user)[1]
    dense, horizon = Enumerated(fitted), 5 - count
    expected = dense.mdp_value(), dense.pomdp_value(horizon)
    for representation in ("diagram", "array"):
        options = {"precision": 1e-6, "representation": representation}
        results = (
            ddplan.solve(models.mdp(fitted), **options),
            ddplan.solve(models.pomdp(fitted), horizon=horizon, **options),
        )
        for result, value in zip(results, expected, strict=True):
            assert result.stop_reason == "converged"
            assert_encloses(result, value)


@pytest.mark.parametrize("user", ["bigram", "trigram", "pietquin", "hmm"])
def test_estimation_recovers_the_parameters_of_a_large_sampled_corpus(user):
    corpus, known = small(2, user)
    slots, random, calls = corpus.settings.slots, np.random.default_rng(0), []

    def drawn(row):
        return int(row.cumsum().searchsorted(random.random() * 0.999999))

    for _ in range(3000):
        now, call = rules.Situation.first(slots), []
        for turn in range(8):
            action = known.actions[random.integers(1, len(known.actions) - 1) if turn else 0]
            said = [drawn(row_of(known, slot, action, now)) for slot in range(2)]
            heard = [drawn(table[tuple(said)]) for table in known.recognition]
            call.append(
                Exchange(action, *(tuple(rules.RESPONSES[r] for r in x) for x in (said, heard)))
            )
            now = now.after(action, call[-1].said, slots)
        calls.append(call)
    large = dataclasses.replace(corpus, calls=calls)
    events = sf.Events(large)
    found = sf.fit(events, sf.USER_MODELS[user])
    contexts = [
        pair for call in calls[:200] for pair in zip(call, large.situations(call), strict=False)
    ]
    errors = [
        abs(row_of(found, 0, t.action, now) - row_of(known, 0, t.action, now)).max()
        for t, now in contexts
    ]
    assert np.mean(errors) < 0.04 and events.left_out(sf.USER_MODELS[user]) == 0
    for ours, theirs in zip(found.recognition, known.recognition, strict=True):
        assert abs(ours - theirs)[:2, :2].max() < 0.04
    fits = {name: events.held_out_log_likelihood(each) for name, each in sf.USER_MODELS.items()}
    assert fits[user] > fits["levin"]


def test_a_rare_context_backs_off_and_only_a_draw_allows_what_is_forbidden():
    events = sf.Events(sf.load_corpus())
    bigram, trigram, levin = (
        events.user_table(sf.USER_MODELS[n]) for n in ("bigram", "trigram", "levin")
    )
    np.testing.assert_array_equal(trigram[:, 0, 0], bigram[:, 0, 0])  # No greeting follows one.
    assert (trigram != bigram).any() and (levin == 0).any()
    assert (events.user_table(sf.USER_MODELS["levin"], np.random.default_rng(0)) > 0).all()


@pytest.mark.parametrize("user", sf.USER_MODELS)
def test_a_pomdp_strategy_earns_its_lower_bound_on_its_own_simulator(user):
    corpus, fitted = small(2, user)
    result = sf.plan(fitted, "pomdp", trials=25)
    found = Simulator(sf.Events(corpus), sf.USER_MODELS[user], seed=0).run(result.policy, 4000)
    assert result.lower - 4 * found.stderr < found.mean < result.upper + 4 * found.stderr


def test_the_built_in_domain_is_at_full_size_and_reduces_to_the_slots_progress():
    facts = ddplan.summarise(ddplan.load("slot-filling:user=levin"))
    assert (facts["observations"], facts["largest_block"]) == (4096, 81)
    assert "response.orig_city" in facts["transient_variables"]
