"""The order in which to multiply a step's tables, going forward in time."""

from collections.abc import Collection, Iterable, Mapping

from ddplan.add import Variable


def forward_schedule(
    reads: Mapping[Variable, Collection[Variable]], summed: Iterable[Variable]
) -> list[tuple[Variable | None, list[Variable]]]:
    """Each outcome in turn, with the variables to sum out once its table is in. Those that no table
    mentions go first, under None. `reads` has the parents of each outcome.

    Variable elimination: take the variable with the fewest tables left to mention it, and multiply
    by those.
    """
    readers: dict[Variable, list[Variable]] = {x: [] for x in summed}
    mentions = {y: [x for x in (y, *parents) if x in readers] for y, parents in reads.items()}
    for outcome, variables in mentions.items():
        for x in variables:
            readers[x].append(outcome)
    unread = [x for x, outcomes in readers.items() if not outcomes]
    schedule: list[tuple[Variable | None, list[Variable]]] = [(None, unread)] if unread else []
    readers = {x: outcomes for x, outcomes in readers.items() if outcomes}
    while mentions:
        outcome = min(readers.values(), key=len)[0] if readers else next(iter(mentions))
        done = []
        for x in mentions.pop(outcome):
            readers[x].remove(outcome)
            if not readers[x]:
                del readers[x]
                done.append(x)
        schedule.append((outcome, done))
    return schedule
