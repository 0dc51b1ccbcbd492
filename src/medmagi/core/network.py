"""What calls to sources and to models share: the HTTP clients and the one layer of retries."""

import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

import tenacity

from medmagi.core.language import say
from medmagi.core.redaction import log
from medmagi.errors import PASSING, CallError, InputError

if TYPE_CHECKING:
    import httpx2

T = TypeVar("T")

# A service that asks for a longer pause is reported at once rather than waited for.
_LONGEST_PAUSE_SECONDS = 120
_LONGEST_MODEL_LOAD_SECONDS = 300
_backoff = tenacity.wait_exponential_jitter(initial=0.4, max=8, jitter=0.2)


class Connections:
    """The HTTP clients of one job, each opened on first need."""

    def __init__(self) -> None:
        self._clients: dict[int | None, httpx2.AsyncClient] = {}

    def client(self, most_bytes: int | None = None) -> "httpx2.AsyncClient":
        if most_bytes not in self._clients:
            self._clients[most_bytes] = http_client(most_bytes)
        return self._clients[most_bytes]

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].aclose()


def http_client(most_bytes: int | None = None) -> "httpx2.AsyncClient":
    """A reply longer than `most_bytes` raises TooLarge."""
    from medmagi.core.http_clients import new_client

    return new_client(most_bytes)


def checked_url(url: str, what: str) -> str:
    """Return a base URL with no trailing slash, or refuse it."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise InputError(
            say("{what} is not a web address. Write it like http://127.0.0.1:8080.", what=what)
        )
    if parts.username or parts.password or parts.query:
        raise InputError(
            say(
                "{what} holds a password or a query string, which would be saved with every run. "
                "Give the plain address, and put the key in an environment variable.",
                what=what,
            )
        )
    return url.rstrip("/")


def host_of(url: str) -> str:
    return urlsplit(url).netloc


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The pause, in seconds, that a reply asks for."""
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    return None


async def with_retries(call: Callable[[], Awaitable[T]], retries: int) -> T:
    """Make a call, and repeat it up to `retries` times while its failure may pass."""
    # Nearly every call succeeds, and setting tenacity up for it would be 3% of its CPU time.
    try:
        return await call()
    except CallError as error:
        first_failure = [error]

    def exhausted(state: tenacity.RetryCallState) -> bool:
        if _error_of(state).failure == "loading":
            return state.idle_for > _LONGEST_MODEL_LOAD_SECONDS
        return state.attempt_number > retries or state.upcoming_sleep > _LONGEST_PAUSE_SECONDS

    retrying = tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, CallError) and error.failure in PASSING
        ),
        wait=lambda state: max(_backoff(state), _error_of(state).retry_after or 0),
        stop=exhausted,
        before_sleep=lambda state: log.info(
            "Trying again in %.1f s: %s", state.upcoming_sleep, _error_of(state)
        ),
        reraise=True,
    )

    async def attempt() -> T:
        if first_failure:
            raise first_failure.pop()
        return await call()

    return await retrying(attempt)


def _error_of(state: tenacity.RetryCallState) -> CallError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, CallError)
    return error
