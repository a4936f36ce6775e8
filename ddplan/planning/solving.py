"""From a model to a result."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, Literal

from ddplan.model import Model, ModelError
from ddplan.model.diagrams import DiagramBeliefSpace, DiagramDynamics
from ddplan.planning import limits
from ddplan.policy import Result, Status
from ddplan.policy.progress import Progress, Target
from ddplan.spudd import Spudd
from ddplan.symbolic_hsvi import Hsvi

DEFAULT_PRECISION = 1e-3
DEFAULT_HSVI_SECONDS = 60.0
_NEGLIGIBLE_WEIGHT = 2.0**-60


def solve(
    model: Model,
    *,
    precision: float | None = None,
    relative_precision: float | None = None,
    bellman_error: float | None = None,
    trials: int | None = None,
    time_limit: float | None = None,
    memory_limit: int | str | None = None,
    horizon: int | None = None,
    discount: float | None = None,
    representation: Literal["auto", "diagram", "array"] = "auto",
    progress: Callable[[Status], object] | None = None,
    load_seconds: float = 0.0,
) -> Result:
    """Solve an MDP with SPUDD, or a POMDP with Symbolic HSVI.

    It stops at the first target that is met: `precision` (upper − lower), `relative_precision`
    (that gap over the value's size), `bellman_error` (MDPs) or `trials` (POMDPs). Given none, it
    takes an MDP file's own tolerance, or else a precision of 1e-3. It also stops at `time_limit`
    seconds (60 for a POMDP by default; `math.inf` for none), which include `load_seconds`; when
    the process would outgrow `memory_limit`; and on Ctrl-C. The bounds are true in every case.

    `horizon` and `discount` replace the model's. `progress` is called about 20 times a second.
    """
    if not isinstance(model, Model):
        raise TypeError("expected a Model, from `ddplan.load(...)` or a builder's `build()`")
    if representation not in ("auto", "diagram"):
        raise ModelError(
            f"the representation is 'auto' or 'diagram'; there is no {representation!r}"
        )
    _check_not_negative(
        precision=precision,
        relative_precision=relative_precision,
        bellman_error=bellman_error,
        trials=trials,
        time_limit=time_limit,
    )
    declared = model.discount, model.horizon
    model = model.with_settings(discount, horizon)
    target = _completed(Target(precision, relative_precision, bellman_error, trials), model)
    if time_limit is None:
        time_limit = DEFAULT_HSVI_SECONDS if model.is_pomdp else math.inf
    memory = (
        limits.default_memory_limit() if memory_limit is None else limits.parse_size(memory_limit)
    )

    with model.manager.lock:
        proved = model.manager.store.with_stack(lambda: Progress(model, target, load_seconds))
        solver: Hsvi[Any] | Spudd[Any]
        if model.is_pomdp:
            solver = Hsvi(DiagramBeliefSpace(_without_distant_horizon(model, proved)), proved)
        else:
            solver = Spudd(DiagramDynamics(model), proved)
        reason = limits.supervise(solver.run, model.manager, proved, time_limit, memory, progress)
        policy = solver.policy()
    proved.record()
    trace = proved.trace()
    seconds, lower, upper = trace[-1]
    policy.declared, policy.bounds = declared, (lower, upper)
    return Result(
        solver="hsvi" if model.is_pomdp else "spudd",
        representation=DiagramDynamics.name,
        objective=model.objective,
        lower=lower,
        upper=upper,
        stop_reason=reason,
        iterations=proved.iterations,
        load_seconds=load_seconds,
        solve_seconds=seconds - load_seconds,
        trace=trace,
        policy=policy,
    )


def _check_not_negative(**options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not value >= 0:
            raise ModelError(f"the {name.replace('_', ' ')} must be 0 or more, not {value!r}")


def _completed(target: Target, model: Model) -> Target:
    if model.is_pomdp and target.bellman_error is not None:
        raise ModelError(f"a Bellman error applies to an MDP, and {model.name} is a POMDP")
    if not model.is_pomdp and target.trials is not None:
        raise ModelError(f"a number of trials applies to a POMDP, and {model.name} is an MDP")
    if target != Target():
        return target
    if model.tolerance is not None and not model.is_pomdp and model.horizon is None:
        return Target(bellman_error=model.tolerance)
    return Target(precision=DEFAULT_PRECISION)


def _without_distant_horizon(model: Model, progress: Progress) -> Model:
    """A horizon that the discount hides is dropped, so that all steps share their bounds."""
    assert model.discount is not None
    if not model.horizon or (weight := model.discount**model.horizon) > _NEGLIGIBLE_WEIGHT:
        return model
    progress.truncation = weight * sum(map(abs, (*model.value_range(None), *model.value_range(0))))
    return dataclasses.replace(model, horizon=None)
