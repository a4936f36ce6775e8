"""The MDP solvers that ddplan runs beside. They use ddplan only to read a model's tables."""
