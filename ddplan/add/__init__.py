"""Algebraic decision diagrams: functions from named variables to floats, on top of `dd`.

>>> manager = Manager()
>>> door = manager.variable("door", ["open", "ajar", "shut"])
>>> windy = manager.variable("windy")
>>> draught = door.select({"open": 2, "ajar": 1, "shut": 0}) * where(windy.eq(True), 3, 1)
>>> draught.max(windy).to_numpy()
array([6., 3., 0.])
"""

from ddplan.add.conditions import Condition
from ddplan.add.diagram import Diagram, Operand
from ddplan.add.entries import TooManyEntriesError
from ddplan.add.functions import argmax, maximum, minimum, product, total, where
from ddplan.add.kernels.nodes import RESOLUTION
from ddplan.add.kernels.sparse import ANY
from ddplan.add.kernels.tables import HaltedError, OverBudgetError
from ddplan.add.manager import Manager
from ddplan.add.prepared import Scope, Substitution
from ddplan.add.resources import memory_limit
from ddplan.add.variable import Variable

__all__ = [
    "ANY",
    "RESOLUTION",
    "Condition",
    "Diagram",
    "HaltedError",
    "Manager",
    "Operand",
    "OverBudgetError",
    "Scope",
    "Substitution",
    "TooManyEntriesError",
    "Variable",
    "argmax",
    "maximum",
    "memory_limit",
    "minimum",
    "product",
    "total",
    "where",
]
