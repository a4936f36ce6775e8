"""Changes to a draft that keep its value, each standing in for something that a format lacks."""

import functools

from ddplan import add
from ddplan.add import Diagram, Variable
from ddplan.formats.writing.draft import Draft


def hold_observations(draft: Draft, may_read_current: bool = False) -> None:
    """Make observations depend on the next state alone, and the next state on no observation.

    An observation that breaks this is drawn as a new state variable, which it then repeats.
    """
    while True:
        read = set().union(*(draft.parents(x.next) for x in draft.states))
        barred = set() if may_read_current else set(draft.states)
        held = [o for o in draft.observations if o in read or draft.parents(o) & barred]
        if not held:
            return
        holders = {o: draft.declare(f"last_{o.name}", o.values, primed=True) for o in held}
        draft.rewrite(add.Substitution(draft.manager, rename={o: holders[o].next for o in held}))
        for observation, holder in holders.items():
            draft.add_state(holder, [step.tables[observation] for step in draft.steps])
            draft.repeat(holder, observation)
        draft.notes.append("The state also holds the last value of some observations.")


def observe_by_copies(draft: Draft) -> None:
    """Hide the observed state variables, and give each an observation that repeats it."""
    if not draft.observed:
        return
    observed, draft.observed = draft.observed, []
    if uncertain := next((x for x in observed if _starts_at_random(draft, x)), None):
        _wait_a_step(draft, uncertain)
    for variable in observed:
        copy = draft.declare(f"seen_{variable.name}", variable.values)
        draft.repeat(variable, copy)
        draft.observations.append(copy)
    draft.notes.append("An observation repeats each fully observed state variable.")


def _starts_at_random(draft: Draft, variable: Variable) -> bool:
    group = next(group for group in draft.start if variable in group)
    marginal = draft.start[group].sum([x for x in group if x is not variable])
    return add.where(marginal, 1, 0).dot(1, variable) > 1


def _wait_a_step(draft: Draft, seen: Variable) -> None:
    """Begin with a step that changes nothing and pays nothing, since no observation comes before
    the first action. Later rewards are raised by what that step discounts them."""
    discount = draft.discount
    if not discount:
        raise draft.refusal(
            f"the observed start value of {seen.name!r} unless the model has a discount above 0"
        )
    phase = draft.declare("phase", ["waiting", "begun", "running"], primed=True)
    draft.manager.reorder([phase, phase.next])
    is_waiting, has_waited = phase.indicator("waiting"), phase.next.indicator("begun")
    advance = add.where(is_waiting, has_waited, phase.next.indicator("running"))
    idle = {x.next: (is_waiting, draft.identity(x)) for x in draft.states}
    idle |= {o: (has_waited, o.indicator(o.values[0])) for o in draft.observations}
    where = functools.cache(add.where)

    @functools.cache
    def raised(term: Diagram) -> Diagram:
        return add.where(is_waiting, 0, term / discount)

    for step in draft.steps:
        step.tables = {x: where(*idle[x], table) for x, table in step.tables.items()}
        step.rewards = [(name, raised(term)) for name, term in step.rewards]
    draft.add_state(phase, [advance] * len(draft.steps))
    if draft.horizon is not None:
        draft.horizon += 1
    draft.notes.append("The first step only shows the start of the fully observed variables.")
    draft.notes.append(
        "To make up for it, rewards are divided by the discount: do not change that."
    )
