import sys
from xml.etree import ElementTree

import numpy as np
import pygraphviz
import pytest
from typer.testing import CliRunner

import ddplan
from ddplan.cli import app

ODD = ['<b>$\\frac$ "&amp;', "_\\N"]


@pytest.fixture(scope="module")
def tiger():
    return ddplan.solve(ddplan.load("tiger"))


def graph_of(picture):
    return pygraphviz.AGraph(string=picture.dot)


def test_following_a_policy_diagram_gives_the_policys_action():
    policy = ddplan.solve(ddplan.load("coffee"), all_states=True).policy
    graph, states = graph_of(ddplan.plot_policy(policy)), policy.model.states
    for codes in np.ndindex(*(x.size for x in states)):
        state, node = {x.name: x.values[c] for x, c in zip(states, codes, strict=True)}, "0"
        while edges := graph.out_edges(node):
            value = str(state[graph.get_node(node).attr["label"]])
            [node] = [edge[1] for edge in edges if value in edge.attr["label"].split(", ")]
        assert graph.get_node(node).attr["label"] == policy.action(state)


def test_tigers_graph_has_its_five_beliefs(tiger):
    graph = graph_of(ddplan.plot_policy(tiger.policy))
    labels = sorted(node.attr["label"].partition("\\n")[0] for node in graph)
    assert labels == ["listen"] * 3 + ["open-left", "open-right", "start"]
    assert len(graph.edges()) == 9


@pytest.mark.parametrize("source", ["sysadmin:machines=10", "tag", "network"])
def test_a_large_graph_is_cut_to_size_and_says_so(source):
    model = ddplan.load(source)
    policy = ddplan.solve(model, **{"trials": 30} if model.is_pomdp else {}).policy
    picture = (ddplan.plot_policy if model.is_pomdp else ddplan.plot_values)(policy, max_nodes=8)
    assert len([n for n in graph_of(picture) if n.attr["shape"] != "plaintext"]) <= 8
    assert "dashed" in picture.dot


def test_the_thick_lines_of_the_vectors_are_the_value_function(tiger):
    axes = ddplan.plot_vectors(tiger.policy).figure.axes[0]
    points = np.concatenate([line.get_xydata() for line in axes.lines if line.get_linewidth() > 1])
    value_at = dict(points.tolist())
    assert value_at[0.5] == pytest.approx(tiger.lower) and len(value_at) == len(points)
    assert value_at[0] == pytest.approx(10 + 0.95 * tiger.lower, abs=1e-3)


def test_the_bounds_are_the_trace(tiger):
    upper, lower = ddplan.plot_bounds(tiger).figure.axes[0].lines
    assert np.column_stack([lower.get_xydata(), upper.get_ydata()]).tolist() == [
        *map(list, tiger.trace)
    ]


def test_names_stay_text_in_every_picture_and_notebook_table():
    steps, sensors = [np.eye(2)] * 2, [[[0.8, 0.2], [0.2, 0.8]]] * 2
    names = {"states": ODD, "actions": ODD, "name": ODD[0], "discount": 0.5}
    mdp = ddplan.solve(ddplan.from_arrays(steps, np.eye(2), **names))
    pomdp = ddplan.solve(ddplan.from_arrays(steps, np.eye(2), sensors, **names))
    for picture in (ddplan.plot_policy(mdp.policy), ddplan.plot_policy(pomdp.policy)):
        assert set(ODD) <= set(ElementTree.fromstring(picture._repr_svg_()).itertext())
    assert ODD[0] in ElementTree.fromstring(mdp._repr_html_()).itertext()
    assert ElementTree.fromstring(ddplan.simulate(mdp.policy)._repr_html_()).tag == "table"
    assert ODD[1] in ElementTree.fromstring(mdp.policy.action_diagram()._repr_svg_()).itertext()
    chart = ddplan.plot_vectors(pomdp.policy)
    assert [text.get_text() for text in chart.figure.axes[0].get_legend().get_texts()] == ODD
    assert "<svg" in chart._repr_svg_()


def test_without_the_extra_dot_is_still_written_and_the_rest_names_it(tiger, tmp_path, monkeypatch):
    for name in ("pygraphviz", "matplotlib.figure"):
        monkeypatch.setitem(sys.modules, name, None)
    picture = ddplan.plot_policy(tiger.policy)
    picture.save(tmp_path / "graph.dot")
    assert tiger.policy.start().diagram._repr_svg_() is None
    for attempt in (
        lambda: picture.save(tmp_path / "graph.svg"),
        lambda: ddplan.plot_bounds(tiger),
    ):
        with pytest.raises(ddplan.ModelError, match="the `plot` extra"):
            attempt()
    assert [path.name for path in tmp_path.iterdir()] == ["graph.dot"]


@pytest.mark.parametrize(
    ("command", "error"),
    [
        ("bounds result.json out.png", ""),
        ("policy tiger:doors=3 policy out.png", ""),
        ("vectors tiger:doors=3 policy out.png --between door1 tiger=door3", ""),
        ("vectors tiger:doors=3 policy out.png", "has 3 states; name two"),
        ("vectors tiger:doors=3 policy out.png --between door1 door4", "no value 'door4'"),
        ("values tiger:doors=3 policy out.png", "is a POMDP"),
        ("bounds policy out.png", "not what `solve --json` prints"),
        ("bounds result.json out.dot", "can be written as .svg, .png"),
    ],
)
def test_the_command_writes_a_picture_or_one_message(command, error, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    solving = ["solve", "tiger:doors=3", "--trials", "9", "--json", "--output", "policy"]
    (tmp_path / "result.json").write_text(CliRunner().invoke(app, solving).stdout)
    ran = CliRunner().invoke(app, ["plot", *command.split()])
    assert ran.exit_code == (2 if error else 0) and error in ran.stderr
    assert [path.read_bytes()[:4] for path in tmp_path.glob("out.*")] == [b"\x89PNG"] * (not error)
