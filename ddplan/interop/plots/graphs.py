"""A value function or a policy as a graph with the model's own names."""

import heapq
import itertools
import math
from collections.abc import Sequence

from ddplan.add import Diagram, drawing
from ddplan.add.drawing import MAX_NODES, Dot, listing
from ddplan.interop.plots.pictures import Picture
from ddplan.model import Model, ModelError
from ddplan.model.diagrams.filtering import Posteriors
from ddplan.policy import Belief, MdpPolicy, PomdpPolicy
from ddplan.policy.mdp import NO_ACTION

_UNREACHABLE = "unreachable"
_BRANCHES = 4
_MARGINALS = 3
_INTEREST_OF_MORE_OF_THE_SAME = 0.1
"""Otherwise a policy that mostly waits would be drawn doing nothing else."""
_START = -1


def plot_values(
    policy: MdpPolicy | PomdpPolicy, steps_to_go: int | None = None, max_nodes: int = MAX_NODES
) -> Picture:
    """An MDP's value function as a decision diagram, to four digits."""
    if not isinstance(policy, MdpPolicy):
        raise ModelError(f"{policy.model.name} is a POMDP, whose values are alpha vectors")

    def namer(values: Sequence[float]) -> str:
        known = [value for value in values if not math.isnan(value)]
        return drawing.value_range(known) if known else _UNREACHABLE

    with policy.model.manager.lock:
        values = policy.value_diagram(steps_to_go).map(lambda xs: [float(f"{x:.4g}") for x in xs])
        what = "value" if policy.model.objective == "reward" else "cost"
        return Picture(dot=drawing.to_dot(values, max_nodes, namer, f"{policy.model.name}: {what}"))


def plot_policy(
    policy: MdpPolicy | PomdpPolicy, steps_to_go: int | None = None, max_nodes: int = MAX_NODES
) -> Picture:
    """An MDP's actions as a decision diagram. For a POMDP, the graph of the likeliest beliefs that
    the policy meets from the start, each with its action."""
    model = policy.model
    title = f"{model.name}: policy"

    def namer(actions: Sequence[float]) -> str:
        names = [model.actions[int(action)].name for action in actions if action != NO_ACTION]
        return listing(names or [_UNREACHABLE])

    with model.manager.lock:
        if isinstance(policy, MdpPolicy):
            actions = policy.action_diagram(steps_to_go)
            return Picture(dot=drawing.to_dot(actions, max_nodes, namer, title))
        if steps_to_go not in (None, model.horizon):
            raise ModelError("a POMDP's policy graph begins at the start, with every step to go")
        return Picture(dot=_PolicyGraph(policy, max_nodes, title).drawn())


class _PolicyGraph:
    """Equal beliefs share a node, so every path is one that the agent really takes."""

    def __init__(self, policy: PomdpPolicy, max_nodes: int, title: str) -> None:
        self._policy, self._max_nodes, self._dot = policy, max_nodes, Dot(title)
        self._numbers: dict[tuple[Diagram, int], int] = {}
        self._waiting: list[tuple[float, int, int, Belief, float, str]] = []
        self._order = itertools.count()
        self._left: dict[int, float] = {}
        """For each node, the probability of the branches that are not drawn."""

    def drawn(self) -> str:
        policy, dot, bayes = self._policy, self._dot, self._policy.tracker.filter
        dot.node(_START, "start", shape="plaintext")
        self._offer(_START, bayes.posteriors(None, None), 1.0, 0)
        while self._waiting:
            weight, _, source, belief, chance, label = heapq.heappop(self._waiting)
            key = belief.diagram, belief.steps_taken if policy.model.horizon else 0
            if key not in self._numbers:
                if len(self._numbers) >= self._max_nodes:
                    continue
                self._add(self._numbers.setdefault(key, len(self._numbers)), belief, -weight)
            self._left[source] -= chance
            dot.edge(source, self._numbers[key], label, penwidth=f"{0.5 + 1.5 * chance:.2g}")
        for end, (source, chance) in enumerate(self._left.items(), 2):
            if chance > 1e-9:
                dot.node(-end, "…", shape="plaintext", width="0", height="0")
                dot.edge(source, -end, f"{chance:.2g}", style="dashed", color="gray50")
        return str(dot)

    def _add(self, number: int, belief: Belief, weight: float) -> None:
        model = self._policy.model
        if belief.steps_taken == model.horizon:
            self._dot.node(number, "\n".join(["(end)", *_likeliest(belief)]), shape="box")
            return
        action = self._policy.action(belief)
        text = "\n".join([action, "", *_likeliest(belief)]).strip()
        self._dot.node(number, text, shape="box", style="rounded")
        after = self._policy.tracker.filter.posteriors(belief.diagram, model.action_index(action))
        self._offer(number, after, weight * (model.discount or 1), belief.steps_taken + 1, action)

    def _offer(
        self, source: int, branches: Posteriors, weight: float, steps: int, action: str = ""
    ) -> None:
        policy, self._left[source] = self._policy, 1.0
        likeliest = heapq.nlargest(_BRANCHES, branches.items(), key=lambda item: item[1][0])
        sights = [_sight(policy.model, seen) for _, (_, seen) in likeliest]
        for (diagram, (chance, _)), sight in zip(likeliest, sights, strict=True):
            telling = [part for part in sight if not all(part in other for other in sights)]
            label = f"{listing(telling, 40)}\n{chance:.2g}" if len(branches) > 1 else ""
            belief = Belief(policy.tracker, diagram, steps)
            is_change = steps == policy.model.horizon or policy.action(belief) != action
            interest = weight * chance * (1 if is_change else _INTEREST_OF_MORE_OF_THE_SAME)
            entry = -interest, next(self._order), source, belief, chance, label
            heapq.heappush(self._waiting, entry)


def _sight(model: Model, seen: Diagram) -> list[str]:
    """`seen` is 1 for what leads down a branch."""
    variables, parts = seen.support, []
    for x in variables:
        possible = seen.max([y for y in variables if y is not x]).to_numpy([x])
        if not possible.all():
            values = listing(itertools.compress(x.values, possible), 20)
            parts.append(values if len(model.sights(False)) == 1 else f"{x.name} = {values}")
    return parts


def _likeliest(belief: Belief) -> list[str]:
    """The likeliest value of each of a few variables, those seen first."""
    lines = []
    for x in dict.fromkeys([*belief.model.observed, *belief.model.states]):
        value, chance = max(belief.marginal(x).items(), key=lambda item: item[1])
        lines.append(f"{x.name} = {value}" + f" ({chance:.2f})" * (chance < 1 - 1e-9))
        if len(lines) == _MARGINALS:
            break
    more = len(belief.model.states) - len(lines)
    return lines + [f"+{more} more"] * bool(more)
