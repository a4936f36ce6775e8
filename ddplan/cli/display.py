"""Results and progress as text."""

from __future__ import annotations

import contextlib
import decimal
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

if TYPE_CHECKING:
    from ddplan import Decision, Model, Result, Simulation, Status
    from ddplan.interop.loading import Domain

T = TypeVar("T")
_STOPS = {
    "converged": "converged",
    "time_limit": "at the time limit",
    "memory_limit": "at the memory limit",
    "iteration_limit": "after the trials asked for",
    "stalled": "stalled: rounding keeps the gap from closing further",
    "interrupted": "interrupted",
}
_VARIABLES_SHOWN = 12
_ACTIONS_SHOWN = 60


@contextlib.contextmanager
def live_progress(line: Callable[[T], str]) -> Iterator[Callable[[T], None] | None]:
    """A callback that keeps one line on stderr up to date, if that is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    spinner = Spinner("dots")
    live = Live(spinner, console=Console(stderr=True), refresh_per_second=10, transient=True)

    def show(news: T) -> None:
        spinner.text = Text(line(news))
        live.start()

    try:
        yield show
    finally:
        live.stop()


def status(now: Status) -> str:
    lower, upper = bounds(now.lower, now.upper)
    line = f"lower {lower}  upper {upper}  gap {now.upper - now.lower:.3g}"
    return f"{line}  {now.iterations} iterations  {now.seconds:.1f} s"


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


def simulation(found: Simulation, solved: tuple[float, float]) -> str:
    rows = {
        f"mean {found.objective}": f"{found.mean:.6g} ± {found.stderr:.2g} (standard error)",
        "solved bounds": " to ".join(bounds(*solved)),
        "quantiles": "  ".join(f"{q:.0%}: {value:.5g}" for q, value in found.quantiles().items()),
        "episodes": f"{found.episodes:,} of at most {found.length:,} steps, seed {found.seed}",
        "seconds": f"{found.seconds:.3f}, for {found.steps:,} steps",
    }
    if found.surprises:
        rows["surprises"] = f"{found.surprises:,} observations were impossible in the agent's model"
    largest = sorted(found.terms.items(), key=lambda term: -abs(term[1]))[:_VARIABLES_SHOWN]
    return _table(rows | {f"  {name}": f"{value:.6g}" for name, value in largest})


def situation(marginals: Mapping[str, Mapping[Any, float]], decision: Decision, sign: float) -> str:
    """The likeliest values of each variable, and the best actions."""
    rows = {}
    for name, chances in marginals.items():
        likely = sorted((p for p in chances.items() if p[1] > 0), key=lambda p: -p[1])
        rows[f"  {name}"] = _fact([f"{value} {chance:.4g}" for value, chance in likely])
    ranked = sorted(decision.values.items(), key=lambda pair: -sign * pair[1])
    values = {f"  {name}": f"{value:.6g}" for name, value in ranked[:_ACTIONS_SHOWN]}
    more = f"\n  and {len(ranked) - len(values)} more" if len(ranked) > len(values) else ""
    return f"belief\n{_table(rows)}\naction values\n{_table(values)}{more}"


def slots(beliefs: Mapping[str, Mapping[Any, float]], values: Mapping[str, str]) -> str:
    """The belief in each slot's progress, and its value."""
    rows = {}
    for slot, chances in beliefs.items():
        shown = "  ".join(f"{progress} {chance:.3f}" for progress, chance in chances.items())
        rows[f"  {slot}"] = f"{shown}  {values.get(slot, '')}".rstrip()
    return _table(rows)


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
    width = max(map(len, rows), default=0) + 2
    return "\n".join(printable(f"{key:{width}}{value}") for key, value in rows.items())
