"""An MDP as a PRISM program: a module for each variable, synchronised on the actions."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from networkx import DiGraph

from benchmarks.peers.tables import Table, changes, split_rewards, start_chances
from ddplan.add import Diagram
from ddplan.model import Model


class Program(NamedTuple):
    text: str
    offset: float
    """What was taken from every step's reward, so that none is negative: Storm's dd engine answers
    0 otherwise."""


def translate(model: Model, stopping: bool) -> Program:
    """A first step, which pays nothing, draws the start state. With `stopping`, each later step
    ends the run with chance 1 − discount, and the label "stopped" then holds."""
    step = _updates("phase", [0, model.discount, 1 - model.discount] if stopping else [0, 1])
    lines = ["mdp", "module clock", "phase : [0..2];", "[start] phase=0 -> (phase'=1);"]
    lines += [f"[a{action}] phase=1 -> {step};" for action in range(len(model.actions))]
    lines += ["[] phase=2 -> true;", "endmodule", 'label "stopped" = phase=2;']

    commands = functools.cache(lambda table: _commands(model, table))
    actions = changes(model)
    for i, (x, start) in enumerate(zip(model.states, start_chances(model), strict=True)):
        lines += [f"module m{i}", f"x{i} : [0..{x.size - 1}];"]
        lines.append(f"[start] true -> {_updates(f'x{i}', start)};")
        for action, tables in enumerate(actions):
            lines += [f"[a{action}] {c};" for t in tables if t.variable == i for c in commands(t)]
        lines.append("endmodule")

    common, own = split_rewards(model)
    floors = [sum(f.min() for f in (*common, *terms)) for terms in own]
    lines += ['rewards "reward"']
    lines += [f"phase=1 & {item};" for f in common for item in _reward_items(model, f)]
    for action, (terms, floor) in enumerate(zip(own, floors, strict=True)):
        lines += [f"[a{action}] {item};" for f in terms for item in _reward_items(model, f)]
        if floor > min(floors):
            lines.append(f"[a{action}] true : {floor - min(floors)!r};")
    return Program("\n".join([*lines, "endrewards", ""]), min(floors))


def _commands(model: Model, table: Table) -> list[str]:
    """One for each distinct distribution, guarded by the paths that lead to it."""
    chances, parents = table.chances(model), [model.states[i] for i in table.parents]
    rows, which = np.unique(chances.reshape(-1, chances.shape[-1]), axis=0, return_inverse=True)
    numbered = model.manager.from_numpy(which.reshape(chances.shape[:-1]) + 1, parents)
    return [
        f"{guard} -> {_updates(f'x{table.variable}', rows[int(number) - 1])}"
        for guard, number in _guards(model, numbered)
    ]


def _reward_items(model: Model, f: Diagram) -> list[str]:
    return [f"{guard} : {value!r}" for guard, value in _guards(model, f - f.min())]


def _guards(model: Model, f: Diagram) -> Iterator[tuple[str, float]]:
    """Each value other than 0, with the condition under which the diagram takes it."""
    names = {x.name: (f"x{i}", x) for i, x in enumerate(model.states)}

    def condition(graph: DiGraph, node: int) -> str:
        """Nested as the diagram is, so that paths share their tests."""
        if "value" in graph.nodes[node]:
            return "true" if graph.nodes[node]["value"] else "false"
        name, x = names[graph.nodes[node]["variable"]]
        cases = []
        for _, child, values in graph.out_edges(node, data="values"):
            if (rest := condition(graph, child)) != "false":
                tests = (f"{name}={x.index(value)}" for value in values)
                cases += [test if rest == "true" else f"{test} & {rest}" for test in tests]
        return cases[0] if len(cases) == 1 else f"({' | '.join(cases)})"

    for value in f.leaves[f.leaves != 0].tolist():
        graph = model.manager.lift(f.eq(value)).to_networkx()
        yield condition(graph, graph.graph["root"]), value


def _updates(name: str, chances: Sequence[float]) -> str:
    return " + ".join(f"{float(p)!r} : ({name}'={code})" for code, p in enumerate(chances) if p)
