"""The policy file. docs/policies.md describes its format."""

import dataclasses
import json
import math
import os
import zipfile
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ddplan.add import Diagram, Manager
from ddplan.model import Model, ModelError
from ddplan.model.arrays.states import StateList
from ddplan.model.reduction.ordering import copy_into, declare
from ddplan.policy.atomic import replacing
from ddplan.policy.fingerprint import fingerprint
from ddplan.policy.iterates import Iterates
from ddplan.policy.locking import exclusive
from ddplan.policy.mdp import MdpPolicy
from ddplan.policy.pomdp import PomdpPolicy
from ddplan.policy.solution import Solution
from ddplan.policy.stored_diagrams import node_arrays, read_diagrams, require
from ddplan.policy.stored_vectors import VectorReader, VectorWriter

FORMAT = "ddplan policy"
VERSION = 2
_DAMAGE = (ArithmeticError, AttributeError, EOFError, LookupError, RuntimeError, TypeError)


class _Contents:
    """Numbers what the header refers to."""

    def __init__(self) -> None:
        self.diagrams: dict[Diagram, int] = {}
        self.arrays: dict[str, NDArray[Any]] = {}

    def diagram(self, f: Diagram) -> int:
        return self.diagrams.setdefault(f, len(self.diagrams))

    def array(self, f: NDArray[Any]) -> int:
        self.arrays[f"array{len(self.arrays)}"] = np.asarray(f, f.dtype.newbyteorder("<"))
        return len(self.arrays) - 1


@exclusive
def save_policy(policy: MdpPolicy | PomdpPolicy, path: str | os.PathLike[str]) -> None:
    """Write the policy to one file, whole or not at all."""
    model = policy.model
    contents = _Contents()
    header: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "model": {"name": model.name, "fingerprint": fingerprint(model)},
        "declared": _settings(*policy.declared),
        "solved": _settings(model.discount, model.horizon),
        "bounds": policy.bounds,
    }
    if isinstance(policy, MdpPolicy):
        header |= _describe_solution(policy.solution, contents)
        model = policy.solution.model
    else:
        number = VectorWriter(policy, contents.diagram, contents.array)
        header["blind"] = [[a, _described(values, number)] for a, values in policy.blind.items()]
        header["stages"] = [[steps, number.stage(each)] for steps, each in policy.searched.items()]
        header["listed"] = number.listed
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    arrays = node_arrays(model, list(contents.diagrams)) | contents.arrays
    with replacing(path) as file:
        np.savez(file, header=text, **arrays)  # type: ignore[arg-type]


def load_policy(path: str | os.PathLike[str], model: Model) -> MdpPolicy | PomdpPolicy:
    """Read a policy for `model`. A file for any other model is refused, and no file runs code."""
    try:
        with (
            model.manager.lock,
            open(path, "rb") as file,
            np.lib.npyio.NpzFile(file, allow_pickle=False) as archive,
        ):
            header = json.loads(archive["header"].tobytes())
            _check_header(header, model)
            discount, horizon = header["solved"]["discount"], header["solved"]["horizon"]
            solved = dataclasses.replace(model, discount=discount, horizon=horizon)
            policy: MdpPolicy | PomdpPolicy
            if model.is_pomdp:
                policy = _pomdp_policy(header, solved, archive)
            else:
                policy = MdpPolicy(solved, _solution(header, solved, archive))
            policy.declared = header["declared"]["discount"], header["declared"]["horizon"]
            lower, upper = map(float, header["bounds"])
            policy.bounds = lower, upper
            return policy
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror or error}") from None
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, *_DAMAGE) as error:
        raise ModelError(f"{path}: this is not a ddplan policy, or it is damaged") from error


def _settings(discount: float | None, horizon: int | None) -> dict[str, Any]:
    return {"discount": discount and float(discount), "horizon": horizon and int(horizon)}


def _check_header(header: Any, model: Model) -> None:
    require(header["format"] == FORMAT)
    if header["version"] not in range(1, VERSION + 1):
        raise ModelError(f"its format, version {int(header['version'])}, needs a later ddplan")
    made_for = f"this policy was made for another model, named {str(header['model']['name'])!r}"
    if header["model"]["fingerprint"] != fingerprint(model):
        raise ModelError(f"{made_for}, whose names or numbers differ from those of this one")
    if _settings(model.discount, model.horizon) not in (header["declared"], header["solved"]):
        raise ModelError(f"{made_for}, whose discount or horizon differs from that of this one")
    require(header["solved"]["discount"] < 1 or header["solved"]["horizon"] is not None)


def _described(iterates: Iterates[Any], number: Callable[[Any], Any]) -> dict[str, Any]:
    change = [iterates.low, iterates.high] if iterates.count else None
    values = [number(f) for iterate in iterates.history for f in iterate]
    parts = len(iterates.history[0])
    return {"backups": iterates.count, "change": change, "values": values, "parts": parts}


def _iterates(described: Any, model: Model, function: Callable[[int], Any]) -> Iterates[Any]:
    parts, functions = described.get("parts", 1), list(map(function, described["values"]))
    require(len(functions) % parts == 0)
    history = [tuple(functions[first : first + parts]) for first in range(0, len(functions), parts)]
    count = int(described["backups"])
    require(len(history) == (2 if model.horizon is None else count + 1))
    require(count > 0 or model.horizon == 0)
    low, high = map(float, described["change"]) if count else (-math.inf, math.inf)
    assert model.discount is not None
    return Iterates(model.discount, model.horizon, history, count, low, high)


def _describe_solution(solution: Solution, contents: _Contents) -> dict[str, Any]:
    own, states, choices = solution.model, solution.states, solution.choices
    in_order = sorted(own.states, key=lambda x: x.encoding.level)
    positions = {x: position for position, x in enumerate(own.states)}
    number = contents.diagram if states is None else contents.array
    return {
        "order": [positions[x] for x in in_order],
        "reachable": None if solution.reachable is None else contents.diagram(solution.reachable),
        "listed": states
        and {
            "variables": [positions[x] for x in states.variables],
            "only_reachable": states.reachable is not None,
        },
        "iterates": solution.iterates and _described(solution.iterates, number),
        "choices": None if choices is None else list(map(number, choices)),
        "merged": solution.is_merged,
    }


def _solution(header: Any, model: Model, archive: Any) -> Solution:
    """Version 1 has only `iterates`."""
    own = model
    if "order" in header:
        require(sorted(header["order"]) == list(range(len(model.states))))
        manager = Manager(model.manager.layout.backend)
        declare(manager, [model.states[position] for position in header["order"]])
        own = copy_into(model, manager)
    diagrams = read_diagrams(own, archive)
    reachable = None if header.get("reachable") is None else diagrams[header["reachable"]]
    require(reachable is None or reachable.leaves.tolist() == [0, 1])
    states = None
    if listed := header.get("listed"):
        kept = tuple(dict.fromkeys(own.states[position] for position in listed["variables"]))
        among = reachable if listed["only_reachable"] else None
        require(among is None or set(among.support) <= set(kept))
        states = StateList(dataclasses.replace(own, states=kept), among)

    def function(number: int, dtype: str = "<f8") -> Any:
        if states is None:
            return diagrams[number]
        array = archive[f"array{int(number)}"]
        require(array.shape == (states.count,) and array.dtype == dtype)
        require(np.isfinite(array).all())
        return array

    iterates = _iterates(header["iterates"], own, function) if header["iterates"] else None
    choices = header.get("choices")
    if choices is not None:
        choices = [function(number, "<i2") for number in choices]
        require(iterates and len(choices) == len(iterates.history) - 1)
        require(all(f.min() >= 0 and f.max() < len(model.actions) for f in choices))
    return Solution(own, reachable, iterates, choices, states, bool(header.get("merged")))


def _pomdp_policy(header: Any, model: Model, archive: Any) -> PomdpPolicy:
    read = VectorReader(model, header.get("listed"), read_diagrams(model, archive), archive)
    action: Callable[[Any], int] = range(len(model.actions)).index
    searched = {steps: read.stage(vectors) for steps, vectors in header["stages"]}
    blind = {action(a): _iterates(it, model, read) for a, it in header["blind"]}
    return PomdpPolicy(model, searched, blind)
