"""What a solver gives back, and what can be done with it: asking, running, simulating, saving."""

from ddplan.policy.agent import Agent
from ddplan.policy.base import Decision
from ddplan.policy.belief import Belief, BeliefTracker
from ddplan.policy.mdp import MdpPolicy
from ddplan.policy.pomdp import AlphaVector, PomdpPolicy
from ddplan.policy.result import Result, Status, StopReason
from ddplan.policy.sarsop import export_sarsop_policy
from ddplan.policy.simulation import Simulation, Transition, simulate
from ddplan.policy.storage import load_policy, save_policy

__all__ = [
    "Agent",
    "AlphaVector",
    "Belief",
    "BeliefTracker",
    "Decision",
    "MdpPolicy",
    "PomdpPolicy",
    "Result",
    "Simulation",
    "Status",
    "StopReason",
    "Transition",
    "export_sarsop_policy",
    "load_policy",
    "save_policy",
    "simulate",
]
