"""The <Variable> element: declaring the model's variables, and finding them by the file's names."""

import collections
from collections.abc import Mapping

from ddplan.add import Variable
from ddplan.add.variable import suggestion
from ddplan.formats.pomdpx.document import Element
from ddplan.formats.source import check_count, shown, whole_number
from ddplan.model import ModelBuilder, ModelError

MAX_DECLARED_VALUES = 1 << 22
_PREFIXES = {"StateVar": "s", "ObsVar": "o", "ActionVar": "a"}
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


class Variables:
    """Each dict has variables by the file's names for them, in declared order."""

    def __init__(self, element: Element, builder: ModelBuilder) -> None:
        self._builder = builder
        self.declarations: dict[str, Element] = {}
        for child in element.children:
            for name in _names(child):
                if name in self.declarations:
                    raise child.error(f"the name {shown(name)} is declared twice")
                self.declarations[name] = child
        for needed in ("StateVar", "ActionVar"):
            if not element.all(needed):
                raise element.error(f"<Variable> has no <{needed}>")
        if sum(map(_count, element.all(*_PREFIXES))) > MAX_DECLARED_VALUES:
            raise element.error(f"the variables have over {MAX_DECLARED_VALUES:,} values in all")
        states = element.all("StateVar")
        is_observed = [_is_observed(state) for state in states]
        is_mdp = all(is_observed) and not element.all("ObsVar")

        # Observations on top, where the builder would move them; then the actions, to be cut away.
        self.observations = {
            o["vname"]: self._declare(o, o["vname"]) for o in element.all("ObsVar")
        }
        self.actions = {a["vname"]: self._declare(a, a["vname"]) for a in element.all("ActionVar")}
        self.current: dict[str, Variable] = {}
        self.next: dict[str, Variable] = {}
        stems = collections.Counter(map(_stem, states))
        for state, observed in zip(states, is_observed, strict=True):
            name = _stem(state)
            if stems[name] > 1 or self.declarations.get(name, state) is not state:
                name = state["vnamePrev"]
            variable = self._declare(state, name, observed and not is_mdp)
            self.current[state["vnamePrev"]], self.next[state["vnameCurr"]] = (
                variable,
                variable.next,
            )
        self.rewards = [reward["vname"] for reward in element.all("RewardVar")]
        self.all = self.current | self.next | self.actions | self.observations
        self.is_blind = not (any(is_observed) or self.observations)

    def listed(self, element: Element, known: Mapping[str, Variable], what: str) -> list[Variable]:
        """The variables that an element's text names. A name that stands alone may have spaces."""
        names = [element.text] if element.text in known else element.text.split()
        if names == ["null"] and "null" not in known:
            return []
        return [lookup(element, name, known, what) for name in names]

    def _declare(self, element: Element, name: str, observed: bool = False) -> Variable:
        given = element.one()
        values = given.text.split()
        if given.tag == "NumValues":
            values = [f"{_PREFIXES[element.tag]}{code}" for code in range(_count(element))]
        try:
            if "*" in values or "-" in values:
                raise ModelError("'*' and '-' cannot be the names of values")
            if element.tag == "StateVar":
                return self._builder.state(name, values, observed=observed)
            if element.tag == "ObsVar":
                return self._builder.observation(name, values)
            return self._builder.action_variable(name, values)
        except ModelError as error:
            raise given.error(str(error)) from None


def lookup(element: Element, name: str, known: Mapping[str, Variable], what: str) -> Variable:
    if name not in known:
        raise element.error(f"{shown(name)} is not {what}{suggestion(name[:99], known)}")
    return known[name]


def _names(element: Element) -> list[str]:
    keys = ["vnamePrev", "vnameCurr"] if element.tag == "StateVar" else ["vname"]
    return [element[key] for key in keys]


def _count(element: Element) -> int:
    given = element.one()
    count = whole_number(given.text) if given.tag == "NumValues" else len(given.text.split())
    if count is None:
        raise given.error(f"<NumValues> must be a whole number, not {shown(given.text)}")
    try:
        check_count(count, f"values of {shown(_names(element)[0])}", element.tag == "ActionVar")
    except ModelError as error:
        raise given.error(str(error)) from None
    return count


def _stem(state: Element) -> str:
    """`rover`, of rover_0 and rover_1, rover0 and rover1, or rover_prev and rover_next."""
    before, after = _names(state)
    if before[:-1] == after[:-1] and before[-1] + after[-1] == "01":
        return before[:-1].removesuffix("_") or before
    stem = before.rpartition("_")[0]
    return stem if stem and stem == after.rpartition("_")[0] else before


def _is_observed(state: Element) -> bool:
    stated = state.attributes.get("fullyObs", "false")
    if stated.strip().lower() not in _BOOLEANS:
        raise state.error(f"fullyObs is 'true' or 'false', not {shown(stated)}")
    return _BOOLEANS[stated.strip().lower()]
