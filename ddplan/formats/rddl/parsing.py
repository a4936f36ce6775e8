"""From RDDL's text to pyRDDLGym's lifted model, with its errors as ours."""

import contextlib
import functools
import io
import re
import threading
from collections.abc import Sequence
from typing import Any

from ddplan.formats.source import Source, shown
from ddplan.model import ModelError
from ddplan.model.errors import needs_extra

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_lock = threading.Lock()


class _StrayError(Exception):
    """Its argument is the token, or None at the end of the text."""


def lifted_model(sources: Sequence[Source]) -> Any:
    """The sources are read as one text."""
    with _lock, contextlib.redirect_stdout(io.StringIO()):  # Its parser is shared, and it prints.
        parser, lift = _library()
        try:
            text = "\n".join(source.text for source in sources)
            return lift(parser.parse(text.replace("\N{NO-BREAK SPACE}", " ")))
        except _StrayError as stray:
            raise _syntax_error(sources, *stray.args) from None
        except KeyError as missing:
            raise _missing(sources, str(missing.args[0])) from None
        except (AttributeError, SyntaxError, TypeError, ValueError, NotImplementedError) as error:
            raise ModelError(f"{_names(sources)}: {_COLOUR.sub('', str(error))}") from None


@functools.cache
def _library() -> tuple[Any, Any]:
    with needs_extra("rddl", "reading RDDL"):
        from ply import yacc
        from pyRDDLGym.core.compiler.model import RDDLLiftedModel
        from pyRDDLGym.core.parser.parser import RDDLParser

    parser = RDDLParser()
    parser.p_error = _refuse
    parser.lexer.t_error = _refuse  # Its own would skip the character, and read on.
    parser.lexer.build()
    parser.build(debug=False, write_tables=False, errorlog=yacc.NullLogger())
    return parser, RDDLLiftedModel


def _refuse(token: Any) -> None:
    raise _StrayError(token)


def _syntax_error(sources: Sequence[Source], token: Any) -> ModelError:
    if token is None:
        return sources[-1].error(sources[-1].end, "the text ends in the middle of a block")
    offset = token.lexpos
    for source in sources:
        if offset <= len(source.text):
            break
        offset -= len(source.text) + 1
    rest = source.text[offset:].partition("\n")[0]
    return source.error(offset, f"this is not RDDL from {shown(rest)} on")


def _missing(sources: Sequence[Source], block: str) -> ModelError:
    if block in ("instance", "non_fluents") and len(sources) == 1:
        return sources[0].error(None, "it has no instance; name its file too (--instance)")
    return ModelError(f"{_names(sources)}: there is no {block.replace('_', '-')} block")


def _names(sources: Sequence[Source]) -> str:
    return " with ".join(source.name for source in sources)
