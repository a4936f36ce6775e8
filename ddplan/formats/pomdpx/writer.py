"""A model as XML: in tables, which APPL reads, unless only a diagram is of a sensible size."""

import collections
import functools
from collections.abc import Iterator, Mapping, Sequence
from xml.sax.saxutils import escape

from ddplan import add
from ddplan.add import Diagram, Variable
from ddplan.add.graphs import Decision, decisions
from ddplan.formats.pomdpx.fitting import fit
from ddplan.formats.source import COST_MARK
from ddplan.formats.writing.draft import Draft
from ddplan.formats.writing.text import decimal, entry_lines, spelled, with_wildcard
from ddplan.model import Model
from ddplan.model.tables import conditionals

_SMALL_TABLE = 1 << 18
_ENTRIES_PER_NODE = 4
"""A table past both of these sizes is written as a diagram."""
_RESERVED = ("*", "-", "null")

_ByAction = Mapping[str, Diagram]
"""A function's diagram under each action; under the empty name if the action is no parent."""


def write_pomdpx(model: Model) -> Iterator[str]:
    draft = Draft(model, "POMDPX")
    fit(draft)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    if draft.is_cost:
        yield f"<?{COST_MARK}?>\n"
    yield f'<pomdpx version="1.0" id="{_word(model.name)}"\n'
    yield '  xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"\n'
    yield '  xsi:noNamespaceSchemaLocation="pomdpx.xsd">\n'
    description = " ".join(dict.fromkeys(draft.notes)) or _word(model.name)
    yield f"<Description>{description}</Description>\n"
    if draft.discount is not None:
        yield f"<Discount>{decimal(draft.discount)}</Discount>\n"
    choices = list(model.actions[0].choices)
    yield from _Writer(draft, choices[0] if len(choices) == 1 else "action").lines()
    yield "</pomdpx>\n"


class _Writer:
    def __init__(self, draft: Draft, action_variable: str) -> None:
        self._draft = draft
        self._actions = spelled((step.name for step in draft.steps), _word, _RESERVED)
        self._terms = self._reward_terms()
        self._values = {x: spelled(x.values, _word, _RESERVED) for x in draft.states}
        self._values |= {x.next: self._values[x] for x in draft.states}
        self._values |= {o: spelled(o.values, _word, _RESERVED) for o in draft.observations}
        self._labels = {x: with_wildcard(words) for x, words in self._values.items()}
        self._previous = {x.next: x for x in draft.states}
        self._positions = {x: position for position, x in enumerate(self._values)}

        stems = spelled((x.name for x in draft.states), _identifier)
        self._names = {x: f"{stem}_0" for x, stem in zip(draft.states, stems, strict=True)}
        self._names |= {x.next: f"{stem}_1" for x, stem in zip(draft.states, stems, strict=True)}
        others = [action_variable, *(o.name for o in draft.observations)]
        others += [name for name, _ in self._terms]
        taken = [*_RESERVED, *stems, *self._names.values()]
        self._action_variable, *words = spelled(others, _identifier, taken)
        self._names |= zip(draft.observations, words, strict=False)
        self._reward_names = words[len(draft.observations) :]

    def lines(self) -> Iterator[str]:
        draft = self._draft
        yield "<Variable>\n"
        for x in draft.states:
            is_seen = "true" if x in draft.observed or not draft.is_pomdp else "false"
            names = f'vnamePrev="{self._names[x]}" vnameCurr="{self._names[x.next]}"'
            yield _declaration("StateVar", f'{names} fullyObs="{is_seen}"', self._values[x])
        for o in draft.observations:
            yield _declaration("ObsVar", f'vname="{self._names[o]}"', self._values[o])
        yield _declaration("ActionVar", f'vname="{self._action_variable}"', self._actions)
        yield from (f'  <RewardVar vname="{name}"/>\n' for name in self._reward_names)
        yield "</Variable>\n<InitialStateBelief>\n"
        # APPL takes one variable in a <Var>, so a joint start is written as a chain.
        firsts: dict[Variable, Diagram] = {}
        for group, joint in draft.start.items():
            firsts.update(conditionals(joint, sorted(group, key=lambda x: x not in draft.observed)))
        for x in draft.states:
            yield from self._function(self._names[x], x, {"": firsts[x]})
        yield "</InitialStateBelief>\n"
        yield from self._section("StateTransitionFunction", list(self._previous))
        if draft.observations:
            yield from self._section("ObsFunction", draft.observations)
        yield "<RewardFunction>\n"
        for name, term in zip(self._reward_names, self._terms.values(), strict=True):
            yield from self._function(name, None, term)
        yield "</RewardFunction>\n"

    def _reward_terms(self) -> dict[tuple[str, int], dict[str, Diagram]]:
        """By name, and by how many of that name come before it in the same action."""
        terms: dict[tuple[str, int], dict[str, Diagram]] = {}
        for action, step in zip(self._actions, self._draft.steps, strict=True):
            counts: collections.Counter[str] = collections.Counter()
            for name, term in step.rewards:
                terms.setdefault((name, counts[name]), {})[action] = term
                counts[name] += 1
        return terms or {("reward", 0): {"*": self._draft.manager.constant(0)}}

    def _section(self, tag: str, outcomes: Sequence[Variable]) -> Iterator[str]:
        yield f"<{tag}>\n"
        for outcome in outcomes:
            tables = (step.tables[outcome] for step in self._draft.steps)
            by_action = dict(zip(self._actions, tables, strict=True))
            yield from self._function(self._names[outcome], outcome, by_action)
        yield f"</{tag}>\n"

    def _function(self, name: str, outcome: Variable | None, tables: _ByAction) -> Iterator[str]:
        """The <CondProb> of an outcome, or the <Func> of a reward."""
        read = set().union(*map(self._draft.support, set(tables.values())))
        # APPL needs every state variable to be read, and `identity` to be of the last parent.
        own = [self._previous[outcome]] if outcome in self._previous else []
        parents = [*sorted(read - {outcome, *own}, key=self._positions.__getitem__), *own]
        named = [self._action_variable] * ("" not in tables) + [self._names[x] for x in parents]
        tag = "CondProb" if outcome else "Func"
        yield f"  <{tag}>\n    <Var>{name}</Var>\n"
        yield f"    <Parent>{' '.join(named) or 'null'}</Parent>\n"
        try:
            yield from self._table(parents, outcome, tables)
        except add.TooManyEntriesError:
            yield from self._graph(tables)
        yield f"    </Parameter>\n  </{tag}>\n"

    def _table(
        self, parents: list[Variable], outcome: Variable | None, tables: _ByAction
    ) -> Iterator[str]:
        """If the table is too large, that is raised before anything is yielded."""
        variables = [*parents, outcome] if outcome else parents
        listings = {
            f: f.to_entries(variables, True, max(_SMALL_TABLE, _ENTRIES_PER_NODE * f.node_count))
            for f in dict.fromkeys(tables.values())
        }
        if len(listings) == 1 and len(tables) == len(self._actions) > 1:
            tables = {"*": next(iter(listings))}
        kept = self._draft.identity(parents[-1]) if outcome in self._previous else None
        labels = [self._labels[x] for x in variables]
        entry = functools.partial(_entry, "ProbTable" if outcome else "ValueTable")
        yield '    <Parameter type="TBL">\n'
        for action, table in tables.items():
            if table is kept:
                yield entry([action, *"*" * (len(parents) - 1), "-", "-"], "identity")
            elif not action and not parents:
                yield entry(["-"], " ".join(map(decimal, table.to_numpy(variables).tolist())))
            elif not len(listings[table][1]):
                yield entry([action, *"*" * len(variables)], "0.0")
            else:
                template = entry([action.replace("%", "%%"), *["%s"] * len(variables)], "%s")
                yield from entry_lines(template, labels, *listings[table])

    def _graph(self, tables: _ByAction) -> Iterator[str]:
        manager = self._draft.manager
        nodes, roots = decisions(manager, list(tables.values()))

        def tree(number: int) -> str:
            if isinstance(node := nodes[number], Decision):
                return f'<SubDAG type="template" idref="n{number}"/>'
            return f"<Terminal>{decimal(node)}</Terminal>"

        def test(name: str, branches: Mapping[str, int]) -> str:
            edges = (f'<Edge val="{word}">{tree(child)}</Edge>' for word, child in branches.items())
            return f'<Node var="{name}">{"".join(edges)}</Node>'

        by_action = dict(zip(tables, roots, strict=True))
        top = tree(roots[0]) if "" in tables else test(self._action_variable, by_action)
        yield f'    <Parameter type="DD">\n      <DAG>{top}</DAG>\n'
        for number, node in nodes.items():
            if isinstance(node, Decision):
                x = manager[node.encoding.name]
                branches = {self._values[x][code]: child for code, child in node.branches.items()}
                body = test(self._names[x], branches)
                yield f'      <SubDAGTemplate id="n{number}">{body}</SubDAGTemplate>\n'


def _declaration(tag: str, attributes: str, values: Sequence[str]) -> str:
    return f"  <{tag} {attributes}>\n    <ValueEnum>{' '.join(values)}</ValueEnum>\n  </{tag}>\n"


def _entry(tag: str, words: Sequence[str], content: str) -> str:
    instance = " ".join(words).strip()
    return f"      <Entry><Instance>{instance}</Instance><{tag}>{content}</{tag}></Entry>\n"


def _word(name: str) -> str:
    """Spaces part the words of a list, and XML has no way to spell a control character."""
    if not name.isprintable():
        name = "".join(c if c.isprintable() else " " for c in name)
    return escape("_".join(name.split()) or "_", {'"': "&quot;"})


def _identifier(name: str) -> str:
    """Primes and `#` mark the names that a manager derives from a variable's."""
    return _word(name.replace("'", "_").replace("#", "_"))
