import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ddplan
from ddplan import ModelError
from ddplan.formats import parse_spudd, read_model
from tests import shared
from tests.oracle import Dense, assert_encloses, random_problem

LAMP = """\
(variables (lamp on off) (level 0 1 2))  // a comment with an open bracket (
(observations (glow yes no))
init [* (lamp (on (0.25)) (off (0.75))) (level (0 (1)))]
dd flip (lamp (on (lampoff)) (off (lampon))) enddd
action "press hard" 0.5
  lamp (flip)
  level (lamp' (on (0, 0.5, 5e-1)) (off (level' (0 (1)))))
  observe glow (lamp' (on (0.9 0.1)) (off (glowno))) endobserve
  cost [+ (1) (level (2 (2)))]
endaction
action wait
  level (SAMElevel) lamp (SAMElamp)
  observe glow (0.5 0.5) endobserve
endaction
reward (lamp (on (3)) (off (0)))
discount 0.9 horizon 4.0
"""


def table(model, action, outcome, given):
    found = model.actions[action].tables[model.manager[outcome]]
    return found.to_numpy([*given, outcome]).tolist()


def value(model):
    result = ddplan.solve(model, precision=1e-9)
    return result.lower, result.upper


def test_each_construct_means_what_the_format_says():
    model = parse_spudd(LAMP)
    assert [action.name for action in model.actions] == ["press hard", "wait"]
    assert (model.discount, model.horizon) == (0.9, 4)
    assert table(model, 0, "lamp'", ["lamp"]) == [[0, 1], [1, 0]]
    assert table(model, 0, "level'", ["lamp'"]) == [[0, 0.5, 0.5], [1, 0, 0]]
    assert table(model, 0, "glow", ["lamp'"]) == [[0.9, 0.1], [0, 1]]
    assert [x.name for x in model.actions[1].tables] == ["glow"]
    paid = ddplan.add.total(term.values for term in model.actions[0].rewards)
    assert paid.to_numpy(["lamp", "level"]).tolist() == [[1.5, 1.5, -0.5], [-1.5, -1.5, -3.5]]
    assert ddplan.add.product(model.start.values()).evaluate({"lamp": "on", "level": "0"}) == 0.25


@pytest.mark.parametrize(
    "changes",
    [
        {"(0.9 0.1)": "[# glow (9 1)]"},
        {"(0.9 0.1)": "[# glow' (glow' (no (2)) (yes (18)))]"},
        {"(0.9 0.1)": "(9 1)", "(0.25)": "(1)", "(0.75)": "(3)", "reward": "unnormalized reward"},
        {"(0.9 0.1)": "[* (0.1) [+ (1) [* (8) (glowyes)]]]"},
        {"(0.5 0.5)": "(even)", "dd flip": "dd even (0.5 0.5) enddd dd flip"},
        {"(0.5 0.5)": "((0.5))", "[+": "[ +"},
        {"(flip)": "(lamp' (off (lamp (on (1)))) (on (lamp (off (1)))))"},
        {
            "init [* (lamp (on (0.25)) (off (0.75))) (level (0 (1)))]": (
                "belief level (1 0 0) lamp (0.25 0.75) endbelief"
            ),
            "glow (lamp' (on (0.9": "glow (lamp (on (0.9",
        },
    ],
)
def test_other_spellings_give_the_same_value(changes):
    text = LAMP
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    assert value(parse_spudd(text)) == pytest.approx(value(parse_spudd(LAMP)))


def test_with_init_an_unprimed_variable_in_observe_is_the_current_state():
    model = parse_spudd(LAMP.replace("glow (lamp' (on (0.9", "glow (lamp (on (0.9"))
    assert table(model, 0, "glow", ["lamp"]) == [[0.9, 0.1], [0, 1]]


def written(problem):
    def tree(names, array):
        if not names:
            return f"({float(array)!r})"
        branches = " ".join(f"({i} {tree(names[1:], row)})" for i, row in enumerate(array))
        return f"({names[0]} {branches})"

    def declared(names):
        return " ".join(f"({x} {' '.join(map(str, range(problem.sizes[x])))})" for x in names)

    lines = [f"(variables {declared(problem.states)})"]
    lines += [f"(observations {declared(problem.observations)})"] * bool(problem.observations)
    lines += ["unnormalised"]  # A parent in the start may have no factor of its own.
    lines += [f"init [* (1) {' '.join(tree(*factor) for factor in problem.start)}]"]
    for a, (tables, rewards) in enumerate(zip(problem.tables, problem.rewards, strict=True)):
        trees = {names[-1]: tree(names, array) for names, array in tables}
        lines += [f"action a{a}", *(x + trees.get(x + "'", f"(SAME{x})") for x in problem.states)]
        lines += ["observe", *(o + trees[o] for o in problem.observations), "endobserve"]
        lines += [f"cost [+ {' '.join(tree(names, -r) for names, r in rewards)}]", "endaction"]
    return "\n".join([*lines, "discount 0.9 horizon 3"])


@given(st.integers(0, 10**6), st.booleans())
def test_a_random_model_written_as_trees_has_the_oracles_value(seed, pomdp):
    problem = random_problem(seed, pomdp, 0.9, 3)
    problem.observed, problem.terminal, problem.available = [], [], None
    dense, result = Dense(problem), ddplan.solve(parse_spudd(written(problem)))
    assert_encloses(result, *dense.pomdp_interval() if pomdp else [dense.start @ dense.mdp_values])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("marked.SPUDD", b"\xef\xbb\xbf" + LAMP.encode()),
        ("windows.dat", LAMP.replace("\n", "\r\n").encode()),
        ("mac.txt", LAMP.replace("\n", "\r").encode()),
        ("latin.sperseus", b"// caf\xe9\n" + LAMP.encode()),
        ("packed.spudd.GZ", gzip.compress(LAMP.encode())),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_value(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert value(read_model(tmp_path / name)) == value(parse_spudd(LAMP))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(0.9 0.1)", "(0.8 0.1)", "line 8: in action 'press hard'.* 0.9, not 1 where lamp' = on"),
        ("(0.9 0.1)", "(1.1 -0.1)", "line 8: .*'glow' has the probability -0.1"),
        ("(0.9 0.1)", "(NaN 0.1)", "line 8: in action 'press hard'.* nan where .*lamp' = on"),
        ("(0.9 0.1)", "(0.8 0.1 0.1)", "line 8: 'glow' has 2 values, not 3"),
        ("(0.9 0.1)", "(0,9 0,1)", "line 8: 'glow' has 2 values, not 4"),
        ("(0.25)", "(0.35)", "line 3: the start distribution sums to 1.1"),
        ("(flip)", "(flop)", "line 6: .*did you mean 'flip'"),
        ("(off (glowno))", "(of (glowno))", "line 8: .*did you mean 'off'"),
        ("(off (glowno))", "(on (glowno))", "line 8: .*two branches for 'on'"),
        ("  lamp (flip)", "  lmap (flip)", "line 6: .*did you mean 'lamp'"),
        ("  lamp (flip)", "", "line 5: action 'press hard' has no table for 'lamp'"),
        ("(flip)", "(level' (0 (lampon)) (1 (flip)) (2 (flip)))", "line 5: .*cycle"),
        ("action wait", 'action "press hard"', "line 11: .*defined twice"),
        ("(level 0 1 2)", "(lamp 0 1 2)", "line 1: .*declared twice"),
        ("(on (3))", "(on (3 4))", "line 15: a list of numbers"),
        ("(on (3))", "(on (1e999))", "line 15: the reward has the size inf"),
        ("(on (3))", "(on (3)", "line 15: this bracket is never closed"),
        ("(on (3))", "(on (3)))", "line 15: this '\\)' closes nothing"),
        ("discount 0.9", "discount 0,9", "line 16: the discount must be one number"),
        ("discount 0.9", "discount 9", "line 16: the discount must be from 0 to 1"),
        ("discount 0.9", "discuont 0.9", "line 16: .*did you mean 'discount'"),
        ("horizon 4.0", "horizon 4.5", "line 16: the horizon must be a whole number"),
        (LAMP[LAMP.index("endaction") :], "", "line 9: the file ends where 'endaction' should be"),
        ("(on (3))", "(on " + "(" * 200_000 + ")" * 200_001, "line 15: .*limit, 100,000"),
        (LAMP, " \n", "the file is empty"),
    ],
    ids=lambda part: part[:30],
)
def test_an_error_gives_the_line_and_the_cause(old, new, message):
    assert old in LAMP
    with pytest.raises(ModelError, match=f"^lamp.txt[,:] {message}"):
        parse_spudd(LAMP.replace(old, new), "lamp.txt")


@settings(max_examples=1500)
@given(st.randoms(use_true_random=True))
def test_a_damaged_file_gives_a_model_or_a_clear_error(random):
    pieces = LAMP.replace("(", " ( ").replace(")", " ) ").replace("\n", " \n ").split(" ")
    spare = [*pieces, "[", "]", "[#", "[-", '"', '""', "nan", "1e400", "\0", "é", "()", "belief"]
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(pieces))
        pieces[at : at + random.randint(0, 3)] = random.sample(spare, random.randint(0, 2))
    try:
        assert parse_spudd(" ".join(pieces), "damaged").actions
    except ModelError as error:
        assert str(error).startswith("damaged")


def test_a_tree_may_be_thousands_of_variables_deep():
    names = [f"x{i}" for i in range(3000)]
    all_up = "".join(f"({x} (up " for x in names) + "(1)" + "))" * len(names)
    text = f"""(variables {" ".join(f"({x} up down)" for x in names)}) init {all_up}
        action wait {" ".join(f"{x} (SAME{x})" for x in names)} endaction reward {all_up}"""
    assert_encloses(ddplan.solve(parse_spudd(text), discount=0.5), 2)


def test_a_files_tolerance_is_the_bellman_error_unless_a_target_is_given():
    model = parse_spudd("""(variables (x a b)) action go x (x (a (0 1)) (b (1 0))) endaction
        reward (x (a (1)) (b (0))) discount 0.9 tolerance 0.5""")
    assert ddplan.solve(model).iterations == np.ceil(np.log(0.5) / np.log(0.9)) + 1
    assert ddplan.solve(model, precision=1e-3).gap <= 1e-3


@pytest.mark.parametrize("name", shared.files("spudd", "perseus", "ippc"))
def test_every_public_model_loads(name):
    model = read_model(shared.MODELS / name)
    text = (shared.MODELS / name).read_text(errors="replace")
    assert len(model.actions) == text.count("endaction") - text.count("//endaction")
    assert model.is_pomdp == ("endobserve" in text)
