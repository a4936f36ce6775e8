"""Between paths and models: packing, decoding, and choosing the format."""

import contextlib
import gzip
import os
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ddplan.formats.cassandra import parse_cassandra, write_cassandra
from ddplan.formats.pomdpx import parse_pomdpx, write_pomdpx
from ddplan.formats.rddl import parse_rddl
from ddplan.formats.source import MAX_FILE_BYTES
from ddplan.formats.spudd import parse_spudd, write_spudd
from ddplan.model import Model, ModelError
from ddplan.policy.atomic import replacing


class _Format(NamedTuple):
    parse: Callable[[str, str], Model]
    write: Callable[[Model], Iterator[str]]


_FORMATS = {
    **dict.fromkeys((".spudd", ".sperseus"), _Format(parse_spudd, write_spudd)),
    **dict.fromkeys((".pomdp", ".mdp"), _Format(parse_cassandra, write_cassandra)),
    ".pomdpx": _Format(parse_pomdpx, write_pomdpx),
}
_TOO_LARGE = f"a model file may hold at most {MAX_FILE_BYTES >> 20} MB"
_FIRST_TOKEN = re.compile(r"\s*(?:(?P<pomdpx><)|(?P<pomdp>#|(start\s+)?\w+\s*:)|(?P<spudd>))")
_DECLARES_LATIN_1 = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']iso-8859-1["']""", re.I)


def read_model(
    path: str | os.PathLike[str], instance: str | os.PathLike[str] | None = None
) -> Model:
    """Read a model file, plain or `.gz`; for RDDL, with that of its `instance`. Nothing in them is
    run as code."""
    path = Path(path)
    suffix, is_packed = _suffix(path)
    if instance is not None and suffix != ".rddl":
        raise ModelError(f"{path}: only an .rddl domain takes an instance")
    text = _text(path, is_packed)
    try:
        if suffix == ".rddl":
            second = None if instance is None else _text(Path(instance), _suffix(Path(instance))[1])
            return parse_rddl(text, second, (str(path), str(instance)))
        if suffix not in _FORMATS:
            suffix = f".{next(_FIRST_TOKEN.finditer(text)).lastgroup}"
        return _FORMATS[suffix].parse(text, str(path))
    except MemoryError:
        raise ModelError(f"{path}: the model does not fit in memory") from None


def write_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a model, with its value unchanged, in the format that the suffix names: `.spudd`,
    `.sperseus`, `.pomdp`, `.mdp` or `.pomdpx`, and then `.gz` to pack it. If that format cannot
    hold the model, or anything else fails, a file already at `path` stays as it was."""
    if not isinstance(model, Model):
        raise TypeError("expected a Model, from `ddplan.load(...)` or a builder's `build()`")
    suffix, is_packed = _suffix(Path(path))
    if suffix not in _FORMATS:
        raise ModelError(f"{path}: the suffix must name a format: {', '.join(_FORMATS)}")
    if suffix == ".mdp" and model.is_pomdp:
        raise ModelError(f"{path}: an .mdp file cannot hold observations; a .pomdp file can")

    def write() -> None:
        with replacing(path) as file, contextlib.ExitStack() as stack:
            packer = is_packed and stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
            size = 0
            try:
                for piece in _FORMATS[suffix].write(model):
                    size += (packer or file).write(piece.encode())
                    if size > MAX_FILE_BYTES:
                        raise ModelError(f"{_TOO_LARGE}, and this one would be larger")
            except ModelError as error:
                raise ModelError(f"{path}: {error}") from None

    model.manager.store.with_stack(write)


def _text(path: Path, is_packed: bool) -> str:
    try:
        with gzip.open(path) if is_packed else path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ModelError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if len(content) > MAX_FILE_BYTES:
        raise ModelError(f"{path}: {_TOO_LARGE}")
    encoding = "latin-1" if _DECLARES_LATIN_1.match(content) else "utf-8-sig"
    return content.decode(encoding, errors="backslashreplace")


def _suffix(path: Path) -> tuple[str, bool]:
    """The suffix that names the format, and whether `.gz` follows it."""
    is_packed = path.suffix.lower() == ".gz"
    return (path.with_suffix("") if is_packed else path).suffix.lower(), is_packed
