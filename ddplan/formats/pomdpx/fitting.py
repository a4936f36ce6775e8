"""Bringing a draft within the dependencies that the specification allows.

A transition may read another's outcome only if that one is observed and its own is hidden. An
observation reads the next state alone.
"""

import networkx as nx

from ddplan import add
from ddplan.add import Variable
from ddplan.formats.writing.draft import Draft
from ddplan.formats.writing.encodings import hold_observations, observe_by_copies
from ddplan.formats.writing.merging import merge


def fit(draft: Draft) -> None:
    if not draft.states:  # The format requires one.
        only = draft.declare("state", ["only"], primed=True)
        draft.add_state(only, [draft.identity(only)] * len(draft.steps))
    hold_observations(draft)
    observed = set(draft.observed)
    if any(x in observed and parent not in observed for parent, x in _same_step_reads(draft)):
        observe_by_copies(draft)
        observed.clear()
    tied = nx.Graph(
        (p, x) for p, x in _same_step_reads(draft) if (p in observed) == (x in observed)
    )
    declared = [*draft.states, *draft.observations]
    for members in nx.connected_components(tied):
        group = [variable for variable in declared if variable in members]
        try:
            merge(draft, group)
        except add.TooManyEntriesError:
            names = ", ".join(repr(x.name) for x in group[:8]) + ", ..." * (len(group) > 8)
            raise draft.refusal(
                f"{names}, which depend on each other within a step and are too large to merge "
                "into one variable; a .spudd file can"
            ) from None
        draft.notes.append("Variables that depend on each other within a step are merged.")


def _same_step_reads(draft: Draft) -> list[tuple[Variable, Variable]]:
    """Each (parent, child) among the state variables, and among the observations."""
    kinds = {x.next: x for x in draft.states}, {o: o for o in draft.observations}
    return [
        (kind[parent], variable)
        for kind in kinds
        for outcome, variable in kind.items()
        for parent in sorted(draft.parents(outcome) & kind.keys(), key=lambda x: x.name)
    ]
