"""The two `dd` managers, made safe to drop.

Each complains if it ends while its functions exist. That is what happens when Python collects
them together from a reference cycle, such as a traceback.
"""

import contextlib
from collections.abc import Collection
from typing import Any, ClassVar

import dd.autoref
import dd.bdd


class _Unaudited(dd.bdd.BDD):  # type: ignore[misc]
    def __del__(self) -> None:
        pass


def _autoref() -> Any:
    bdd = dd.autoref.BDD()
    bdd._bdd.__class__ = _Unaudited
    return bdd


BACKENDS = {"autoref": _autoref}

with contextlib.suppress(ImportError):  # `dd` has wheels for Linux only.
    import dd.cudd

    class _Cudd(dd.cudd.BDD):  # type: ignore[misc]
        outliving: ClassVar[list[Any]] = []

        def __del__(self) -> None:
            if len(self):  # Nodes are still referenced: stay until their functions have gone.
                self.outliving.append(self)

    def _cudd() -> Any:
        _Cudd.outliving[:] = filter(len, _Cudd.outliving)
        # The caches grow with use; the defaults would cost a small model 8 ms and 8 MB.
        return _Cudd(memory_estimate=1 << 28, initial_cache_size=1 << 10)

    BACKENDS["cudd"] = _cudd

DEFAULT_BACKEND = "cudd" if "cudd" in BACKENDS else "autoref"


def new_bdd(backend: str) -> Any:
    if backend not in BACKENDS:
        raise ValueError(f"the backends here are {sorted(BACKENDS)}; there is no {backend!r}")
    bdd = BACKENDS[backend]()
    bdd.configure(reordering=False)  # It would part dd's levels from the store's.
    return bdd


def and_exists(f: Any, g: Any, bits: Collection[str]) -> Any:
    """∃ bits: f ∧ g, in one pass where the backend has one."""
    if isinstance(f, dd.autoref.Function):
        return f.bdd.exist(bits, f & g)
    return dd.cudd.and_exists(f, g, bits)
