"""Running a policy in a model, as the user wrote it, to see what it earns."""

from ddplan.policy.simulation.outcome import Simulation, Transition
from ddplan.policy.simulation.simulator import simulate

__all__ = ["Simulation", "Transition", "simulate"]
