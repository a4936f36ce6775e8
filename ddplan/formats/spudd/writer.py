"""A model as trees, in the dialect of Symbolic Perseus. What trees share is written once."""

import collections
import re
from collections.abc import Iterator, Sequence

from ddplan.add import Diagram, Variable
from ddplan.add.graphs import Decision, decisions
from ddplan.formats.source import COST_MARK
from ddplan.formats.writing.draft import Draft
from ddplan.formats.writing.encodings import hold_observations, observe_by_copies
from ddplan.formats.writing.text import decimal, spelled
from ddplan.model import Model

_KEYWORDS = (
    *("variables", "observations", "init", "belief", "endbelief", "dd", "enddd", "action"),
    *("endaction", "observe", "endobserve", "cost", "reward", "discount", "horizon", "tolerance"),
    *("unnormalised", "unnormalized"),
)
_MOST_BRANCHES = 32
"""A test of a variable with more values leaves out the branches that are 0."""
_LONGEST_TREE = 2000
"""A longer one becomes a `dd`, so that no text is copied once for every level above it."""


def write_spudd(model: Model) -> Iterator[str]:
    draft = Draft(model, "SPUDD", holds_horizon=True)
    hold_observations(draft, may_read_current=True)
    observe_by_copies(draft)
    if draft.is_cost:
        yield f"// {COST_MARK}\n"
    yield from (f"// {note}\n" for note in dict.fromkeys(draft.notes))
    yield from _Writer(draft).lines()
    if draft.discount is not None:
        yield f"discount {decimal(draft.discount)}\n"
    if draft.horizon is not None:
        yield f"horizon {draft.horizon}\n"
    if model.tolerance is not None:
        yield f"tolerance {decimal(model.tolerance)}\n"


class _Writer:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        declared = [*draft.states, *draft.observations]
        names = spelled((x.name for x in declared), _identifier, _KEYWORDS)
        self._names = dict(zip(declared, names, strict=True))
        self._values = {x: spelled(x.values, _word) for x in declared}
        self._tests = {x.encoding: (self._names[x], self._values[x]) for x in draft.states}
        for x in declared:
            outcome = x.next if x.encoding in self._tests else x
            self._tests[outcome.encoding] = self._names[x] + "'", self._values[x]
        self._trees: dict[Diagram, str] = {}

    def lines(self) -> Iterator[str]:
        draft = self._draft
        yield self._declaration("variables", draft.states)
        if draft.observations:
            yield self._declaration("observations", draft.observations)
        terms = [collections.Counter(term for _, term in step.rewards) for step in draft.steps]
        common = terms[0].copy()
        for own in terms:
            common &= own
        costs = [[-term for term in (own - common).elements()] for own in terms]
        tables = [table for step in draft.steps for table in step.tables.values()]
        each_cost = [term for own in costs for term in own]
        yield from self._definitions(
            [*draft.start.values(), *tables, *common.elements(), *each_cost]
        )

        yield f"\ninit {self._formula('*', list(draft.start.values()), '(1.0)')}\n"
        names = spelled((step.name for step in draft.steps), _word, _KEYWORDS)
        for name, step, own_costs in zip(names, draft.steps, costs, strict=True):
            lines = [f"{self._names[x]} {self._trees[step.tables[x.next]]}" for x in draft.states]
            if draft.observations:
                sensors = [
                    f"  {self._names[o]} {self._trees[step.tables[o]]}" for o in draft.observations
                ]
                lines += ["observe", *sensors, "endobserve"]
            if own_costs:
                lines.append(f"cost {self._formula('+', own_costs, '')}")
            yield "\n  ".join([f"\naction {name}", *lines]) + "\nendaction\n"
        yield f"\nreward {self._formula('+', list(common.elements()), '(0.0)')}\n"

    def _declaration(self, keyword: str, variables: Sequence[Variable]) -> str:
        lines = (f"  ({self._names[x]} {' '.join(self._values[x])})\n" for x in variables)
        return f"({keyword}\n{''.join(lines)})\n"

    def _definitions(self, diagrams: list[Diagram]) -> Iterator[str]:
        """Make the tree of each diagram, and yield the `dd`s that they refer to."""
        counts = collections.Counter(diagrams)
        nodes, roots = decisions(self._draft.manager, list(counts))
        uses = collections.Counter(dict(zip(roots, counts.values(), strict=True)))
        for node in nodes.values():
            uses.update(node.branches.values() if isinstance(node, Decision) else ())
        trees: dict[int, str] = {}
        defined = 0
        for number, node in nodes.items():
            if not isinstance(node, Decision):
                trees[number] = f"({decimal(node)})"
                continue
            name, values = self._tests[node.encoding]
            branches = dict.fromkeys(range(len(values) * (len(values) <= _MOST_BRANCHES)), "(0.0)")
            branches |= {code: trees[child] for code, child in node.branches.items()}
            listed = " ".join(f"({values[code]} {tree})" for code, tree in branches.items())
            trees[number] = f"({name} {listed})"
            if uses[number] > 1 or len(listed) > _LONGEST_TREE:
                defined += 1
                yield f"dd dd_{defined} {trees[number]} enddd\n"
                trees[number] = f"(dd_{defined})"
        self._trees = {f: trees[root] for f, root in zip(counts, roots, strict=True)}

    def _formula(self, operator: str, operands: list[Diagram], empty: str) -> str:
        trees = [self._trees[operand] for operand in operands] or [empty]
        return trees[0] if len(trees) == 1 else f"[{operator} {' '.join(trees)}]"


def _word(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", name) or "_"


def _identifier(name: str) -> str:
    word = _word(name)
    return word if word[0].isalpha() else "x" + word
