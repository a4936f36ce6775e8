"""Exporting a policy as the XML of APPL's SARSOP."""

import math
import os
import re
from xml.sax.saxutils import quoteattr

import numpy as np
from numpy.typing import NDArray

from ddplan.model import ModelError
from ddplan.policy.atomic import replacing
from ddplan.policy.locking import exclusive
from ddplan.policy.mdp import MdpPolicy
from ddplan.policy.pomdp import PomdpPolicy

MAX_STATES = 1 << 24
MAX_NUMBERS = 1 << 28


@exclusive
def export_sarsop_policy(policy: MdpPolicy | PomdpPolicy, path: str | os.PathLike[str]) -> None:
    """Write a stationary POMDP policy for `pomdpeval` and `pomdpsim`, as rewards.

    APPL numbers the observed states and the hidden ones apart, each with the first declared
    variable changing slowest. A vector is written for each observed state that it is useful in.
    """
    model = policy.model
    if not isinstance(policy, PomdpPolicy):
        raise ModelError(f"SARSOP's policy format is for POMDPs, and {model.name} is an MDP")
    if model.horizon is not None:
        raise ModelError("SARSOP's policy format cannot hold a policy that has a horizon")
    if model.state_count > MAX_STATES:
        raise ModelError(f"SARSOP's policy format lists the states; the limit is {MAX_STATES:,}")
    hidden = [x for x in model.states if x not in model.observed]
    length = math.prod(x.size for x in hidden)
    floor = float(model.manager.constant(model.value_range(None)[0]))
    vectors = policy.vectors()
    blocks: list[tuple[int, int, NDArray[np.float64]]] = []
    for vector in vectors:
        values = vector.values.to_numpy([*model.observed, *hidden]).reshape(-1, length)
        # The last one goes everywhere, so that no observed state is left without a vector.
        useful = np.flatnonzero((values > floor).any(1) | (vector is vectors[-1]))
        blocks += zip([vector.action] * len(useful), useful.tolist(), values[useful], strict=True)
        if len(blocks) * length > MAX_NUMBERS:
            raise ModelError(f"in SARSOP's format this policy has over {MAX_NUMBERS:,} numbers")

    name = quoteattr(re.sub(r"[^\w.-]", "_", model.name, flags=re.ASCII))
    with replacing(path) as file:
        file.write(
            '<?xml version="1.0" encoding="ISO-8859-1"?>\n'
            f'<Policy version="0.1" type="value" model={name}>\n'
            f'<AlphaVector vectorLength="{length}" numObsValue="{model.state_count // length}" '
            f'numVectors="{len(blocks)}">\n'.encode()
        )
        for action, observed, row in blocks:
            distinct, positions = np.unique(row, return_inverse=True)
            numbers = " ".join(np.array([repr(x) for x in distinct.tolist()], object)[positions])
            line = f'<Vector action="{action}" obsValue="{observed}">{numbers} </Vector>\n'
            file.write(line.encode())
        file.write(b"</AlphaVector>\n</Policy>\n")
