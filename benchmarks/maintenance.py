"""A plant to maintain: `ddplan solve benchmarks/maintenance.py:build`."""

import ddplan
from ddplan.add import minimum, total, where

_THROUGHPUT = {"good": 1.0, "worn": 0.7, "failed": 0.0}
_STRAIN = {"good": 1.0, "worn": 1.5, "failed": 2.5}
"""How much faster a component wears, by the condition of the one before it."""
_LINE_LENGTH = 3


def build(components: int = 12, crews: int = 2) -> ddplan.Model:
    """A ring of unlike components, of which `crews` can be serviced in a step.

    A repair is cheap and may not work; a replacement always does. The components form lines of
    three, each as fast as its slowest, and there is a fine while the plant is under half its rate.
    """
    plant = ddplan.ModelBuilder("maintenance", discount=0.95)
    parts = [plant.state(f"part{i}", list(_THROUGHPUT), start="good") for i in range(components)]
    services = [
        plant.action_variable(f"service{i}", ["none", "repair", "replace"])
        for i in range(components)
    ]
    plant.require(total(1 - service.indicator("none") for service in services) <= crews)

    for i, (part, service) in enumerate(zip(parts, services, strict=True)):
        wears, fails, mends = 0.04 + 0.005 * (i % 7), 0.08 + 0.015 * (i % 5), 0.9 - 0.04 * (i % 4)
        ageing = {("failed", ...): "failed"}
        for neighbour, strain in _STRAIN.items():
            ageing["good", neighbour] = [1 - wears * strain, wears * strain, 0]
            ageing["worn", neighbour] = [0, 1 - fails * strain, fails * strain]
        repaired = {"good": "good", "worn": [mends, 1 - mends, 0], "failed": [0, mends, 1 - mends]}
        plant.transition(part, ageing, given=[part, parts[i - 1]])
        plant.transition(part, repaired, given=part, when={service: "repair"})
        plant.transition(part, "good", when={service: "replace"})
        plant.cost(1 + 0.1 * i, when={service: "repair"}, name="repair")
        plant.cost(6 - 0.2 * (i % 6), when={service: "replace"}, name="replacement")

    lines = [
        minimum(*(part.select(_THROUGHPUT) for part in parts[first : first + _LINE_LENGTH]))
        for first in range(0, components, _LINE_LENGTH)
    ]
    plant.reward(5 * total(lines), name="production")
    plant.cost(where(total(lines) < len(lines) / 2, 8, 0), name="shortfall")
    return plant.build()
