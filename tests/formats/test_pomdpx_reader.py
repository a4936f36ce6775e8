import gzip
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ddplan import ModelError
from ddplan.formats import parse_pomdpx, read_model
from tests.formats.damage import assert_survives_damage
from tests.formats.enumeration import dense_of, value_of

WELL = """\
<?xml version="1.0" encoding="UTF-8"?>
<pomdpx version="1.0"><Description>A <b>well</b></Description>
<Discount>0.9</Discount>
<Variable>
<StateVar vnamePrev="rope_0" vnameCurr="rope_1" fullyObs="true"><NumValues>3</NumValues></StateVar>
<StateVar vnamePrev="well_now" vnameCurr="well_next"><ValueEnum>wet dry</ValueEnum></StateVar>
<ObsVar vname="sound"><ValueEnum>splash thud</ValueEnum></ObsVar>
<ActionVar vname="winch"><ValueEnum>hold lower</ValueEnum></ActionVar>
<ActionVar vname="stone"><NumValues>2</NumValues></ActionVar>
<RewardVar vname="water drawn"/><RewardVar vname="effort"/>
</Variable>
<InitialStateBelief><CondProb><Var>rope_0 well_now</Var><Parent>null</Parent><Parameter>
<Entry><Instance>- -</Instance><ProbTable>0.1 0.4 0.3 0.2 0 0</ProbTable></Entry>
</Parameter></CondProb></InitialStateBelief>
<StateTransitionFunction>
<CondProb><Var>rope_1</Var><Parent>winch rope_0</Parent><Parameter type="TBL">
<Entry><Instance>* - -</Instance><ProbTable>identity</ProbTable></Entry>
<Entry><Instance>lower * -</Instance><ProbTable>0 0.25 0.75</ProbTable></Entry>
<Entry><Instance>lower s2 -</Instance><ProbTable>uniform</ProbTable></Entry>
</Parameter></CondProb>
<CondProb><Var>well_next</Var><Parent>rope_1 well_now</Parent><Parameter type="DD"><DAG>
<Node var="rope_1">
<Edge val="s0"><SubDAG type="persistent" var="well_next"/></Edge>
<Edge val="s1"><SubDAG type="uniform" var="well_next"/></Edge>
<Edge val="s2"><SubDAG type="template" idref="drain"/></Edge>
</Node></DAG>
<SubDAGTemplate id="drain"><Node var="well_now">
<Edge val="dry"><SubDAG type="deterministic" var="well_next" val="dry"/></Edge>
<Edge val="wet"><Node var="well_next">
<Edge val="wet"><Terminal>0.6</Terminal></Edge><Edge val="dry"><Terminal>0.4</Terminal></Edge>
</Node></Edge></Node></SubDAGTemplate>
</Parameter></CondProb>
</StateTransitionFunction>
<ObsFunction><CondProb><Var>sound</Var><Parent>stone well_next</Parent><Parameter>
<Entry><Instance>a0 * thud</Instance><ProbTable>1</ProbTable></Entry>
<Entry><Instance>a1 - -</Instance><ProbTable>0.8 0.2 0.1 0.9</ProbTable></Entry>
</Parameter></CondProb></ObsFunction>
<RewardFunction>
<Func><Var>water drawn</Var><Parent>rope_1 well_next</Parent><Parameter>
<Entry><Instance>s2 wet</Instance><ValueTable>10</ValueTable></Entry>
</Parameter></Func>
<Func><Var>effort</Var><Parent>winch</Parent><Parameter>
<Entry><Instance>-</Instance><ValueTable>0 -1</ValueTable></Entry>
</Parameter></Func>
</RewardFunction>
</pomdpx>
"""


def without(*tags, text=WELL):
    return re.sub(rf"<({'|'.join(tags)})\b.*?</\1>", "", text, flags=re.DOTALL)


def test_each_construct_has_its_meaning():
    model = parse_pomdpx(WELL)
    rope, well = model.states
    assert (rope.name, rope.values, well.name) == ("rope", ("s0", "s1", "s2"), "well")
    assert model.observed == (rope,) and model.discount == 0.9
    assert dense_of(model).start == pytest.approx([0.1, 0.4, 0.3, 0.2, 0, 0])
    hold, _, _, lower = model.actions
    assert rope.next not in hold.tables and lower.choices == {"winch": "lower", "stone": "a1"}
    expected = [[0, 0.25, 0.75], [0, 0.25, 0.75], [1 / 3] * 3]
    assert lower.tables[rope.next].to_numpy([rope, rope.next]) == pytest.approx(np.array(expected))
    wet = lower.tables[well.next].to_numpy([rope.next, well, well.next])[..., 0]
    assert wet.ravel() == pytest.approx([1, 0, 0.5, 0.5, 0.6, 0])
    heard = lower.tables[model.observations[0]].to_numpy([well.next, "sound"])
    assert heard.tolist() == [[0.8, 0.2], [0.1, 0.9]]
    assert [term.name for term in lower.rewards] == ["water drawn", "effort"]
    assert dense_of(model).reward[3, 0] == pytest.approx(10 * 0.75 * 0.6 - 1)


def test_what_is_observed_makes_an_mdp_or_a_pomdp():
    unheard = without("ObsVar", "ObsFunction")
    blind = parse_pomdpx(unheard.replace('fullyObs="true"', ""))
    seeing = parse_pomdpx(unheard.replace('"well_next">', '"well_next" fullyObs="true">', 1))
    assert blind.is_pomdp and parse_pomdpx(unheard).is_pomdp and not seeing.is_pomdp
    assert value_of(blind, 3) < value_of(parse_pomdpx(unheard), 3) < value_of(seeing, 3)


def test_the_start_and_the_discount_may_be_left_out():
    model = parse_pomdpx(without("InitialStateBelief", "Discount"))
    assert model.discount is None and dense_of(model).start == pytest.approx([1 / 6] * 6)


@given(st.integers(0, 10**6), st.sampled_from([2, 17]))
def test_a_joint_table_is_laid_down_like_numpy_assignments(seed, size):
    rng = np.random.default_rng(seed)
    shape = [2, size, 3, size, 3]
    expected, entries = np.zeros(shape), []
    for first in [True] + [False] * rng.integers(6):
        marks = [rng.choice(["*", "-"] if first else ["*", "-", "1"]) for _ in range(3)] + ["-"] * 2
        listed = [n if mark == "-" else 1 for n, mark in zip(shape, marks, strict=True)]
        weights = rng.random(listed) * (rng.random(listed) < 0.5)
        weights[..., 0, 0] += 0.1
        weights /= weights.sum((3, 4), keepdims=True)
        expected[tuple(slice(1, 2) if mark == "1" else slice(None) for mark in marks)] = weights
        instance = " ".join(f"{p}1" if m == "1" else m for p, m in zip("assss", marks, strict=True))
        table = " ".join(map(str, weights.flat))
        entries.append(
            f"<Entry><Instance>{instance}</Instance><ProbTable>{table}</ProbTable></Entry>"
        )
    model = parse_pomdpx(f"""<pomdpx><Variable>
        <StateVar vnamePrev="x0" vnameCurr="x1"><NumValues>{size}</NumValues></StateVar>
        <StateVar vnamePrev="y0" vnameCurr="y1"><NumValues>3</NumValues></StateVar>
        <ActionVar vname="a"><NumValues>2</NumValues></ActionVar></Variable>
        <StateTransitionFunction><CondProb><Var>x1 y1</Var><Parent>a x0 y0</Parent>
        <Parameter>{"".join(entries)}</Parameter></CondProb></StateTransitionFunction></pomdpx>""")
    assert np.allclose(dense_of(model).transition.reshape(shape), expected, rtol=0, atol=1e-11)


def test_templates_may_chain_deeper_than_python_recurses():
    use = '<SubDAG type="template" idref="{}"/>'.format
    chain = "".join(f'<SubDAGTemplate id="{i}">{use(i + 1)}</SubDAGTemplate>' for i in range(5000))
    text = WELL.replace('idref="drain"', 'idref="0"').replace('id="drain"', 'id="5000"')
    text = text.replace("</DAG>", "</DAG>" + chain)
    assert value_of(parse_pomdpx(text), 2) == value_of(parse_pomdpx(WELL), 2)


FRENCH = WELL.replace("dry", "séché")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("marked.PomdpX", b"\xef\xbb\xbf" + FRENCH.replace("UTF-8", "ISO-8859-1").encode()),
        ("latin.pomdpx", FRENCH.replace("UTF-8", "ISO-8859-1").encode("latin-1")),
        ("windows.xml", ("\n" + FRENCH).replace("\n", "\r\n").encode()),
        ("comment.txt", FRENCH.encode() + b"<!-- caf\xe9 -->"),
        ("packed.pomdpx.gz", gzip.compress(FRENCH.encode())),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_value(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    model = read_model(tmp_path / name)
    assert model.states[1].values == ("wet", "séché")
    assert value_of(model, 2) == value_of(parse_pomdpx(WELL), 2)


def doctype(declaration):
    return f"<!DOCTYPE pomdpx [{declaration}]><pomdpx "


DEEP = '<Node var="well_now"><Edge val="wet">' * 50_001
BIG = '<ObsVar vname="o{}"><NumValues>1048576</NumValues></ObsVar>'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "0.25 0.75",
            "0.25 0.65",
            "line 18: in action 'winch=lower, .* 0.9, not 1 where rope = s0",
        ),
        ("0.1 0.9", "-0.1 1.1", "line 36: .*'sound' has the probability -0.1 where .*well' = dry"),
        ("0.1 0.9", "NaN 0.9", "line 36: .*'sound' has the probability nan where sound = splash"),
        ("0.6<", "0.5<", "line 29: .*'well' sums to 0.9, not 1 where rope' = s2, well = wet"),
        ("0.1 0.4", "0.1 0.3", "line 13: the start of 'rope': sums to 0.9"),
        ("0.1 0.4", "0.6 -0.1", "line 13: .*probability -0.1 where rope = s0, well = dry"),
        ("a0 * thud", "a0 wet thud", "line 34: .*sums to 0, not 1 where well' = dry; no <Entry>"),
        ("a0 * thud", "a0 * thump", "line 35: 'sound' has no value 'thump'; did you mean 'thud'"),
        ("a0 * thud", "a0 thud", r"line 35: <Instance> needs .*\(stone, well', sound\), and has 2"),
        ("0.25 0.75", "0.25", "line 18: <ProbTable> needs 3 numbers here, not 2"),
        ("0.25 0.75", "0,25 0,75", "line 18: expected a number, found '0,25'"),
        ("* - -", "* * -", "line 17: 'identity' needs '-'"),
        ("winch rope_0", "wench rope_0", "line 16: 'wench' is not declared; did you mean 'winch'"),
        (
            "<Var>rope_1",
            "<Var>rope_0",
            "line 16: 'rope_0' is not a vnameCurr; did you mean 'rope_1",
        ),
        ("<Var>well_next", "<Var>rope_1", "line 21: <StateTransitionFunction> gives .* twice"),
        ("<Var>effort", "<Var>efort", "line 42: .*did you mean 'effort'"),
        (WELL, without("ObsFunction"), "line 7: there is no <CondProb> for 'sound'"),
        (WELL, without("RewardFunction"), "line 10: there is no <Func> for 'water drawn'"),
        ('"effort"', '"sound"', "line 10: the name 'sound' is declared twice"),
        ("wet dry", "wet wet", "line 6: .*the value 'wet' twice"),
        ("fullyObs", "fullyobs", "line 5: .*no attribute 'fullyobs'; did you mean 'fullyObs'"),
        ("Discount>", "Discont>", "line 3: .*did you mean 'Discount'"),
        ("0.9</Disc", "9</Disc", "line 3: the discount must be from 0 to 1"),
        ('idref="drain"', 'idref="drian"', "line 25: .*did you mean 'drain'"),
        ("<Terminal>0.6</Terminal>", '<SubDAG type="template" idref="drain"/>', "line 30: .*cycle"),
        ('<Edge val="s1">', '<Edge val="s0">', "line 24: .* has two edges for 's0'"),
        ("<Terminal>0.6</Terminal>", "0.6", "line 30: unexpected text '0.6' in <Edge>"),
        (">3<", ">99999999999<", "line 5: there must be from 1 to 1,048,576 values of 'rope_0'"),
        ("<Variable>", "<Variable>" + "".join(map(BIG.format, range(5))), "line 4: .*in all"),
        ("<DAG>", "<DAG>" + DEEP, "line 21: elements nest deeper than the limit, 100,000"),
        ("<pomdpx ", doctype('<!ENTITY lol "lol">'), "line 2: XML entities are not expanded"),
        ("<pomdpx ", doctype('<!ENTITY x SYSTEM "other.txt">'), "line 2: XML entities are not"),
        ("</Node></DAG>", "</DAG>", "line 26: this is not well-formed XML: mismatched tag"),
        (WELL[WELL.index("ction>\n<Func>") :], "", "line 38: the file ends inside <pomdpx>"),
        (WELL, "", "the file is empty"),
    ],
    ids=lambda part: part[:30],
)
def test_an_error_gives_the_line_and_the_cause(old, new, message):
    assert old in WELL
    with pytest.raises(ModelError, match=f"^well[,:] {message}"):
        parse_pomdpx(WELL.replace(old, new), "well")


def test_tables_that_read_each_other_are_a_cycle():
    text = WELL.replace("winch rope_0", "well_next rope_0").replace("lower *", "wet *")
    with pytest.raises(ModelError, match=r"line 15: .* in a cycle: (rope|well)' -> "):
        parse_pomdpx(text.replace("lower s2", "wet s2"))


@pytest.mark.parametrize(
    "token", [r"</?\w+|[\w.]+", r"<(?:Entry|Edge|Var|Parent)\b.*?</\w+>|<[^>]*>"]
)
def test_a_damaged_file_gives_a_model_or_a_clear_error(token):
    assert_survives_damage(parse_pomdpx, WELL, token, ["&x;", "&#0;", "<Entry/>"], count=1000)
