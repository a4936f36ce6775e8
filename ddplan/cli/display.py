"""Results and progress as text."""

from __future__ import annotations

import contextlib
import decimal
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

if TYPE_CHECKING:
    from ddplan import Model, Result, Status
    from ddplan.interop.loading import Domain

_STOPS = {
    "converged": "converged",
    "time_limit": "at the time limit",
    "memory_limit": "at the memory limit",
    "iteration_limit": "after the trials asked for",
    "stalled": "stalled: rounding keeps the gap from closing further",
    "interrupted": "interrupted",
}
_VARIABLES_SHOWN = 12


@contextlib.contextmanager
def live_progress() -> Iterator[Callable[[Status], None] | None]:
    """A callback that keeps one line on stderr up to date, if that is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    spinner = Spinner("dots")
    live = Live(spinner, console=Console(stderr=True), auto_refresh=False, transient=True)

    def show(status: Status) -> None:
        lower, upper = bounds(status.lower, status.upper)
        line = f"lower {lower}  upper {upper}  gap {status.upper - status.lower:.3g}"
        spinner.update(text=Text(f"{line}  {status.iterations} iterations  {status.seconds:.1f} s"))
        live.start()
        live.refresh()

    try:
        yield show
    finally:
        live.stop()


def bounds(lower: float, upper: float) -> tuple[str, str]:
    """Rounded outwards, so that they stay true, to enough digits to tell them apart."""
    size, gap = max(abs(lower), abs(upper)), upper - lower
    digits = min(max(math.ceil(math.log10(size / gap)) + 2, 6), 12) if gap > 0 else 12
    down = decimal.Context(digits, decimal.ROUND_FLOOR).create_decimal(repr(lower))
    up = decimal.Context(digits, decimal.ROUND_CEILING).create_decimal(repr(upper))
    return f"{float(down):.{digits}g}", f"{float(up):.{digits}g}"


def result(model: Model, solved: Result) -> str:
    lower, upper = bounds(solved.lower, solved.upper)
    solver, unit = ("SPUDD", "backups") if solved.solver == "spudd" else ("Symbolic HSVI", "trials")
    promise = (
        f"earns at least {lower}" if solved.objective == "reward" else f"costs at most {upper}"
    )
    return _table(
        {
            "model": model.name,
            "solver": f"{solver}, on {solved.representation}s",
            "lower": lower,
            "upper": upper,
            "gap": f"{solved.gap:.3g}",
            "policy": promise,
            "stopped": _STOPS[solved.stop_reason],
            unit: str(solved.iterations),
            "seconds": f"{solved.load_seconds:.3f} to load, {solved.solve_seconds:.3f} to solve",
        }
    )


def summary(facts: Mapping[str, Any]) -> str:
    return _table({key.replace("_", " "): _fact(value) for key, value in facts.items()})


def domains(listed: list[Domain]) -> str:
    paragraphs = []
    for name, description, defaults in listed:
        settings = (f"{key}={str(v).lower()}" for key, v in defaults.items() if v is not None)
        paragraphs.append(f"{name}:{','.join(settings)}\n    {description}")
    return "\n".join(paragraphs)


def printable(text: str) -> str:
    """A name from a file must not be able to steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _fact(value: Any) -> str:
    if isinstance(value, int):
        return f"{value:,}" if value < 10**15 else f"{decimal.Decimal(value):.3e}"
    if isinstance(value, dict):
        value = [f"{name} ({size})" for name, size in value.items()]
    if isinstance(value, list):
        more = len(value) - _VARIABLES_SHOWN
        shown = ", ".join(value[:_VARIABLES_SHOWN]) + (f" and {more} more" if more > 0 else "")
        return shown or "none"
    return "none" if value is None else str(value)


def _table(rows: Mapping[str, str]) -> str:
    width = max(map(len, rows)) + 2
    return "\n".join(f"{key:{width}}{printable(value)}" for key, value in rows.items())
