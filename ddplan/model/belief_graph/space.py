"""What the POMDP solver needs of a representation, beyond `representation.Dynamics`."""

from collections.abc import Sequence
from typing import Protocol

from ddplan.add import Diagram
from ddplan.model.arrays.beliefs.export import Listed
from ddplan.model.belief_graph.pool import List, new_pool
from ddplan.model.belief_graph.records import Edge, Graph, PlanRows
from ddplan.model.model import Model
from ddplan.model.representation import Dynamics, F

_CYCLES_PER_WORK = 80
_CYCLES_BETWEEN_REPORTS = 1 << 20
_PRUNING_SLACK = 16
_FIRST_WIDTH = 32
"""How many observations an edge tells apart until a trial wants one of the rest."""


class Initial(Protocol[F]):
    """Bounds that hold at every belief, for a number of steps to go or for ever."""

    def action_bounds(self, steps: int | None) -> list[F]:
        """For each action, a vector over its value. Their maximum gives the corners."""

    def blind_bounds(self, steps: int | None) -> dict[int, tuple[F, float]]:
        """For some actions, a vector and an offset whose sum is under the value of repeating it."""


class BeliefSpace(Dynamics[F], Protocol[F]):
    """The model as a POMDP. A step is the joint P(next state, observation | state, action)."""

    @property
    def graph(self) -> Graph:
        """Its callbacks are the rest of this interface."""

    def start(self, initial: Initial[F]) -> Edge:
        """The first beliefs: one for each start value of the observed variables."""

    def informed_backup(self, bounds: Sequence[F]) -> tuple[F, ...]:
        """One step of the fast informed bound, which has a function for each action."""

    def informed_work(self, backup_work: float) -> float:
        """An estimate of the work of that step, given that of a backup of the MDP."""

    def export(self, f: F, rest: float) -> Diagram | Listed:
        """For a policy. `rest` is the number for the states that `f` says nothing of."""

    def export_plans(self, plans: PlanRows) -> Sequence[Diagram | Listed]:
        """The vectors of some in one group. Outside its mask, each is what any policy earns."""


class GraphKeeper:
    """What every `BeliefSpace` does for its graph."""

    def __init__(self, model: Model, graph: Graph) -> None:
        self.graph, self._manager = graph, model.manager
        graph.pool, graph.followed, graph.stale = new_pool(), List(), List()
        graph.discount, graph.action_count = model.discount, len(model.actions)
        graph.first_width, graph.cycles_between_reports = _FIRST_WIDTH, _CYCLES_BETWEEN_REPORTS
        graph.pruning_slack, graph.report = _PRUNING_SLACK, self._report

    @property
    def work(self) -> int:
        return self._manager.work + self.graph.cycles // _CYCLES_PER_WORK

    def _report(self) -> None:
        work, self.graph.cycles = divmod(self.graph.cycles, _CYCLES_PER_WORK)
        self._manager.checkpoint(work)
