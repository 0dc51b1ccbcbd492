"""What the Python functions share: their keyword options, argument errors and blocking forms."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Coroutine
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from anyio.from_thread import start_blocking_portal
from pydantic import ConfigDict, TypeAdapter, ValidationError

from medmagi.core.language import say, speaking
from medmagi.core.settings import Settings
from medmagi.errors import BadArgument, InputError
from medmagi.files.settings.config import load_settings, users_language
from medmagi.job import Job
from medmagi.results import Result

P = ParamSpec("P")
T = TypeVar("T")


def job_for(options: dict[str, Any]) -> Job:
    return Job(settings_for(options), options.get("on_event"))


def settings_for(options: dict[str, Any]) -> Settings:
    config, listener = options.get("config"), options.get("on_event")
    if not isinstance(config, str | PathLike | None):
        raise wrong_type("config", config, "str | Path")
    if listener is not None and not callable(listener):
        raise wrong_type("on_event", listener, "Callable[[Event], None]")
    flags = {name: value for name, value in options.items() if name not in ("config", "on_event")}
    return load_settings(Path(config) if config else None, **flags)


def explaining(function: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Words a job's errors in the user's language, and names an argument of the wrong type.

    Types are checked only after a failure, so a numpy array still does for a list.
    """
    names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    async def explained(*args: P.args, **kwargs: P.kwargs) -> T:
        with speaking(users_language(dict(zip(names, args, strict=False)) | kwargs)):
            try:
                return await function(*args, **kwargs)
            except InputError:
                raise
            except (TypeError, AttributeError, ValueError):
                _refuse_wrong_types(function, args, kwargs)
                raise

    return explained


def _refuse_wrong_types(function: Any, args: tuple[object, ...], kwargs: dict[str, object]) -> None:
    job, signature = function.__name__.removesuffix("_async"), inspect.signature(function)
    try:
        given = signature.bind(*args, **kwargs).arguments
    except TypeError as error:
        raise BadArgument(
            say("{job}() was called wrongly: {error}. See help({job}).", job=job, error=error)
        ) from None
    for name, value in given.items():
        parameter = signature.parameters[name]
        if parameter.kind is not parameter.VAR_KEYWORD and not _fits(value, parameter.annotation):
            wanted = inspect.formatannotation(parameter.annotation)
            raise wrong_type(name, value, wanted.replace("collections.abc.", ""))


def _fits(value: object, kind: Any) -> bool:
    if isinstance(kind, str) or kind is inspect.Parameter.empty:
        return True
    anything = ConfigDict(arbitrary_types_allowed=True)
    try:
        TypeAdapter(tuple[kind], config=anything).validate_python((value,), strict=True)
    except ValidationError:
        return False
    return True


def wrong_type(name: str, value: object, wanted: str) -> BadArgument:
    kind = type(value).__name__
    return BadArgument(
        say(
            "The {kind} given as '{name}' cannot be used. Pass: {wanted}",
            kind=kind,
            name=name,
            wanted=wanted,
        )
    )


def blocking(function: Callable[P, Awaitable[T]]) -> Callable[P, T]:
    """A plain function for a coroutine function. It also works inside a running loop."""

    @functools.wraps(function)
    def plain(*args: P.args, **kwargs: P.kwargs) -> T:
        # The portal runs its own loop in a thread, and cancels the job on Ctrl-C.
        with start_blocking_portal() as portal:
            return portal.call(functools.partial(function, *args, **kwargs))

    plain.__name__ = plain.__qualname__ = function.__name__.removesuffix("_async")
    return plain


def _notebook_html(result: Result) -> str | None:
    from medmagi.report.html import to_notebook

    return to_notebook(result)


# The modules that lay results out import results.py, so it cannot import them.
Result.html_of = _notebook_html
