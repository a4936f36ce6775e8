import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ddplan import ModelError
from ddplan.formats import parse_cassandra, read_model
from tests.formats.damage import assert_survives_damage
from tests.formats.enumeration import dense_of, value_of

KETTLE = """\
actions: wait heat  # a comment: with a colon
states: cold warm hot
observations: quiet hiss
values: rewards
discount : 0.9
start include: cold warm
T: wait identity
T: wait : hot reset
T: heat
0.2 0.8 0
0   0.3 0.7
0   0   1
O: * : * : quiet 1
O: * : hot
0.25 0.75
O:heat:1 uniform
R: heat : * : * : * -1
R: * : * : hot : hiss 5
"""


def test_each_construct_has_its_meaning():
    model = parse_cassandra(KETTLE)
    dense = dense_of(model)
    assert [(x.name, x.values) for x in model.states] == [("state", ("cold", "warm", "hot"))]
    assert [action.name for action in model.actions] == ["wait", "heat"]
    assert model.discount == 0.9 and dense.start.tolist() == [0.5, 0.5, 0]
    assert dense.transition[0].tolist() == [[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0]]
    assert dense.joint[1, 1] == pytest.approx(np.array([[0, 0], [0.15, 0.15], [0.175, 0.525]]))
    assert dense.reward[1] == pytest.approx([-1, -1 + 6 * 0.525, -1 + 6 * 0.75])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", [1, 1, 1]),
        ("start: uniform", [1, 1, 1]),
        ("start: warm", [0, 1, 0]),
        ("start: 2", [0, 0, 1]),
        ("start:\n.25 0 75e-2", [1, 0, 3]),
        ("start include: 0 hot", [1, 0, 1]),
        ("start exclude: cold", [0, 1, 1]),
    ],
)
def test_every_form_of_start(line, expected):
    for text in (
        line + "\n" + KETTLE.replace("start inc", "#"),
        KETTLE.replace("start inc", line + "#"),
    ):
        start = dense_of(parse_cassandra(text)).start
        assert start * sum(expected) == pytest.approx(expected)


@settings(max_examples=80)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([1, 3, 6, 20]))
def test_later_lines_override_earlier_ones_like_numpy_assignments(seed, pomdp, size):
    rng = np.random.default_rng(seed)
    expected = np.zeros([2, size, size, 3][: 3 + pomdp])
    lines = [f"states: {size} actions: 2 values: cost T: * uniform"]
    lines += ["observations: 3 O: * uniform"] * pomdp
    for _ in range(rng.integers(30)):
        given = expected.shape[: rng.integers(1, expected.ndim + 1)]
        fields = ["*" if rng.random() < 0.3 else rng.integers(count) for count in given]
        numbers = rng.integers(-3, 4, expected.shape[len(given) :])
        expected[tuple(slice(None) if field == "*" else field for field in fields)] = numbers
        lines.append(f"R: {' : '.join(map(str, fields))}\n{' '.join(map(str, numbers.flat))}")
    model = parse_cassandra("\n".join(lines))
    axes = ["state", "state'", "observation"][: 2 + pomdp]
    assert model.is_pomdp == pomdp and model.objective == "cost"
    assert np.array_equal([-a.rewards[0].values.to_numpy(axes) for a in model.actions], expected)


def test_rewards_by_state_and_by_next_state_are_not_crossed_in_full():
    size, rng = 600, np.random.default_rng(0)
    successors, expected = rng.permutation(size), np.zeros((size, size))
    lines = [
        f"states: {size} actions: 1",
        *(f"T: 0 : {s} : {t} 1" for s, t in enumerate(successors)),
    ]
    for value, (s, t) in enumerate(rng.integers(size, size=(1500, 2))):
        fields = [(s, "*"), ("*", t), (s, successors[s])][value % 3]
        expected[tuple(slice(None) if field == "*" else field for field in fields)] = value
        lines.append("R: 0 : {} : {} {}".format(*fields, value))
    reward = parse_cassandra("\n".join(lines)).actions[0].rewards[0].values
    steps = {"state": np.arange(size), "state'": successors}
    assert np.array_equal(reward.evaluate_many(steps), expected[np.arange(size), successors])
    assert reward.node_count < 20 * size


def test_an_mdp_may_pad_its_rewards_and_name_states_like_keywords():
    text = "discount: 0.5 states: T start actions: R T: R : * : start 1 R: R : T : * : * 4"
    assert value_of(parse_cassandra(text), None) == 2


def test_wildcards_over_a_trillion_cells_are_not_expanded():
    text = """discount: 0.5 states: 100000 actions: 50 observations: 1000 T: * uniform
        T: 7 identity O: * : * : 3 1 R: * : * : * : * -1 R: 7 : * : 99999 : 3 2"""
    reward = parse_cassandra(text).actions[7].rewards[0].values
    assert reward.evaluate_many({"state'": [99_999, 5], "observation": [3, 3]}).tolist() == [2, -1]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("marked.POMDP", b"\xef\xbb\xbf" + KETTLE.encode()),
        ("windows.txt", KETTLE.replace("\n", "\r\n").encode()),
        ("mac.mdp", KETTLE.replace("\n", "\r").encode()),
        ("latin.dat", b"\n# caf\xe9\n" + KETTLE.encode()),
        ("pasted", KETTLE.replace(" ", "\xa0").encode()),
        ("packed.Pomdp.GZ", gzip.compress(KETTLE.encode())),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_value(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert value_of(read_model(tmp_path / name), 3) == value_of(parse_cassandra(KETTLE), 3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.3 0.7", "0.3 0.6", "line 11: in action 'heat'.* 0.9, not 1 where state = warm"),
        ("0.25 0.75", "1.25\n-0.25", "line 16: .*-0.25 where observation = hiss, state' = hot"),
        ("0.3 0.7", "nan 0.7", "line 11: .*'heat'.* nan where state = warm, state' = warm"),
        ("0.3 0.7", "0,3 0,7", "line 11: expected a number, found '0,3'; write decimals with a"),
        ("0.3 0.7", "0.3 0.7 0", "line 9: 'T: heat' needs 9 numbers, not 10"),
        ("T: wait identity", "", "line 18: in action 'wait'.* = cold; .* no 'T:' line for that"),
        ("wait : hot", "wait : hott", "line 8: there is no state 'hott'; did you mean 'hot'"),
        ("heat:1", "heat:3", "line 16: there is no state '3'; they are numbered from 0 to 2"),
        ("T: heat", "T: haet", "line 9: there is no action 'haet'; did you mean 'heat'"),
        ("T: heat", "t: heat", "line 9: unexpected 't:'; did you mean 'T'"),
        ("wait : hot", "wait : : hot", "line 8: a name is missing between two colons"),
        ("quiet 1", "quiet : 1", "line 13: .* has too many colons"),
        ("warm hot", "warm cold", "line 2: .* has the value 'cold' twice"),
        ("cold warm hot", "1 2 3", "line 2: '1' cannot be the name of one of the states"),
        ("cold warm hot", "9" * 5000, "line 2: there must be from 1 to 1,048,576 states"),
        ("wait heat", "20001", "line 1: there must be from 1 to 20,000 actions"),
        ("values: rewards", "discount: 1", "line 5: 'discount:' is given twice"),
        ("values: rewards", "values: loss", "line 4: the values are 'reward' or 'cost'"),
        ("discount :", "discuont :", "line 5: .*did you mean 'discount'"),
        ("0.9", "90", "line 5: the discount must be from 0 to 1"),
        ("start include: cold warm", "start: .5 .4 0", "line 6: the start .* sums to 0.9"),
        ("include: cold warm", "exclude: 0 1 2", "line 6: the start .* sums to 0"),
        ("observations: quiet hiss", "", "line 13: an 'O:' line needs 'observations:'"),
        ("hiss 5", "hiss 1e200", r"line 18: reward has the size 1e\+200 .* in action 'wait'"),
        (" hiss 5", "", "line 18: 'R: \\*: \\*: hot:' is cut short"),
        (KETTLE[KETTLE.index("0   0   1") :], "", "line 9: .*not 6; is the file cut short"),
        ("actions", "A kettle\nactions", "line 1: expected a statement"),
        ("states: cold warm hot", "", "line 18: the file ends with no 'states:'"),
        (KETTLE, "# nothing\n", "the file is empty"),
    ],
    ids=lambda part: part[:30],
)
def test_an_error_gives_the_line_and_the_cause(old, new, message):
    assert old in KETTLE
    with pytest.raises(ModelError, match=f"^kettle[,:] {message}"):
        parse_cassandra(KETTLE.replace(old, new), "kettle")


def test_an_error_far_into_a_file_has_the_right_line():
    lines = [f"T: 0 : {state} : {state} 1" for state in range(40_000)]
    lines[31_000] += "1"
    with pytest.raises(ModelError, match=r"line 31002: .* sums to 11, not 1 where state = 31000"):
        parse_cassandra("\n".join(["states: 40000 actions: 1", *lines]))


def test_a_damaged_file_gives_a_model_or_a_clear_error():
    assert_survives_damage(parse_cassandra, KETTLE, r"[^\s:]+", ["exclude", "cost", "#"])
