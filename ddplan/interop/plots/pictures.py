"""A picture that can be saved, or shown in a notebook."""

import io
import os
from pathlib import Path
from typing import Any

from ddplan.add import drawing
from ddplan.model import ModelError
from ddplan.model.errors import needs_extra
from ddplan.policy.atomic import replacing


class Picture:
    """A graph has its text in `dot`, and a chart its matplotlib `figure`."""

    def __init__(self, *, dot: str | None = None, figure: Any = None) -> None:
        self.dot, self.figure = dot, figure

    def save(self, path: str | os.PathLike[str]) -> None:
        """In the format of the suffix: `.svg`, `.png` or, for a graph, `.dot`."""
        kind, kinds = Path(path).suffix.lower()[1:], ["svg", "png", *["dot"] * bool(self.dot)]
        if kind not in kinds:
            raise ModelError(f"{path}: this picture can be written as .{', .'.join(kinds)}")
        content = self._bytes(kind)
        with replacing(path) as file:
            file.write(content)

    def _repr_svg_(self) -> str:
        return self._bytes("svg").decode()

    def _bytes(self, kind: str) -> bytes:
        if self.dot is None:
            self.figure.savefig(content := io.BytesIO(), format=kind, dpi=150)
            return content.getvalue()
        with needs_extra("plot", f"drawing a graph as {kind.upper()}"):
            return self.dot.encode() if kind == "dot" else drawing.rendered(self.dot, kind)
