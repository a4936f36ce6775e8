"""What a benchmark reports, and its place in docs/benchmarks.md."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "benchmarks.md"


class BenchmarkError(Exception):
    """A program failed, or gave a wrong value, so that there are no figures to report."""


class SkippedError(Exception):
    """Something that a benchmark needs is absent."""


@dataclass(frozen=True)
class Verdict:
    is_met: bool
    sentence: str

    def __str__(self) -> str:
        return f"**{'Met' if self.is_met else 'Missed'}.** {self.sentence}"


Report = list[str | Verdict]
"""Tables and paragraphs."""


def on_all(holds: list[bool], claim: str) -> Verdict:
    return Verdict(all(holds), f"{sum(holds)} of the {len(holds)} {claim}.")


def table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def figure(number: float) -> str:
    """Three significant digits or so, and never an exponent."""
    return f"{number:.{sum(abs(number) < size for size in (100, 10, 1))}f}"


def markdown(report: Report) -> str:
    parts = map(str, report)
    return "\n\n".join(part if part[0] == "|" else textwrap.fill(part, 104) for part in parts)


def rewrite(name: str, report: Report) -> None:
    """Replace what stands between the section's two marker comments."""
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    section = f"{begin}\n\n{markdown(report)}\n\n{end}"
    page = PAGE.read_text(encoding="utf-8")
    page, count = re.subn(f"{begin}.*?{end}", lambda _: section, page, flags=re.DOTALL)
    if count != 1:
        raise BenchmarkError(f"{PAGE.name} needs one {begin} and one {end}")
    PAGE.write_text(page, encoding="utf-8")
