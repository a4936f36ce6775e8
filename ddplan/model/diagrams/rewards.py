"""Each action's reward as a function of the state."""

import functools
import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from ddplan import add
from ddplan.add import Diagram
from ddplan.model.diagrams.step import Steps

_SAFE_RANGE = 2.0**10
"""Rewards that differ in size by less than this can be added and taken off again unharmed."""


class Rewards:
    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._model = steps.model
        self._zero = steps.model.manager.constant(0)

    @functools.cached_property
    def terms(self) -> list[list[Diagram]]:
        """By action, as expectations given the state."""
        states, steps = set(self._model.states), self._steps
        looks_ahead = functools.cache(lambda term: not states.issuperset(term.support))
        return [
            [
                steps[index].expected(term.values) if looks_ahead(term.values) else term.values
                for term in action.rewards
            ]
            for index, action in enumerate(self._model.actions)
        ]

    @functools.cached_property
    def barriers(self) -> list[Diagram]:
        """By action: 0 where it is available, and −inf elsewhere."""
        regions = (action.available for action in self._model.actions)
        return [self._zero if r is None else add.where(r, self._zero, -math.inf) for r in regions]

    def split(self, offsets: bool = False) -> tuple[Diagram, list[Diagram]]:
        """A shared part, which a backup adds once, and what each action pays besides.

        With `offsets`, what most actions pay is shared too, and the others take it off again. Then
        an action that replaces one term of many has a part that reads few variables.
        """
        counts = [Counter(terms) for terms in self.terms]
        common = functools.reduce(Counter.__and__, counts)
        if offsets:
            payers = Counter(term for count in counts for term in count)
            usual = Counter(term for term, number in payers.items() if 2 * number > len(counts))
            if usual - common and _are_alike_in_size(payers):
                common |= usual
        constrained = functools.cache(self._steps.constrained)

        def total(terms: Iterable[Diagram]) -> Diagram:
            return add.total(list(map(constrained, terms)) or [self._zero])

        own = [
            total([*(count - common).elements(), barrier]) - total((common - count).elements())
            for barrier, count in zip(self.barriers, counts, strict=True)
        ]
        return total(common.elements()), own


def _are_alike_in_size(terms: Iterable[Diagram]) -> bool:
    sizes = abs(np.concatenate([term.leaves for term in terms]))
    return bool(sizes.max() <= _SAFE_RANGE * sizes[sizes > 0].min(initial=math.inf))
