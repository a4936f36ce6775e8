"""A diagram as a graph of whole variables and named values."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import networkx as nx

from ddplan.add.kernels.tables import LEAF

if TYPE_CHECKING:
    from ddplan.add.diagram import Diagram

_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "&": "&amp;"})


def to_networkx(f: Diagram) -> Any:
    exported, [root] = f.manager.store.export([f.node])
    rows = exported.tolist()
    graph = nx.DiGraph(root=root)
    pending = [root]
    while pending:
        source = pending.pop()
        level, _, _, number = rows[source]
        if level == LEAF:
            graph.add_node(source, value=number)
            continue
        encoding = f.manager.layout.owners[level]
        graph.add_node(source, variable=encoding.name)
        end = encoding.level + len(encoding.bits)
        branches: dict[int, list[Hashable]] = {}
        for code, value in enumerate(encoding.values):
            target = source
            while rows[target][0] < end:
                level, low, high, _ = rows[target]
                target = high if code >> (end - 1 - level) & 1 else low
            branches.setdefault(target, []).append(value)
        for target, values in branches.items():
            if target not in graph:
                pending.append(target)
            graph.add_edge(source, target, values=tuple(values))
    return graph


def to_dot(f: Diagram) -> str:
    graph = to_networkx(f)
    lines = ["digraph {"]
    for node, data in graph.nodes(data=True):
        if "value" in data:
            lines.append(f'  {node} [shape=box, label="{data["value"]:.6g}"];')
        else:
            lines.append(f"  {node} [label={_quoted(data['variable'])}];")
    for source, target, values in graph.edges(data="values"):
        lines.append(f"  {source} -> {target} [label={_quoted(', '.join(map(str, values)))}];")
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    return '"' + text.translate(_DOT_ESCAPES) + '"'
