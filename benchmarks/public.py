"""The public models, and what is known of them."""

import csv
import functools
import math
from pathlib import Path
from typing import NamedTuple

from benchmarks.reporting import SkippedError

MODELS = Path(__file__).resolve().parents[2] / "shared" / "models"


class Recorded(NamedTuple):
    """The original SPUDD's time, on one core of an AMD EPYC."""

    seconds: float
    finished: bool = True
    bellman_error: float | None = None


FACTORIES = {
    "factory": Recorded(1.8, bellman_error=0.1),
    "factory1": Recorded(10, bellman_error=0.1),
    "factory3": Recorded(18.5, bellman_error=0.1),
}
MDPS: dict[str, Recorded | None] = FACTORIES | {
    "sysadmin 1": Recorded(15.5),
    "game_of_life 1": Recorded(2.6),
    "elevators 1": Recorded(10.3),
    "elevators 5": None,
    "academic_advising 1": Recorded(0.4),
    "crossing_traffic 3": Recorded(40, finished=False),
    "crossing_traffic 5": None,
    "skill_teaching 3": Recorded(40, finished=False),
    "skill_teaching 5": None,
    "navigation 5": Recorded(40, finished=False),
    "recon 1": Recorded(15, finished=False),
    "tamarisk 1": Recorded(15, finished=False),
    "wildfire 1": Recorded(15, finished=False),
    "traffic 1": Recorded(15, finished=False),
}
POMDPS = [
    *(f"cassandra/{name}.pomdp" for name in ("Hallway", "Hallway2", "tiger-grid", "aloha.10")),
    *(f"cassandra/{name}.pomdp" for name in ("mit", "TagAvoid", "underwaterNav", "RockSample_5_5")),
    "cassandra/RockSample_7_8.pomdp.gz",
    *(f"pomdpx/{name}.pomdpx" for name in ("RockSample_7_8", "RockSample_11_11", "auvNavigation")),
]
"""Those on which ddplan is set beside SARSOP and HSVI2."""


def models() -> Path:
    if not MODELS.is_dir():
        raise SkippedError("../shared/models is absent")
    return MODELS


def mdp(name: str) -> Path:
    """One of SPUDD's own, as "factory"; or a planning competition's instance, as "recon 1"."""
    domain, _, instance = name.partition(" ")
    file = f"ippc/{domain}_inst_mdp__{instance}.spudd" if instance else f"spudd/{domain}.dat"
    return models() / file


def known_bounds(path: Path) -> tuple[float, float]:
    return _known().get(path, (-math.inf, math.inf))


@functools.cache
def _known() -> dict[Path, tuple[float, float]]:
    with (models() / "values.tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return {MODELS / row["file"]: (float(row["lower"]), float(row["upper"])) for row in rows}
