"""A diagram as a graph of whole variables and named values."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import networkx as nx
import numpy as np

from ddplan.add.kernels.tables import LEAF
from ddplan.add.layout import Encoding

if TYPE_CHECKING:
    from ddplan.add.diagram import Diagram
    from ddplan.add.manager import Manager


class Decision(NamedTuple):
    """A test of a whole variable. A value whose code has no branch leads to 0."""

    encoding: Encoding
    branches: dict[int, int]


def decisions(
    manager: Manager, diagrams: Sequence[Diagram]
) -> tuple[dict[int, Decision | float], list[int]]:
    """The numbered nodes of some diagrams, each after those that it leads to; and their roots."""
    exported, roots = manager.store.export([f.node for f in diagrams])
    rows = exported.tolist()
    zero = next((i for i, row in enumerate(rows) if row[0] == LEAF and row[3] == 0), None)
    nodes: dict[int, Decision | float] = {}
    reached = {*roots, zero}
    for source in reversed(range(len(rows))):
        if source not in reached:
            continue
        if rows[source][0] == LEAF:
            nodes[source] = rows[source][3]
            continue
        encoding = manager.layout.owners[rows[source][0]]
        branches = {0: source}
        for level, shift in enumerate(reversed(range(len(encoding.bits))), encoding.level):
            above, branches = branches, {}
            for code, node in above.items():
                low, high = rows[node][1:3] if rows[node][0] == level else (node, node)
                if low != zero:
                    branches[code] = low
                if high != zero and code + (1 << shift) < len(encoding.values):
                    branches[code + (1 << shift)] = high
        nodes[source] = Decision(encoding, branches)
        reached.update(branches.values())
    return dict(reversed(nodes.items())), roots


def to_networkx(f: Diagram) -> Any:
    nodes, [root] = decisions(f.manager, [f])
    zero = next((source for source, node in nodes.items() if node == 0), None)
    graph = nx.DiGraph(root=root)
    for source, node in reversed(nodes.items()):
        if not isinstance(node, Decision):
            graph.add_node(source, value=node)
            continue
        graph.add_node(source, variable=node.encoding.name)
        labels: dict[int | None, list[Hashable]] = {}
        for code, value in enumerate(node.encoding.values):
            labels.setdefault(node.branches.get(code, zero), []).append(value)
        for target, values in labels.items():
            graph.add_edge(source, target, values=tuple(values))
    return graph


def branches(f: Diagram) -> dict[Diagram, list[Hashable]]:
    """What remains once the top variable is given, with the values that lead to each."""
    found: dict[Diagram, list[Hashable]] = {}
    for x in f.support[:1]:
        nodes, encoding = f.manager.store.tables.nodes, x.encoding
        reached = np.array([f.node])
        for level in range(encoding.level, encoding.level + len(encoding.bits)):
            rows = nodes[reached]
            children = np.stack([rows["low"], rows["high"]], 1)
            reached = np.where(
                (rows["level"] == level)[:, None], children, reached[:, None]
            ).ravel()
        for value, node in zip(x.values, reached.tolist(), strict=False):
            found.setdefault(f.manager.hold(node), []).append(value)
    return found
