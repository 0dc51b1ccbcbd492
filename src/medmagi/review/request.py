"""What the requests of a review's jobs share: how their values are taken and refused."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import ValidationError

from medmagi.core.language import complaint, say
from medmagi.errors import BadArgument
from medmagi.results import Frozen


def listed(given: Any) -> list[Any]:
    """One value stands for a list of one."""
    if given is None:
        return []
    is_one = isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


class CheckedRequest(Frozen):
    @classmethod
    def checked(cls, **values: Any) -> Self:
        """None leaves a value at its default."""
        try:
            request = cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            raise BadArgument(
                say(
                    "Bad value for '{name}'{where}: {cause}. Correct it and try again.",
                    name=problem["loc"][0],
                    where="",
                    cause=complaint(problem),
                )
            ) from None
        request._check()
        return request

    def _check(self) -> None:
        """Raises InputError for values that do not go together."""
