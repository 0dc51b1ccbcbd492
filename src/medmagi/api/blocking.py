"""Turns a coroutine function into a plain one that also works where a loop is already running."""

import functools
from collections.abc import Awaitable, Callable
from typing import ParamSpec, TypeVar

from anyio.from_thread import start_blocking_portal

P = ParamSpec("P")
T = TypeVar("T")


def blocking(function: Callable[P, Awaitable[T]]) -> Callable[P, T]:
    @functools.wraps(function)
    def plain(*args: P.args, **kwargs: P.kwargs) -> T:
        # The portal runs its own loop in a thread, and cancels the job on Ctrl-C.
        with start_blocking_portal() as portal:
            return portal.call(functools.partial(function, *args, **kwargs))

    plain.__name__ = plain.__qualname__ = function.__name__.removesuffix("_async")
    return plain
