"""A diagram as a picture of bounded size, in Graphviz's language."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ddplan.add import graphs

if TYPE_CHECKING:
    from ddplan.add.diagram import Diagram

MAX_NODES = 40
Namer = Callable[[Sequence[float]], str]
"""Says what the values under a node are. They are ascending."""
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "&": "&amp;"})
_LABEL_WIDTH = 28
_FONT = 'fontname="Helvetica", fontsize=11'


class Dot:
    """Labels are text, whatever is in them."""

    def __init__(self, title: str = "", direction: str = "TB") -> None:
        heading = f"label={_quoted(title)}, labelloc=t, " if title else ""
        self._lines = [f"graph [{heading}rankdir={direction}, nodesep=0.15, {_FONT}]"]
        self._lines += [f"node [{_FONT}, height=0.3]", f"edge [{_FONT}, arrowsize=0.7]"]

    def node(self, number: int, label: str, **style: str) -> None:
        self._add(f"{number}", {**style, "label": label})

    def edge(self, source: int, target: int, label: str, **style: str) -> None:
        self._add(f"{source} -> {target}", {**style, "label": label})

    def __str__(self) -> str:
        return "".join(["digraph {\n", *(f"  {line};\n" for line in self._lines), "}\n"])

    def _add(self, subject: str, attributes: dict[str, str]) -> None:
        listed = ", ".join(f"{key}={_quoted(value)}" for key, value in attributes.items())
        self._lines.append(f"{subject} [{listed}]")


def listing(names: Iterable[object], width: int = _LABEL_WIDTH) -> str:
    """As many as fit, and at least one; then a count of the rest."""
    texts = list(map(str, names))
    count = max(int(np.searchsorted(np.cumsum([len(text) + 2 for text in texts]), width + 3)), 1)
    return ", ".join(texts[:count]) + (f" +{len(texts) - count} more" if len(texts) > count else "")


def value_range(values: Sequence[float]) -> str:
    return f"{values[0]:.6g}" if len(values) == 1 else f"{values[0]:.4g} to {values[-1]:.4g}"


def to_dot(f: Diagram, max_nodes: float, namer: Namer = value_range, title: str = "") -> str:
    """Left to right, since it has more leaves than levels. What lies past `max_nodes` is summed up
    in dashed boxes, by its values."""
    dot, numbers, queue = Dot(title, "LR"), {f: 0}, [f]
    for number, part in enumerate(queue):
        branches = graphs.branches(part)
        new = [child for child in branches if child not in numbers]
        if not branches or (number and len(numbers) + len(new) > max_nodes):
            dot.node(
                number, namer(part.leaves.tolist()), shape="box", style="dashed" if branches else ""
            )
            continue
        dot.node(number, part.support[0].name)
        left_out: list[Any] = []
        for child, values in branches.items():
            if child not in numbers and len(numbers) >= max_nodes:
                left_out += values
                continue
            if child not in numbers:
                numbers[child] = len(queue)
                queue.append(child)
            dot.edge(number, numbers[child], listing(values))
        if left_out:  # Only the top variable can have too many branches of its own.
            under = np.concatenate([child.leaves for child in branches if child not in numbers])
            dot.node(-1, namer(np.unique(under).tolist()), shape="box", style="dashed")
            dot.edge(number, -1, listing(left_out))
    return str(dot)


def rendered(dot: str, kind: str) -> bytes:
    """As "svg" or "png". Raises ImportError without pygraphviz."""
    import pygraphviz

    return bytes(pygraphviz.AGraph(string=dot).draw(format=kind, prog="dot"))


def _quoted(text: str) -> str:
    return '"' + text.translate(_ESCAPES) + '"'
