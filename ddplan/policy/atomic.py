"""Writing a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ddplan.model import ModelError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well, and otherwise vanishes."""
    with _draft(path) as (file, draft, target):
        yield file
        file.flush()
        os.fsync(file.fileno())
        file.close()
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now the error that `replacing` would."""
    with _draft(path):
        pass


@contextmanager
def _draft(path: str | os.PathLike[str]) -> Iterator[tuple[BinaryIO, Path, Path]]:
    target = Path(os.path.realpath(path))
    draft = target.parent / f".ddplan-{secrets.token_hex(6)}"
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise ModelError(f"{path}: cannot write there: it is not a writable, ordinary file")
        with draft.open("xb") as file:
            try:
                yield file, draft, target
            finally:
                file.close()
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise ModelError(f"{path}: cannot write there: {error.strerror or error}") from None
