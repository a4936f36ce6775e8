"""Storm's three engines, through stormpy."""

import contextlib
import functools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import stormpy

import ddplan
from benchmarks.peers.prism import translate
from benchmarks.peers.tables import check_supported
from benchmarks.running import PRECISION
from ddplan.model import Model
from ddplan.model.model import discounted_length


@contextlib.contextmanager
def engines(path: Path) -> Iterator[dict[str, Callable[[], float]]]:
    """Each parses a translation that is already written, builds it, and returns the value."""
    model = ddplan.load(path)
    check_supported(model)
    with tempfile.TemporaryDirectory() as folder:
        order = stormpy.Engine.SPARSE, stormpy.Engine.HYBRID, stormpy.Engine.DD
        yield {e.value: _prepared(model, e, Path(folder, f"{e.value}.prism")) for e in order}


def _prepared(model: Model, engine: stormpy.Engine, file: Path) -> Callable[[], float]:
    discount = model.discount
    # Only the sparse engine takes a discount, and it allows for that in its precision itself.
    stopping = model.horizon is None and engine != stormpy.Engine.SPARSE
    if stopping:
        goal, scale, precision = 'F "stopped"', 1, PRECISION * (1 - discount) / discount
    elif model.horizon is None:
        goal, scale, precision = f"Cdiscount={discount!r}", discount, PRECISION
    else:
        goal, scale, precision = f"C<={model.horizon + 1}", 1, PRECISION
    program = translate(model, stopping)
    file.write_text(program.text)
    offset = program.offset * discounted_length(discount, model.horizon)
    check = functools.partial(_check, file, f"Rmax=? [{goal}]", engine, precision)
    return lambda: model.sign * (check() / scale + offset)


def _check(file: Path, query: str, engine: stormpy.Engine, precision: float) -> float:
    environment = stormpy.Environment()  # Unlike stormpy's default, it forces no slower method.
    environment.dd().sylvan().number_of_threads = 1
    iteration = environment.solver().min_max()
    iteration.precision = stormpy.Rational(precision)
    iteration.relative_termination_criterion = False
    program = stormpy.parse_prism_program(file)
    [formula] = stormpy.parse_properties(query, program)
    diagrams = None if engine == stormpy.Engine.SPARSE else environment
    built = stormpy.build_model(program, [formula], engine=engine, environment=diagrams)
    result = stormpy.model_checking(
        built, formula, only_initial_states=True, engine=engine, environment=environment
    )
    return stormpy.filter_initial_states(result, built).get_max()
