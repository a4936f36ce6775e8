"""RDDL, against values worked out by hand, the translated files, and pyRDDLGym's own simulator."""

import contextlib
import importlib.resources
import math
import warnings

import numpy as np
import pytest

import ddplan
from ddplan.formats import parse_rddl
from tests import shared
from tests.oracle import assert_encloses

COMPETITIONS = importlib.resources.files("rddlrepository") / "archive" / "competitions"
FOLDERS = sorted(path.parent for path in COMPETITIONS.glob("IPPC201[14]/*/*/domain.rddl"))

DOMAIN = """
domain ovens {
    types { oven : object; heat : {@cold, @warm, @hot}; };
    pvariables {
        PRICE(heat) : {non-fluent, real, default = 0.0};
        BIG(oven) : {non-fluent, bool, default = false};
        warmth(oven) : {state-fluent, heat, default = @cold};
        storm : {interm-fluent, bool};
        dial(oven) : {action-fluent, heat, default = @cold};
    };
    cpfs {
        storm = Bernoulli(0.25);
        warmth'(?o) = if (storm) then @cold else switch (dial(?o)) {
            case @hot : Discrete(heat, @cold : 0.0, @warm : 0.4, @hot : 0.6),
            default : dial(?o)
        };
    };
    reward = [sum_{?o : oven} PRICE(warmth'(?o)) * (1 + BIG(?o))]
        + 8 * [forall_{?o : oven} warmth'(?o) ~= @cold];
    action-preconditions { forall_{?o : oven} [BIG(?o) => dial(?o) ~= @hot]; };
}
"""
INSTANCE = """
non-fluents bakery {
    domain = ovens;
    objects { oven : {left, right}; };
    non-fluents { PRICE(@warm) = 1.0; PRICE(@hot) = 5.0; BIG(right); };
}
instance morning {
    domain = ovens;
    non-fluents = bakery;
    max-nondef-actions = 2;
    horizon = 3;
    discount = 0.5;
}
"""


def load(folder, number):
    return ddplan.load(folder / "domain.rddl", folder / f"instance{number}.rddl")


@contextlib.contextmanager
def their_simulator(folder, number):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import pyRDDLGym

        yield pyRDDLGym.make(str(folder / "domain.rddl"), str(folder / f"instance{number}.rddl"))


def test_enums_concurrent_actions_a_precondition_and_a_shared_draw():
    model = parse_rddl(DOMAIN, INSTANCE)
    assert len(model.actions) == 6 and model.actions[0].name == "(none)"
    result = ddplan.solve(model)
    # One storm cools both ovens. Drawn for each, the bonus would come 9 times in 16.
    assert_encloses(result, 0.75 * (0.4 + 3 + 2 + 8) * 1.75)
    state = {"warmth___left": "cold", "warmth___right": "cold", "storm": False}
    assert result.policy.action(state) == "dial___left=hot, dial___right=warm"


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("max[2, abs[-3]] - min[1, 4] / 4", 2.75),
        ("pow[2, 3] + div[7, 2] + mod[7, 2] + floor[1.5] + sgn[-2] + ln[exp[2.0]]", 14),
        ("[avg_{?h : heat} PRICE(?h)] + [max_{?h : heat} PRICE(?h)]", 7),
        ("prod_{?o : oven} [2 + (warmth(?o) == @cold)]", 9),
        ("hypot[3 * (warmth(@left) == @cold), 4]", 5),
        ("Bernoulli(0.5) + 4 * [exists_{?o : oven} Bernoulli(0.5)]", 3.5),
        ("(Bernoulli(0.5) <=> Bernoulli(0.5)) + (true => false)", 0.5),
        ("PRICE(UnnormDiscrete_{?h : heat} [PRICE(?h)])", 26 / 6),
        ("if (warmth(@left) == @cold) then 1 else 1 / (warmth(@left) == @hot | true)", 1),
    ],
)
def test_an_expression_has_its_value(expression, value):
    head, rest = DOMAIN.split("reward =")
    domain = f"{head}reward = {expression};{rest.partition(';')[2]}"
    assert_encloses(ddplan.solve(parse_rddl(domain, INSTANCE), horizon=1), value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Bernoulli(0.25)", "Normal(0, 1) > 0", "in storm, the distribution Normal is not"),
        ("Bernoulli(0.25)", "Bernoulli(lngamma[2])", "the function lngamma"),
        ("Bernoulli(0.25)", "Bernoulli(1.25)", "has the probability -0.25"),
        ("Bernoulli(0.25)", "storm", "storm depends on itself"),
        ("(1 + BIG(?o))", "(1 + BIG(?p))", r"in the reward, \?p is not declared"),
        ("(1 + BIG(?o))", "(1 + BIG)", r"BIG takes arguments of the types \(oven\)"),
        ("state-fluent, heat, default = @cold", "state-fluent, int, default = 0", "of type int"),
        ("action-preconditions", "termination", "termination conditions are not"),
        ("case @hot :", "case @hot", "domain, line 14: this is not RDDL from 'Discrete"),
        ("0.25", "0.25 %", "domain, line 12: this is not RDDL from '%"),
        ("horizon = 3;", "horizon 3;", "instance, line 11: "),
        ("BIG(right)", "BIG(middle)", "domain with instance: .*middle"),
        ("discount = 0.5;\n}", "discount = 0.5;", "ends in the middle"),
    ],
)
def test_what_it_cannot_read_is_refused_by_name(old, new, message):
    assert old in DOMAIN + INSTANCE
    with pytest.raises(ddplan.ModelError, match=message):
        parse_rddl(DOMAIN.replace(old, new), INSTANCE.replace(old, new))


def test_no_break_spaces_from_a_pasted_text_are_spaces():
    assert len(parse_rddl(DOMAIN.replace(" ", "\N{NO-BREAK SPACE}"), INSTANCE).actions) == 6


def test_the_instance_may_be_in_the_domains_file_and_must_be_somewhere(tmp_path):
    (path := tmp_path / "ovens.rddl").write_text(DOMAIN + INSTANCE)
    assert ddplan.load(path).name == "morning"
    path.write_text(DOMAIN)
    with pytest.raises(ddplan.ModelError, match="--instance"):
        ddplan.load(path)
    with pytest.raises(ddplan.ModelError, match=r"only an \.rddl domain"):
        ddplan.load("tiger", path)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: "/".join(path.parts[-3:]))
def test_every_competition_domain_loads(folder):
    model = load(folder, 1)
    assert (model.is_pomdp, model.horizon) == (folder.name == "POMDP", 40)


def test_hundreds_of_action_fluents_are_listed_without_their_combinations():
    model = load(COMPETITIONS / "IPPC2014/TriangleTireworld/MDP", 5)
    assert len(model.actions) == 1 + 28 * 28 + 28 + 1
    assert {len(action.choices) for action in model.actions} == {0, 1}


@shared.needs_models
@pytest.mark.parametrize(
    ("folder", "number", "name"),
    [
        ("IPPC2011/CrossingTraffic", 3, "crossing_traffic"),
        ("IPPC2011/Elevators", 1, "elevators"),
        ("IPPC2011/GameOfLife", 1, "game_of_life"),
        ("IPPC2011/Navigation", 5, "navigation"),
        ("IPPC2011/SkillTeaching", 3, "skill_teaching"),
        ("IPPC2011/SysAdmin", 1, "sysadmin"),
        ("IPPC2014/AcademicAdvising", 1, "academic_advising"),
        ("IPPC2014/Tamarisk", 1, "tamarisk"),
        ("IPPC2014/TriangleTireworld", 1, "triangle_tireworld"),
    ],
)
def test_an_instance_has_the_value_of_its_translation(folder, number, name):
    result = ddplan.solve(load(COMPETITIONS / folder / "MDP", number))
    assert result.stop_reason == "converged"
    shared.assert_overlaps_reference(result, f"ippc/{name}_inst_mdp__{number}.spudd")


@pytest.mark.parametrize("name", ["SysAdmin/MDP", "Elevators/POMDP", "SkillTeaching/POMDP"])
def test_a_policy_earns_its_bound_in_their_simulator(name):
    folder = COMPETITIONS / "IPPC2011" / name
    model, returns = load(folder, 1), []
    result = ddplan.solve(model, precision=0.1)
    with their_simulator(folder, 1) as world:
        for seed in range(60):
            agent, (seen, _), earned = ddplan.Agent(result.policy), world.reset(seed=seed), 0
            if not model.is_pomdp:
                agent.observe(seen)
            for _ in range(model.horizon):
                seen, reward, *_ = world.step(
                    model.actions[model.action_index(agent.act())].choices
                )
                agent.observe(seen)
                earned += reward
            returns.append(earned)
    noise = 3.5 * np.std(returns) / math.sqrt(len(returns))
    assert result.lower - noise < np.mean(returns) < result.upper + noise
