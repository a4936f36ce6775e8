"""The XML of a file, as elements that know their lines. Entities are never expanded."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from ddplan.add.variable import suggestion
from ddplan.formats.source import COST_MARK, MAX_NESTING, Source, shown

_VALUES = ("NumValues", "ValueEnum")
_FUNCTION = ("Var", "Parent", "Parameter")
_TREES = ("Node", "Terminal", "SubDAG")
_CHILDREN = {
    "": ("pomdpx",),
    "pomdpx": (
        "Description",
        "Discount",
        "Variable",
        "InitialStateBelief",
        "StateTransitionFunction",
        "ObsFunction",
        "RewardFunction",
    ),
    "Variable": ("StateVar", "ObsVar", "ActionVar", "RewardVar"),
    **dict.fromkeys(("StateVar", "ObsVar", "ActionVar"), _VALUES),
    **dict.fromkeys(
        ("InitialStateBelief", "StateTransitionFunction", "ObsFunction"), ("CondProb",)
    ),
    "RewardFunction": ("Func",),
    **dict.fromkeys(("CondProb", "Func"), _FUNCTION),
    "Parameter": ("Entry", "DAG", "SubDAGTemplate"),
    "Entry": ("Instance", "ProbTable", "ValueTable"),
    **dict.fromkeys(("DAG", "SubDAGTemplate", "Edge"), _TREES),
    "Node": ("Edge",),
}
_ATTRIBUTES = {
    "StateVar": ("vnamePrev", "vnameCurr", "fullyObs"),
    **dict.fromkeys(("ObsVar", "ActionVar", "RewardVar"), ("vname",)),
    "Parameter": ("type",),
    "SubDAGTemplate": ("id",),
    "SubDAG": ("type", "var", "val", "idref"),
    "Node": ("var",),
    "Edge": ("val",),
}
_SPACE_AND_DECLARATION = re.compile(r"\s+<\?xml\s[^>]*>")


class ElementError(Exception):
    """Something is wrong on a line of the document."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(eq=False, slots=True, repr=False)
class Element:
    tag: str
    attributes: dict[str, str]
    line: int
    children: list[Element] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def __getitem__(self, attribute: str) -> str:
        if not (value := self.attributes.get(attribute, "").strip()):
            raise self.error(f"<{self.tag}> needs the attribute {attribute!r}")
        return value

    def all(self, *tags: str) -> list[Element]:
        return [child for child in self.children if child.tag in tags]

    def optional(self, *tags: str) -> Element | None:
        found = self.all(*tags)
        if len(found) > 1:
            raise found[1].error(f"<{self.tag}> may have only one {_either(tags)}")
        return found[0] if found else None

    def one(self, *tags: str) -> Element:
        """The only child with one of these tags; by default, with any that may be here."""
        tags = tags or _CHILDREN[self.tag]
        if (found := self.optional(*tags)) is None:
            raise self.error(f"<{self.tag}> has no {_either(tags)}")
        return found

    def error(self, message: str) -> ElementError:
        return ElementError(self.line, message)


def _either(tags: tuple[str, ...]) -> str:
    return " or ".join(f"<{tag}>" for tag in tags)


def read_document(source: Source) -> tuple[Element, bool]:
    """The root, and whether the file is marked as a cost model."""
    source.check_is_text()
    parser = expat.ParserCreate("utf-8")
    parser.buffer_text = True
    open_elements = [Element("", {}, 1)]
    instructions: list[str] = []

    def begin(tag: str, attributes: dict[str, str]) -> None:
        parent, element = open_elements[-1], Element(tag, attributes, parser.CurrentLineNumber)
        if parent.tag == "Description":  # It may hold any markup.
            element.tag = parent.tag
        elif tag not in (known := _CHILDREN.get(parent.tag, ())):
            raise element.error(f"unexpected element {shown(tag)}{suggestion(tag[:99], known)}")
        elif attributes and parent.tag:
            for name in sorted(attributes.keys() - (known := _ATTRIBUTES.get(tag, ()))):
                hint = suggestion(name[:99], known)
                raise element.error(f"<{tag}> has no attribute {shown(name)}{hint}")
        if len(open_elements) > MAX_NESTING:
            raise element.error(f"elements nest deeper than the limit, {MAX_NESTING:,}")
        parent.children.append(element)
        open_elements.append(element)

    def characters(text: str) -> None:
        element = open_elements[-1]
        if element.tag not in _CHILDREN:
            element.pieces.append(text)
        elif not text.isspace():
            line = parser.CurrentLineNumber - text.lstrip().count("\n")
            raise ElementError(line, f"unexpected text {shown(text)} in <{element.tag}>")

    def refuse_entity(name: str, *_: object) -> None:
        message = f"XML entities are not expanded, and the file has one, {shown(name)}"
        raise ElementError(parser.CurrentLineNumber, message)

    parser.StartElementHandler = begin
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.CharacterDataHandler = characters
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    parser.ProcessingInstructionHandler = lambda *words: instructions.append(
        " ".join(words).strip()
    )
    text = source.text
    if late := _SPACE_AND_DECLARATION.match(text):  # XML allows nothing before the declaration.
        text = "\n" * late[0].count("\n") + text[late.end() :]
    try:
        parser.Parse(text.encode(errors="backslashreplace"), False)
        try:
            parser.Parse(b"", True)
        except expat.ExpatError:
            if unclosed := open_elements[-1].tag:
                message = f"the file ends inside <{unclosed}>; is it cut short?"
                raise source.error(source.end, message) from None
            raise
    except expat.ExpatError as error:
        message = f"this is not well-formed XML: {expat.ErrorString(error.code)}"
        raise ElementError(error.lineno, message) from None
    return open_elements[0].children.pop(), COST_MARK in instructions
