"""The files behind a path, whether it is one file, a folder or an archive."""

import contextlib
import functools
import gzip
import io
import json
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, TextIO

from ddplan.model import ModelError

MAX_MEMBER_BYTES = 1 << 31
_TARS = (".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")
_DAMAGE = (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error)


@dataclass(frozen=True)
class Source:
    name: str
    """Its path, through the archive if it is in one."""
    open_bytes: Callable[[], Any]

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    @property
    def suffix(self) -> str:
        return os.path.splitext(self.name.lower().removesuffix(".gz"))[1]

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    @contextlib.contextmanager
    def open(self) -> Iterator[TextIO]:
        with _reporting_damage(self.name), self.open_bytes() as raw:
            unpacked = gzip.open(raw) if self.name.lower().endswith(".gz") else raw  # noqa: SIM115
            try:
                with io.TextIOWrapper(unpacked, encoding="utf-8-sig", newline="") as file:
                    yield file
            except UnicodeDecodeError:
                raise ModelError(f"{self.name}: this is not UTF-8 text; save it as UTF-8") from None

    def json(self) -> Any:
        with self.open() as file, self.reporting_syntax():
            return json.load(file)

    @contextlib.contextmanager
    def reporting_syntax(self) -> Iterator[None]:
        try:
            yield
        except json.JSONDecodeError as error:
            place = self.place(error.lineno)
            raise ModelError(f"{place}: bad JSON at column {error.colno}: {error.msg}") from None
        except RecursionError:
            raise ModelError(f"{self.name}: the JSON is nested too deeply") from None


@contextlib.contextmanager
def sources(path: Path) -> Iterator[list[Source]]:
    """An archive's files come in its own order, the only one in which a tar is quick to read."""
    name = path.as_posix()
    with _reporting_damage(name), contextlib.ExitStack() as stack:
        members: list[tuple[str, int, Callable[[], Any]]]
        if path.is_dir():
            files = sorted(file for file in path.rglob("*") if file.is_file())
            members = [
                (file.relative_to(path).as_posix(), 0, functools.partial(file.open, "rb"))
                for file in files
            ]
        elif name.lower().endswith(".zip"):
            zipped = stack.enter_context(zipfile.ZipFile(path))
            if any(member.flag_bits & 1 for member in zipped.infolist()):
                raise ModelError(f"{name}: the archive is encrypted; unpack it first")
            members = [
                (member.filename, member.file_size, functools.partial(zipped.open, member))
                for member in zipped.infolist()
                if not member.is_dir()
            ]
        elif name.lower().endswith(_TARS):
            tar = stack.enter_context(tarfile.open(path))
            members = [
                (member.name, member.size, functools.partial(tar.extractfile, member))
                for member in tar
                if member.isfile()
            ]
        else:
            path.stat()
            yield [Source(name, functools.partial(path.open, "rb"))]
            return
        if large := [member for member, size, _ in members if size > MAX_MEMBER_BYTES]:
            raise ModelError(f"{name}: {large[0]} is over 2 GB; unpack the archive first")
        yield [Source(f"{name}/{member}", way) for member, _, way in members if _is_shown(member)]


def _is_shown(member: str) -> bool:
    """macOS adds a hidden twin of each file to an archive, and editors leave hidden copies."""
    return not any(part.startswith((".", "__MACOSX")) for part in member.split("/") if part != ".")


@contextlib.contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or "it is cut short, or not what its name says"
        raise ModelError(f"{name}: cannot read it: {cause}") from None
