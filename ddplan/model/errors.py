"""What ddplan raises when its input is at fault."""

import contextlib
from collections.abc import Iterator


class ModelError(ValueError):
    """A model, or a request about one, is wrong. The message uses the user's own names.

    `subject` says which part is at fault, so that a reader can add the line that it came from:
    ("table", action, variable), ("action", action), ("reward", name) or ("start",).
    """

    def __init__(self, message: str, subject: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.subject = subject


class ImpossibleObservationError(ValueError):
    """The model gives an observation no chance, from this belief and after this action."""


class UnreachableStateError(ModelError):
    """A policy was asked about a state that its solve left out, since nothing leads to it."""


@contextlib.contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Around the import of a package that only an extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModelError(
            f"{purpose} needs {(error.name or '').partition('.')[0]}, from the `{extra}` extra: "
            f"pip install '.[{extra}]' in ddplan's folder"
        ) from None
