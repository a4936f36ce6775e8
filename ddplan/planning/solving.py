"""From a model to a result."""

import math
import numbers
import typing
from collections.abc import Callable, Collection

from ddplan.add.variable import suggestion
from ddplan.model import Model, ModelError
from ddplan.model.reduction import check_reductions
from ddplan.planning import limits
from ddplan.planning.mdps import MdpSolve
from ddplan.planning.pomdps import PomdpSolve
from ddplan.planning.request import Representation, Request
from ddplan.policy import Result, Status
from ddplan.policy.progress import Progress, Target

DEFAULT_PRECISION = 1e-3
DEFAULT_HSVI_SECONDS = 60.0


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
    representation: Representation = "auto",
    all_states: bool = False,
    skip_reductions: Collection[str] = (),
    threads: int | None = None,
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

    The model is reduced first. An MDP's policy then covers the states that can be reached from the
    start, unless `all_states` is set. `skip_reductions` may name "irrelevant", "transient",
    "reachability" and "observed". `threads`, by default one a core, never changes the answer.
    """
    if not isinstance(model, Model):
        raise TypeError("expected a Model, from `ddplan.load(...)` or a builder's `build()`")
    if representation not in (known := typing.get_args(Representation)):
        hint = suggestion(representation, known)
        raise ModelError(f"there is no representation {representation!r}{hint}")
    check_reductions(skip_reductions)
    if threads is not None and not (isinstance(threads, numbers.Integral) and threads >= 1):
        raise ModelError(f"the number of threads must be 1 or more, not {threads!r}")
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

    skipped = frozenset([*skip_reductions, *["reachability"] * all_states])
    request = Request(representation, skipped, threads or limits.usable_cores(), time_limit)

    with model.manager.lock, limits.one_blas_thread():
        proved = model.manager.store.with_stack(lambda: Progress(model, target, load_seconds))
        solver = (PomdpSolve if model.is_pomdp else MdpSolve)(model, request, proved)
        reason = limits.supervise(solver.run, solver.manager, proved, time_limit, memory, progress)
        policy = solver.policy()
    proved.record()
    trace = proved.trace()
    seconds, lower, upper = trace[-1]
    policy.declared, policy.bounds = declared, (lower, upper)
    return Result(
        solver="hsvi" if model.is_pomdp else "spudd",
        representation=solver.representation,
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
