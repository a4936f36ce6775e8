"""A model with one state variable, from plain matrices."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ddplan.add import Diagram, Variable
from ddplan.model.builder import ModelBuilder
from ddplan.model.errors import ModelError
from ddplan.model.model import Model, Objective


def from_arrays(
    transitions: Sequence[Any],
    rewards: Sequence[Any],
    sensors: Sequence[Any] | None = None,
    *,
    start: Any = None,
    discount: float | None = None,
    horizon: int | None = None,
    objective: Objective = "reward",
    states: Sequence[Hashable] | None = None,
    actions: Sequence[str] | None = None,
    observations: Sequence[Hashable] | None = None,
    name: str = "model",
) -> Model:
    """An MDP or, given `sensors`, a POMDP. Each operand has an array for each action: from numpy,
    from `scipy.sparse`, or as nested lists.

    `transitions[a][s, t]` is the probability of going from s to t, and `sensors[a][t, o]` that of
    then seeing o. `rewards[a][s]`, or `rewards[a][s, t]`, is a cost if that is the `objective`.
    `start` has a probability for each state, and is uniform by default. `states`, `actions` and
    `observations` are names, by default the positions.
    """
    given = {"transitions": transitions, "rewards": rewards, "sensors": sensors}
    arrays = {key: _by_action(key, each) for key, each in given.items() if each is not None}
    count = len(arrays["transitions"])
    names = [str(a) for a in (range(count) if actions is None else actions)]
    for key, each in {**arrays, "actions": names}.items():
        if len(each) != count:
            raise ModelError(
                f"{key} must have one entry for each of {count} actions, not {len(each)}"
            )

    builder = ModelBuilder(name, discount=discount, horizon=horizon, objective=objective)
    if sensors is not None:
        seen = range(arrays["sensors"][0].shape[-1]) if observations is None else observations
        observation = builder.observation("observation", seen)
    builder.actions(*names)
    state = builder.state(
        "state", range(arrays["transitions"][0].shape[0]) if states is None else states
    )
    if start is not None:
        builder.start(state, _diagram("start", _array("start", start), [state]))
    pay = builder.reward if objective == "reward" else builder.cost
    for index, action in enumerate(names):
        step, paid = arrays["transitions"][index], arrays["rewards"][index]
        builder.transition(state, _diagram("transitions", step, [state, state.next]), when=action)
        pay(
            _diagram("rewards", paid, [state, state.next][: paid.ndim]), when=action, name=objective
        )
        if sensors is not None:
            table = _diagram("sensors", arrays["sensors"][index], [state.next, observation])
            builder.observe(observation, table, when=action)
    return builder.build()


def _by_action(what: str, arrays: Any) -> list[Any]:
    each = [_array(what, array) for array in arrays] if np.iterable(arrays) else []
    if not each or not all(array.ndim for array in each):
        raise ModelError(f"{what} must have an array for each action")
    return each


def _array(what: str, array: Any) -> Any:
    try:
        return array if hasattr(array, "tocoo") else np.asarray(array, np.float64)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{what}: {error}") from None


def _diagram(what: str, array: Any, axes: list[Variable]) -> Diagram:
    if array.shape != (shape := tuple(x.size for x in axes)):
        raise ModelError(f"an array in {what} has the shape {array.shape}, not {shape}")
    if isinstance(array, np.ndarray):
        return axes[0].manager.from_numpy(array, axes)
    entries = array.tocoo(copy=True)
    entries.sum_duplicates()
    return axes[0].manager.from_entries(axes, np.transpose(entries.coords), entries.data)
