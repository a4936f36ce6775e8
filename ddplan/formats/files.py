"""From a path to a model: unpacking, decoding, and choosing the reader."""

import gzip
import os
import zlib
from pathlib import Path

from ddplan.formats.spudd import parse_spudd
from ddplan.model import Model, ModelError

MAX_FILE_BYTES = 1 << 29
_UNREAD_FORMATS = {".pomdp": "Cassandra", ".mdp": "Cassandra", ".pomdpx": "POMDPX", ".rddl": "RDDL"}


def read_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file, plain or `.gz`. Nothing in it is run as code."""
    path = Path(path)
    is_packed = path.suffix.lower() == ".gz"
    suffix = (path.with_suffix("") if is_packed else path).suffix.lower()
    if suffix in _UNREAD_FORMATS:
        kind = _UNREAD_FORMATS[suffix]
        raise ModelError(f"{path}: ddplan reads SPUDD and Symbolic Perseus files, not {kind}")
    try:
        with gzip.open(path) if is_packed else path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ModelError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if len(content) > MAX_FILE_BYTES:
        raise ModelError(f"{path}: a model file may hold at most {MAX_FILE_BYTES >> 20} MB")
    return parse_spudd(content.decode("utf-8-sig", errors="backslashreplace"), str(path))
