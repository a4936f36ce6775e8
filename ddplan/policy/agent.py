"""A policy at work in the user's own loop."""

from collections.abc import Hashable, Mapping
from typing import Any

from ddplan.add import Variable
from ddplan.model import ModelError
from ddplan.model.model import Seen
from ddplan.policy.base import Decision
from ddplan.policy.belief import Belief
from ddplan.policy.mdp import MdpPolicy
from ddplan.policy.pomdp import PomdpPolicy


class Agent:
    """Call `act`, then `observe` what followed, and so on. It keeps the belief, or an MDP's state,
    and counts the steps.

    If the agent sees anything at the start, which is the state of an MDP or the observed variables
    of a POMDP, `observe` that first. An error leaves the agent as it was.
    """

    def __init__(self, policy: MdpPolicy | PomdpPolicy) -> None:
        self.policy = policy
        self.reset()

    def reset(self) -> None:
        """Begin a new episode."""
        self.steps_taken = 0
        self._situation: Any = None
        self._last_action: str | None = None
        if isinstance(self.policy, PomdpPolicy) and not self.policy.model.observed:
            self._situation = self.policy.start()

    @property
    def expects(self) -> tuple[Variable, ...]:
        """The variables whose values the next `observe` takes."""
        return self.policy.model.sights(self._situation is None)

    @property
    def has_started(self) -> bool:
        return self._situation is not None

    @property
    def steps_to_go(self) -> int | None:
        horizon = self.policy.model.horizon
        return None if horizon is None else horizon - self.steps_taken

    @property
    def belief(self) -> Belief:
        if not isinstance(self.policy, PomdpPolicy):
            raise ModelError("the agent of an MDP sees the state, and has no belief")
        return self._known()

    def act(self) -> str:
        """The policy's action. Asking again gives the same one."""
        if isinstance(self.policy, PomdpPolicy):
            self._last_action = self.policy.action(self._known())
        else:
            self._last_action = self.policy.action(self._known(), self.steps_to_go)
        return self._last_action

    def observe(self, seen: Seen, action: str | None = None) -> None:
        """Take in what was seen. Give `action` if the one taken was not the one from `act`."""
        action = self._last_action if action is None else action
        is_first = self._situation is None
        if action is None and not is_first:
            raise ModelError("call `act` before `observe`, or say which `action` was taken")
        if isinstance(self.policy, MdpPolicy):
            state = self.policy.model.checked_sight(seen, is_first)
            self.policy.check_covers(state)
            self._situation = state
        elif is_first:
            self._situation = self.policy.start(seen)
        else:
            self._situation = self._situation.update(action, seen)
        self.steps_taken += not is_first
        self._last_action = None

    def decide(self) -> Decision:
        """What `act` would give, with every action's value."""
        if isinstance(self.policy, PomdpPolicy):
            return self.policy.decide(self._known())
        return self.policy.decide(self._known(), self.steps_to_go)

    def action_values(self) -> Mapping[str, float]:
        return self.decide().values

    def marginals(self) -> dict[str, dict[Hashable, float]]:
        """The probability of each value of each state variable."""
        if isinstance(self.policy, PomdpPolicy):
            return self.belief.marginals()
        state = self._known()
        return {x.name: {v: float(v == seen) for v in x.values} for x, seen in state.items()}

    def _known(self) -> Any:
        if self._situation is None:
            names = ", ".join(variable.name for variable in self.expects)
            raise ModelError(f"first `observe` the start values of {names}")
        return self._situation
