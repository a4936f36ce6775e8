"""`python -m benchmarks.peers PEER MODEL SECONDS` prints the peer's fastest engine, as JSON.

Each run is a fork of this process, which has done the importing, under caps on time and memory.
"""

import contextlib
import importlib
import json
import multiprocessing
import os
import resource
import signal
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.running import REPEATED_SECONDS, REPEATS

MEMORY_BYTES = 8 << 30

Engine = Callable[[], float]


def fastest(engines: dict[str, Engine], cap: float) -> dict:
    """Each engine has the best time so far as its cap. If none finishes, the time is the cap, and
    there is no engine or value."""
    best = {"seconds": cap, "engine": None, "value": None}
    for name, engine in engines.items():
        with contextlib.suppress(TimeoutError, MemoryError):
            best = {"engine": name} | _run(engine, best["seconds"])
    if best["engine"] and best["seconds"] <= REPEATED_SECONDS:
        runs = [best, *(best | _run(engines[best["engine"]], cap) for _ in range(REPEATS - 1))]
        return sorted(runs, key=lambda run: run["seconds"])[REPEATS // 2]
    return best


def _run(engine: Engine, cap: float) -> dict:
    context = multiprocessing.get_context("fork")
    reading, writing = context.Pipe(duplex=False)
    process = context.Process(target=_timed, args=(engine, cap, writing))
    process.start()
    process.join()
    if process.exitcode == -signal.SIGALRM:
        raise TimeoutError
    if not reading.poll():
        raise SystemExit(f"an engine failed, with status {process.exitcode}")
    if (outcome := reading.recv()) is None:
        raise MemoryError
    return outcome


def _timed(engine: Engine, cap: float, answers: Connection) -> None:
    os.dup2(2, 1)  # Storm logs to stdout.
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.setitimer(signal.ITIMER_REAL, cap)  # Left unhandled, it ends even a call into C++.
    began = time.perf_counter()
    try:
        outcome = {"value": engine(), "seconds": time.perf_counter() - began}
    except MemoryError:
        outcome = None
    signal.setitimer(signal.ITIMER_REAL, 0)
    answers.send(outcome)


if __name__ == "__main__":
    peer, model, seconds = sys.argv[1:]
    with importlib.import_module(f"benchmarks.peers.with_{peer}").engines(Path(model)) as found:
        print(json.dumps(fastest(found, float(seconds))))
