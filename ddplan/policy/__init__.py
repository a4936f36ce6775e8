"""What a solver gives back: bounds, and a policy that can be asked what to do."""

from ddplan.policy.belief import Belief
from ddplan.policy.decision import Decision
from ddplan.policy.mdp import MdpPolicy
from ddplan.policy.pomdp import AlphaVector, PomdpPolicy
from ddplan.policy.result import Result, Status, StopReason

__all__ = [
    "AlphaVector",
    "Belief",
    "Decision",
    "MdpPolicy",
    "PomdpPolicy",
    "Result",
    "Status",
    "StopReason",
]
