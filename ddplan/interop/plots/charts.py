"""Bounds against time, and alpha vectors."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ddplan.add import drawing
from ddplan.add.arrays import evaluator
from ddplan.interop.plots.pictures import Picture
from ddplan.model import Model, ModelError
from ddplan.model.arrays.beliefs.export import tabulate
from ddplan.model.errors import needs_extra
from ddplan.model.representation import Assignment
from ddplan.policy import MdpPolicy, PomdpPolicy, Result

_BELIEFS = 1001
_VECTORS_AT_ONCE = 4096
_FIRST_GAP = 0.01
"""The bounds' axis is scaled to when all but this share of the narrowing is done."""


def plot_bounds(result: Result | Sequence[Sequence[float]]) -> Picture:
    """Both bounds, and under them the gap, against time. It takes a result or its `trace`."""
    try:
        trace = np.array(result.trace if isinstance(result, Result) else result, np.float64)
        seconds, lower, upper = trace.T
        gaps = upper - lower
        shown = np.flatnonzero(gaps - gaps[-1] <= _FIRST_GAP * (gaps[0] - gaps[-1]))[0]
    except (IndexError, TypeError, ValueError):
        raise ModelError("a trace is a list of [seconds, lower, upper]") from None
    figure = _figure(5.5)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    top.fill_between(seconds, lower, upper, step="post", color="0.92")
    for bound, name in (upper, "upper"), (lower, "lower"):
        top.step(seconds, bound, where="post", label=f"{name}: {bound[-1]:.6g}")
    margin = 0.1 * gaps[shown] or 1e-3 * abs(upper[-1]) or 1
    top.set(ylabel="Value", ylim=(lower[shown] - margin, upper[shown] + margin))
    top.legend()
    bottom.step(seconds, gaps, where="post", color="0.2")
    bottom.set(xlabel="Seconds", ylabel="Gap", yscale="log" if (gaps > 0).any() else "linear")
    if len(seconds) > 1 and seconds[-1] > 10 * seconds[1] > 0:
        bottom.set(xscale="log", xlim=(0.7 * seconds[1], 1.1 * seconds[-1]))
    return Picture(figure=figure)


def plot_vectors(
    policy: MdpPolicy | PomdpPolicy,
    between: Sequence[Assignment | Hashable] | None = None,
    steps_to_go: int | None = None,
) -> Picture:
    """The alpha vectors that are best somewhere `between` two states, each in its action's colour.
    A model that has just two states needs none named."""
    model = policy.model
    if not isinstance(policy, PomdpPolicy):
        raise ModelError(f"{model.name} is an MDP, and only a POMDP's policy has alpha vectors")
    ends = _two_states(model, between)
    with model.manager.lock:
        actions, functions = zip(*policy.held(policy.checked_steps(steps_to_go)), strict=True)
        values = tabulate(functions, evaluator(model.manager, model.states, ends), 2)
    chances = np.linspace(0, 1, _BELIEFS)
    beliefs, useful = np.array([1 - chances, chances]), np.zeros(0, np.int64)
    for first in range(0, len(values), _VECTORS_AT_ONCE):
        tried = np.append(useful, np.arange(first, min(first + _VECTORS_AT_ONCE, len(values))))
        best = tried[(values[tried] @ beliefs).argmax(0)]
        useful = np.unique(best)

    figure, lines = _figure(4), {}
    axes, envelope = figure.subplots(), model.sign * (values[best] * beliefs.T).sum(1)
    colours = {action: f"C{n}" for n, action in enumerate(dict.fromkeys(actions[i] for i in best))}
    for vector in useful:
        colour, is_best = colours[actions[vector]], best == vector
        axes.plot([0, 1], model.sign * values[vector], color=colour, linewidth=0.6, alpha=0.5)
        [lines[actions[vector]]] = axes.plot(chances[is_best], envelope[is_best], colour, lw=3)
    margin = 0.3 * np.ptp(envelope) or 1
    axes.set(xlim=(0, 1), ylim=(envelope.min() - margin, envelope.max() + margin))
    left, right = (_label(model, ends, which) for which in (0, 1))
    axes.set_xlabel(f"Probability of {right}, against {left}", parse_math=False)
    axes.set_ylabel("Value" if model.objective == "reward" else "Cost")
    legend = axes.legend(lines.values(), [model.actions[action].name for action in lines])
    for text in legend.get_texts():
        text.set_parse_math(False)
    return Picture(figure=figure)


def _figure(height: float) -> Any:
    with needs_extra("plot", "drawing a chart"):
        from matplotlib.figure import Figure
    return Figure((7, height), layout="constrained")


def _two_states(model: Model, between: Sequence[Assignment | Hashable] | None) -> Any:
    """The positions of their variables' values. A value may be given as its text."""
    if between is None and model.state_count == 2:
        return np.array([[0] * len(model.states), [x.size - 1 for x in model.states]])
    if between is None or len(between) != 2:
        raise ModelError(f"{model.name} has {model.state_count:,} states; name two (--between)")
    codes = np.full((2, len(model.states)), -1)
    for row, state in zip(codes, between, strict=True):
        for name, value in (state if isinstance(state, dict) else {model.states[0]: state}).items():
            x = model.variable(name, model.states)
            texts = [str(known) for known in x.values]
            if str(value) not in texts:
                raise ModelError(
                    f"{x.name!r} has no value {value!r}, but {drawing.listing(texts, 60)}"
                )
            row[model.states.index(x)] = texts.index(str(value))
        if (row < 0).any():
            raise ModelError(f"there is no value for {model.states[row.argmin()].name!r}")
    if (codes[0] == codes[1]).all():
        raise ModelError("the two states are the same")
    return codes


def _label(model: Model, ends: Any, which: int) -> str:
    """By what tells it from the other."""
    columns = zip(model.states, ends.T, strict=True)
    return drawing.listing(f"{x.name} = {x.values[c[which]]}" for x, c in columns if c[0] != c[1])
