"""A job's refusals in Python: in the user's language, and naming an argument of the wrong type."""

import functools
import inspect
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from medmagi.core.language import say, speaking
from medmagi.errors import BadArgument, InputError
from medmagi.files.settings.config import users_language

P = ParamSpec("P")
T = TypeVar("T")


def explaining(function: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Nothing is checked beforehand, so whatever quacks like the right type still works."""
    names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    async def explained(*args: P.args, **kwargs: P.kwargs) -> T:
        with speaking(users_language(dict(zip(names, args, strict=False)) | kwargs)):
            try:
                return await function(*args, **kwargs)
            except InputError:
                raise
            except (TypeError, AttributeError, ValueError):
                _refuse_a_misfit(function, args, kwargs)
                raise

    return explained


def _refuse_a_misfit(function: Any, args: tuple[object, ...], kwargs: dict[str, object]) -> None:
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
