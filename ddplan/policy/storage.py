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

from ddplan.add import Diagram
from ddplan.add.kernels.tables import LEAF
from ddplan.add.kernels.transfer import ROW
from ddplan.model import Model, ModelError
from ddplan.policy.atomic import replacing
from ddplan.policy.fingerprint import fingerprint
from ddplan.policy.iterates import Iterates
from ddplan.policy.locking import exclusive
from ddplan.policy.mdp import MdpPolicy
from ddplan.policy.pomdp import AlphaVector, PomdpPolicy

FORMAT = "ddplan policy"
VERSION = 1
_DAMAGE = (ArithmeticError, AttributeError, EOFError, LookupError, RuntimeError, TypeError)


@exclusive
def save_policy(policy: MdpPolicy | PomdpPolicy, path: str | os.PathLike[str]) -> None:
    """Write the policy to one file, whole or not at all."""
    model = policy.model
    numbers: dict[Diagram, int] = {}

    def number(f: Diagram) -> int:
        return numbers.setdefault(f, len(numbers))

    def described(iterates: Iterates[Diagram]) -> dict[str, Any]:
        change = [iterates.low, iterates.high] if iterates.count else None
        values = [number(f) for [f] in iterates.history]
        return {"backups": iterates.count, "change": change, "values": values}

    header: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "model": {"name": model.name, "fingerprint": fingerprint(model)},
        "declared": _settings(*policy.declared),
        "solved": _settings(model.discount, model.horizon),
        "bounds": policy.bounds,
    }
    if isinstance(policy, MdpPolicy):
        header["iterates"] = policy.iterates and described(policy.iterates)
    else:
        header["blind"] = [[action, described(values)] for action, values in policy.blind.items()]
        header["stages"] = [
            [steps, [[vector.action, number(vector.values)] for vector in vectors]]
            for steps, vectors in policy.searched.items()
        ]
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as file:
        np.savez(file, header=text, **_node_arrays(model, list(numbers)))  # type: ignore[arg-type]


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
            policy = _policy(header, solved, _diagrams(model, archive))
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
    _require(header["format"] == FORMAT)
    if header["version"] != VERSION:
        raise ModelError(f"its format, version {int(header['version'])}, needs a later ddplan")
    made_for = f"this policy was made for another model, named {str(header['model']['name'])!r}"
    if header["model"]["fingerprint"] != fingerprint(model):
        raise ModelError(f"{made_for}, whose names or numbers differ from those of this one")
    if _settings(model.discount, model.horizon) not in (header["declared"], header["solved"]):
        raise ModelError(f"{made_for}, whose discount or horizon differs from that of this one")
    _require(header["solved"]["discount"] < 1 or header["solved"]["horizon"] is not None)


def _state_levels(model: Model) -> NDArray[np.int64]:
    """The file numbers the bits of the state variables in declared order, whatever their levels."""
    encodings = [x.encoding for x in model.states]
    return np.array([e.level + i for e in encodings for i in range(len(e.bits))], np.int64)


def _node_arrays(model: Model, diagrams: list[Diagram]) -> dict[str, NDArray[Any]]:
    rows, roots = model.manager.store.export([f.node for f in diagrams])
    is_leaf = rows["level"] == LEAF
    # Leaves come first. That keeps children before their parents.
    order = np.concatenate([np.flatnonzero(is_leaf), np.flatnonzero(~is_leaf)])
    position = np.empty(len(rows), "<i4")
    position[order] = np.arange(len(rows))
    levels = _state_levels(model)
    bit_at = np.zeros(len(model.manager.layout.owners), "<i4")
    bit_at[levels] = np.arange(len(levels))
    return {
        "leaves": rows["value"][is_leaf].astype("<f8"),
        "bits": bit_at[rows["level"][~is_leaf]],
        "lows": position[rows["low"][~is_leaf]],
        "highs": position[rows["high"][~is_leaf]],
        "roots": position[roots],
    }


def _diagrams(model: Model, archive: Any) -> list[Diagram]:
    """Kernels trust their input, so every number is checked here."""
    leaves, levels = archive["leaves"], _state_levels(model)
    bits, lows, highs, roots = (archive[name] for name in ("bits", "lows", "highs", "roots"))
    _require(leaves.ndim == 1 and leaves.dtype == "<f8" and np.isfinite(leaves).all())
    rows = np.zeros(len(leaves) + len(bits), ROW)
    own = np.arange(len(leaves), len(rows))
    for numbers, limit in [(bits, len(levels)), (lows, own), (highs, own), (roots, len(rows))]:
        _require(numbers.ndim == 1 and numbers.dtype == "<i4")
        _require(((numbers >= 0) & (numbers < limit)).all())
    rows["level"][: len(leaves)], rows["value"][: len(leaves)] = LEAF, leaves
    rows["level"][own], rows["low"][own], rows["high"][own] = levels[bits], lows, highs
    made = model.manager.store.load(rows)
    return [model.manager.hold(node) for node in made[roots].tolist()]


def _policy(header: Any, model: Model, diagrams: list[Diagram]) -> MdpPolicy | PomdpPolicy:
    action: Callable[[Any], int] = range(len(model.actions)).index

    def iterates(described: Any) -> Iterates[Diagram]:
        history = [(diagrams[number],) for number in described["values"]]
        count = int(described["backups"])
        _require(len(history) == (2 if model.horizon is None else count + 1))
        _require(count > 0 or model.horizon == 0)
        low, high = map(float, described["change"]) if count else (-math.inf, math.inf)
        assert model.discount is not None
        return Iterates(model.discount, model.horizon, history, count, low, high)

    if not model.is_pomdp:
        return MdpPolicy(model, iterates(header["iterates"]) if header["iterates"] else None)
    searched = {
        steps: [AlphaVector(action(a), diagrams[number]) for a, number in vectors]
        for steps, vectors in header["stages"]
    }
    return PomdpPolicy(model, searched, {action(a): iterates(it) for a, it in header["blind"]})


def _require(holds: object) -> None:
    if not holds:
        raise ValueError("the file contradicts itself")
