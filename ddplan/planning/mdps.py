from ddplan.model import Model
from ddplan.model.diagrams import DiagramDynamics
from ddplan.planning.request import Request
from ddplan.policy import MdpPolicy, StopReason
from ddplan.policy.progress import Progress
from ddplan.spudd import Spudd


class MdpSolve:
    def __init__(self, model: Model, request: Request, progress: Progress) -> None:
        self.manager = model.manager
        self.representation = DiagramDynamics.name
        self._solver = Spudd(DiagramDynamics(model), progress)

    def run(self) -> StopReason:
        return self._solver.run()

    def policy(self) -> MdpPolicy:
        return self._solver.policy()
