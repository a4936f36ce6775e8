"""Finding a model by its path or its name."""

import inspect
import os
import re
import runpy
import sys
import traceback
import typing
from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, NamedTuple

from ddplan.add.variable import suggestion
from ddplan.formats import read_model
from ddplan.model import Model, ModelBuilder, ModelError

_ENTRY_POINTS = "ddplan.domains"
_PYTHON_FUNCTION = re.compile(r"(?P<path>.+\.py)(:(?P<function>\w+)(:(?P<parameters>.*))?)?")
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Domain(NamedTuple):
    name: str
    summary: str
    defaults: dict[str, Any]


def load(source: str | os.PathLike[str], instance: str | os.PathLike[str] | None = None) -> Model:
    """A model from a file, plain or `.gz`; from a domain, as "rocksample:size=7,rocks=8"; or from
    "file.py:function", which runs that file. A `Path` is only ever read as a model file. `instance`
    is the file of an RDDL domain's instance."""
    if not isinstance(source, str) or instance is not None:
        return read_model(source, instance)
    if match := _PYTHON_FUNCTION.fullmatch(source):
        return _from_python(Path(match["path"]), match["function"], match["parameters"] or "")
    if os.path.isfile(source):
        return read_model(source)
    name, _, parameters = source.partition(":")
    domains = _domains()
    if name in domains:
        return _made(_imported(domains[name]), name, parameters)
    if not os.path.exists(source) and name.isidentifier():
        raise ModelError(f"there is no file or domain {name!r}{suggestion(name, domains)}")
    return read_model(source)


def describe_domains() -> list[Domain]:
    """Those of every installed package. A broken one has the error as its summary."""
    described = []
    for name, entry in _domains().items():
        try:
            make = _imported(entry)
        except ModelError as error:
            described.append(Domain(name, str(error), {}))
            continue
        parameters = inspect.signature(make).parameters.values()
        defaults = {p.name: None if p.default is p.empty else p.default for p in parameters}
        described.append(Domain(name, (inspect.getdoc(make) or "").partition("\n")[0], defaults))
    return described


def _domains() -> dict[str, EntryPoint]:
    """Another package cannot take the name of a built-in one."""
    found = entry_points(group=_ENTRY_POINTS)
    ordered = sorted(found, key=lambda entry: (entry.name, entry.module.startswith("ddplan.")))
    return {entry.name: entry for entry in ordered}


def _imported(entry: EntryPoint) -> Callable[..., Any]:
    try:
        inspect.signature(make := entry.load())
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise ModelError(
            f"the domain {entry.name}, from {entry.value}, is broken: {cause}"
        ) from error
    return make


def _made(function: Callable[..., Any], name: str, parameters: str) -> Model:
    model = function(**_arguments(function, name, parameters))
    model = model.build() if isinstance(model, ModelBuilder) else model
    if not isinstance(model, Model):
        raise ModelError(f"{name} returned {type(model).__name__}, not a Model")
    return model


def _from_python(path: Path, name: str | None, parameters: str) -> Model:
    if not path.is_file():
        raise ModelError(f"{path}: there is no such file")
    if name is None:
        raise ModelError(f"name the function that makes the model, as {path}:function")
    folder = str(path.resolve().parent)
    sys.path.insert(0, folder)  # As `python file.py` does, so that it can import its neighbours.
    try:
        defined = runpy.run_path(str(path), run_name=path.stem)
        if not callable(defined.get(name)):
            functions = [key for key, value in defined.items() if inspect.isfunction(value)]
            raise ModelError(f"there is no function {name!r}{suggestion(name, functions)}")
        return _made(defined[name], name, parameters)
    except MemoryError:
        raise
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        place = f"{path}, line {lines[-1]}" if lines else path
        kind = "" if isinstance(error, ModelError) else f"{type(error).__name__}: "
        raise ModelError(f"{place}: {kind}{error}") from error
    finally:
        sys.path.remove(folder)


def _arguments(function: Callable[..., Any], name: str, text: str) -> dict[str, Any]:
    """Parse "a=1,b=yes" by the function's annotations, or else the types of its defaults."""
    parameters = inspect.signature(function).parameters
    hints = typing.get_type_hints(function) if text else {}
    arguments = {}
    for setting in filter(None, text.split(",")):
        key, has_value, value = map(str.strip, setting.partition("="))
        if key not in parameters:
            raise ModelError(f"{name} has no parameter {key!r}{suggestion(key, parameters)}")
        hint = hints.get(key, type(parameters[key].default))
        kind = next((k for k in (bool, int, float) if k in (hint, *typing.get_args(hint))), str)
        try:
            arguments[key] = (
                _BOOLEANS[value.lower() if has_value else "true"] if kind is bool else kind(value)
            )
        except (KeyError, ValueError):
            expected = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
            raise ModelError(f"{name}'s {key} must be {expected}, not {value!r}") from None
    try:
        inspect.signature(function).bind(**arguments)
    except TypeError as error:
        raise ModelError(f"{name} is {error}") from None
    return arguments
