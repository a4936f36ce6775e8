"""The picture of bounds against time."""

import math
from pathlib import Path

import numpy as np

Trace = list[tuple[float, float, float]]
_COLOURS = {"ddplan": "#0072b2", "SARSOP": "#d55e00", "HSVI2": "#009e73"}
_COLUMNS = 3
_SECONDS = 0.01, 150


def plot_bounds(traces: dict[str, dict[str, Trace]], path: Path) -> None:
    """By model, then by solver. Each panel is scaled to the widest gap that a solver ends on."""
    import matplotlib  # Only this section needs it.
    from matplotlib.figure import Figure

    rows = math.ceil(len(traces) / _COLUMNS)
    figure = Figure((10, 2.1 * rows), layout="constrained")
    panels = figure.subplots(rows, _COLUMNS, sharex=True, squeeze=False)
    for panel, (model, solvers) in zip(panels.flat, traces.items(), strict=False):
        for solver, trace in solvers.items():
            seconds, *bounds = np.transpose(trace)
            for bound, label in zip(bounds, (solver, None), strict=True):
                panel.step(seconds, bound, where="post", color=_COLOURS[solver], label=label)
        _, lows, highs = np.transpose([trace[-1] for trace in solvers.values()])
        margin = 0.6 * (highs.max() - lows.min())
        panel.set(xscale="log", xlim=_SECONDS, ylim=(lows.min() - margin, highs.max() + margin))
        panel.set_title(model, fontsize=10)
        panel.set_xticks([0.1, 1, 10, 100], ["0.1", "1", "10", "100"])
        panel.set_xticks([], minor=True)
    figure.supxlabel("Seconds, loading included", fontsize=10)
    figure.supylabel("Lower and upper bound", fontsize=10)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ddplan"}):
        figure.savefig(path, metadata={"Date": None})
