"""Letting threads share a policy, as the agents of a server do."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def exclusive(function: Function) -> Function:
    """Hold the lock of the first argument's `model`. Kernels run without the GIL, and two at once
    would corrupt the store."""

    @functools.wraps(function)
    def locked(owner: Any, *arguments: Any, **keywords: Any) -> Any:
        with owner.model.manager.lock:
            return function(owner, *arguments, **keywords)

    return cast(Function, locked)
