"""Between paths and models: packing, decoding, and choosing the format."""

import gzip
import os
import re
import zlib
from pathlib import Path

from ddplan.formats.cassandra import parse_cassandra
from ddplan.formats.pomdpx import parse_pomdpx
from ddplan.formats.source import MAX_FILE_BYTES
from ddplan.formats.spudd import parse_spudd
from ddplan.model import Model, ModelError

_READERS = {
    ".spudd": parse_spudd,
    ".sperseus": parse_spudd,
    ".pomdp": parse_cassandra,
    ".mdp": parse_cassandra,
    ".pomdpx": parse_pomdpx,
}
_FIRST_TOKEN = re.compile(r"\s*(?:(?P<pomdpx><)|(?P<pomdp>#|(start\s+)?\w+\s*:)|(?P<spudd>))")
_DECLARES_LATIN_1 = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']iso-8859-1["']""", re.I)


def read_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file, plain or `.gz`. Nothing in it is run as code."""
    path = Path(path)
    suffix, is_packed = _suffix(path)
    if suffix == ".rddl":
        raise ModelError(f"{path}: ddplan reads SPUDD, Cassandra and POMDPX files, not RDDL")
    text = _text(path, is_packed)
    if suffix not in _READERS:
        suffix = f".{next(_FIRST_TOKEN.finditer(text)).lastgroup}"
    return _READERS[suffix](text, str(path))


def _text(path: Path, is_packed: bool) -> str:
    try:
        with gzip.open(path) if is_packed else path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ModelError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if len(content) > MAX_FILE_BYTES:
        raise ModelError(f"{path}: a model file may hold at most {MAX_FILE_BYTES >> 20} MB")
    encoding = "latin-1" if _DECLARES_LATIN_1.match(content) else "utf-8-sig"
    return content.decode(encoding, errors="backslashreplace")


def _suffix(path: Path) -> tuple[str, bool]:
    """The suffix that names the format, and whether `.gz` follows it."""
    is_packed = path.suffix.lower() == ".gz"
    return (path.with_suffix("") if is_packed else path).suffix.lower(), is_packed
