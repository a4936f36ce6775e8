import dataclasses
import gzip
import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ddplan
from ddplan import ModelError
from ddplan.add import total, where
from ddplan.formats import files, read_model, write_model
from tests.formats.enumeration import value_of
from tests.oracle import Dense, random_problem

SUFFIXES = [".spudd", ".pomdp", ".pomdpx"]
every_format = pytest.mark.parametrize("suffix", SUFFIXES)


@pytest.fixture(scope="module")
def through(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")

    def round_trip(model, suffix):
        write_model(model, folder / f"model{suffix}")
        return read_model(folder / f"model{suffix}")

    return round_trip


def writable_problem(seed, pomdp, discount, horizon=None):
    problem = random_problem(seed, pomdp, discount, horizon)
    return dataclasses.replace(problem, terminal=[], available=None)


def steps_added(model):
    return int(any(x.name == "phase" or "waiting" in str(x.values[0]) for x in model.states))


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.permutations(SUFFIXES), st.sampled_from(["reward", "cost"]))
def test_a_random_mdp_keeps_its_value_through_every_format(through, seed, suffixes, objective):
    problem = writable_problem(seed, False, 0.8)
    dense, model = Dense(problem), problem.build(objective=objective)
    expected = model.sign * dense.start @ dense.mdp_values
    chain = list(itertools.accumulate(suffixes, through, initial=model))[1:]
    for copy in [*chain, *(through(model, suffix) for suffix in suffixes[1:])]:
        result = ddplan.solve(copy, precision=1e-7)
        assert not copy.is_pomdp and copy.objective == objective
        assert result.lower - 1e-9 <= expected <= result.upper + 1e-9 and result.gap < 1e-6


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.permutations(SUFFIXES), st.sampled_from(["reward", "cost"]))
def test_a_random_pomdp_keeps_its_value_through_every_format(through, seed, suffixes, objective):
    """To be exact, the value is taken to a horizon, which two of the formats cannot state."""
    problem = writable_problem(seed, True, 0.8)
    model = problem.build(objective=objective)
    expected = model.sign * Dense(dataclasses.replace(problem, horizon=2)).pomdp_interval()[0]
    chain = list(itertools.accumulate(suffixes, through, initial=model))[1:]
    for copy in [*chain, *(through(model, suffix) for suffix in suffixes[1:])]:
        assert copy.is_pomdp and copy.objective == objective
        assert value_of(copy, 2 + steps_added(copy)) == pytest.approx(expected, abs=1e-9)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([0.5, 1.0]))
def test_a_spudd_file_keeps_a_horizon(through, seed, discount):
    problem = writable_problem(seed, True, discount, horizon=2)
    copy = through(problem.build(), ".spudd")
    assert value_of(copy, copy.horizon) == pytest.approx(Dense(problem).pomdp_interval()[0])


@every_format
def test_a_transition_may_read_an_observation(through, suffix):
    builder = ddplan.ModelBuilder(discount=0.9)
    mood = builder.state("mood", ["calm", "cross"], start=[0.6, 0.4])
    shout, echo = builder.observation("shout"), builder.observation("echo")
    builder.actions("ask", "act")
    builder.observe(echo, {"calm": 0.5, "cross": 0.7}, given=mood)
    builder.observe(shout, {("calm", True): 0.2, "cross": 0.9, ...: 0.1}, given=[mood, echo])
    builder.transition(mood, {True: [0.2, 0.8], False: [0.9, 0.1]}, given=shout)
    builder.reward({"calm": 3, "cross": -4}, given=mood, when="act")
    model = builder.build()
    assert value_of(through(model, suffix), 4) == pytest.approx(value_of(model, 4))


@every_format
def test_joint_actions_under_a_constraint_become_a_list(through, suffix):
    builder = ddplan.ModelBuilder(discount=0.9, objective="cost")
    pumps = [builder.state(f"pump{i}", start=True) for i in range(3)]
    services = [builder.action_variable(f"service{i}") for i in range(3)]
    builder.require(total(service.indicator() for service in services) <= 2)
    for pump, service in zip(pumps, services, strict=True):
        builder.transition(pump, where(service.eq(True), 1, 0.7 * pump.indicator()))
        builder.cost(1, when={service: True}, name="service")
        builder.cost(3 - 3 * pump.next.indicator(), name="idle")
    model = builder.build()
    copy = through(model, suffix)
    assert len(copy.actions) == 7 and value_of(copy, 3) == pytest.approx(value_of(model, 3))


ODD = ["a b", "a_b", "a-b", "*", "-", "0", "7", "null", "T", "cost", "uniform", "x'", "x#0", ""]
ODD += [
    "<&\"'>",
    "]]>",
    "100%s",
    "{}",
    "(",
    "// #",
    "a\nb",
    "\0",
    "\ud800",
    "café",
    "日本",
    "SAMEx",
]
ODD += [
    "endaction",
    "observe",
    "discount",
    "x",
    "x_0",
    "x_1",
    "dd_1",
    "1e3",
    "nan",
    "a:b",
    "action",
]


@every_format
@settings(max_examples=40)
@given(st.permutations(ODD))
def test_names_stay_text_and_stay_apart(through, suffix, names):
    names = list(names)
    usable = [name for name in names if name not in ("", "x'", "x#0", "\ud800", "\0")]
    builder = ddplan.ModelBuilder(names[0], discount=0.5)
    first = builder.state(usable[0], [*names[:9], 0, (1, 2)])
    second = builder.state(usable[1], names[9:11], start=names[9], observed=True)
    sensor = builder.observation(usable[2], names[11:14])
    action = builder.action_variable(usable[3], names[14:20])
    builder.observe(sensor, lambda x: sensor.values[first.index(x) % 3], given=first.next)
    builder.transition(second, [0.3, 0.7], when=action.values[0])
    for a, name in enumerate(action.values):
        pay = [[(a * x + y) % 5 for y in range(2)] for x in range(first.size)]
        builder.reward(pay, given=[first, second], when=name, name=names[20 + a // 2])
    model = builder.build()
    copy = through(model, suffix)
    assert len(copy.actions) == 6 and value_of(copy, 2) == pytest.approx(value_of(model, 2))


@every_format
def test_ordinary_names_and_their_order_are_kept_and_the_model_is_left_alone(through, suffix):
    model = ddplan.load("tiger")
    variables = model.manager.variables
    copy = through(model, suffix)
    assert [a.name for a in copy.actions] == [a.name.replace(" ", "_") for a in model.actions]
    assert copy.states[0].values == model.states[0].values
    assert model.manager.variables == variables


@every_format
def test_a_model_with_no_variables_discount_or_reward_is_written(through, suffix):
    builder = ddplan.ModelBuilder()
    builder.actions("wait")
    copy = through(builder.build(), suffix)
    assert (copy.state_count, copy.discount, copy.is_pomdp) == (1, None, False)


@pytest.mark.parametrize("suffix", [".spudd", ".pomdpx"])
def test_a_table_of_forty_parents_stays_a_diagram(through, suffix):
    builder = ddplan.ModelBuilder(discount=0.5)
    votes = [builder.state(f"vote{i}") for i in range(40)]
    builder.actions("wait", "count")
    count = total(vote.indicator() for vote in votes)
    builder.reward(count, when="count")
    builder.transition(votes[0], count / 40, when="wait")
    model = builder.build()
    result, expected = (ddplan.solve(m, horizon=2) for m in (through(model, suffix), model))
    assert result.lower == pytest.approx(expected.lower) and expected.lower == pytest.approx(30)


def limited(builder, x):
    builder.require(builder.manager["action"].eq("go") | x.eq(True))


def tangled(builder, x):
    for i in range(30):
        y = builder.state(f"y{i}")
        builder.transition(y, [0.2, 0.7], given=x.next)
        x = y


def dense(builder, x):
    for i in range(14):
        builder.transition(builder.state(f"y{i}"), [0.2, 0.7], given=f"y{i}")


def seen_at_random(builder, x):
    builder.discount = None
    builder.state("y", observed=True)


@pytest.mark.parametrize(
    ("change", "suffixes", "message"),
    [
        (limited, SUFFIXES, "cannot hold the action 'stay', which only some states allow"),
        (lambda b, x: b.terminal_reward([0, 1], x), SUFFIXES, "cannot hold a terminal reward"),
        (lambda b, x: setattr(b, "horizon", 7), SUFFIXES[1:], "cannot hold a horizon.* 7"),
        (tangled, [".pomdp"], "Cassandra file cannot hold 2,147,483,648 states"),
        (tangled, [".pomdpx"], "cannot hold 'x', 'y0', .* within a step"),
        (dense, [".mdp"], "cannot hold over 10,000,000 entries"),
        (seen_at_random, SUFFIXES[:2], "observed start value of 'y' unless"),
        (seen_at_random, [".mdp"], "cannot hold observations"),
        (lambda b, x: None, [".txt", ".gz", ""], "the suffix must name a format"),
    ],
)
def test_what_a_format_cannot_hold_is_refused_and_nothing_is_lost(
    tmp_path, change, suffixes, message
):
    builder = ddplan.ModelBuilder(discount=0.9)
    builder.actions("go", "stay")
    x = builder.state("x")
    builder.transition(x, 0.4)
    change(builder, x)
    model = builder.build()
    for suffix in suffixes:
        (path := tmp_path / f"old{suffix}").write_text("precious")
        with pytest.raises(ModelError, match=f"old{suffix}: .*{message}"):
            write_model(model, path)
        assert path.read_text() == "precious"
    assert len(list(tmp_path.iterdir())) == len(suffixes)


def test_a_packed_file_holds_the_same_text_and_none_is_too_large_to_read(tmp_path, monkeypatch):
    model = ddplan.load("tiger")
    write_model(model, tmp_path / "plain.pomdpx")
    write_model(model, tmp_path / "packed.POMDPX.gz")
    plain = (tmp_path / "plain.pomdpx").read_bytes()
    assert gzip.decompress((tmp_path / "packed.POMDPX.gz").read_bytes()) == plain
    monkeypatch.setattr(files, "MAX_FILE_BYTES", len(plain) - 1)
    with pytest.raises(ModelError, match="would be larger"):
        write_model(model, tmp_path / "large.pomdpx.gz")
    with pytest.raises(ModelError, match="may hold at most"):
        read_model(tmp_path / "packed.POMDPX.gz")
