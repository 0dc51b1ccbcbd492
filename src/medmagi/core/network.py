"""What calls to sources and to models share: the HTTP client and the one layer of retries."""

import ssl
import sys
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import urlsplit

import tenacity

from medmagi.core.redaction import log
from medmagi.errors import PASSING, CallError, InputError

if TYPE_CHECKING:
    import httpx2

T = TypeVar("T")

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")
# A service that asks for a longer pause is reported at once rather than waited for.
_LONGEST_PAUSE_SECONDS = 120
_LONGEST_MODEL_LOAD_SECONDS = 300
_backoff = tenacity.wait_exponential_jitter(initial=0.4, max=8, jitter=0.2)


class Connections:
    """The HTTP clients of one job, each opened on first need."""

    def __init__(self) -> None:
        self._clients: dict[bool, httpx2.AsyncClient] = {}

    def client(self, *, bulk: bool = False) -> "httpx2.AsyncClient":
        if bulk not in self._clients:
            self._clients[bulk] = http_client(bulk=bulk)
        return self._clients[bulk]

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].aclose()


def http_client(*, bulk: bool = False) -> "httpx2.AsyncClient":
    """`bulk` runs on aiohttp: a third less work a call, for a quarter-second import."""
    if bulk:
        from openai import DefaultAioHttpClient as Client
    else:
        from httpx2 import AsyncClient as Client
    import httpx2

    return Client(
        verify=_tls_context(),
        # Callers set one deadline for the whole request, and their own limit on concurrency.
        timeout=httpx2.Timeout(None, connect=10),
        limits=httpx2.Limits(max_connections=sys.maxsize, max_keepalive_connections=256),
        follow_redirects=False,
        # A call to this machine must not leave it through a proxy named in the environment.
        mounts={f"all://{host}": None for host in LOOPBACK_HOSTS},
        headers={"User-Agent": "medmagi"},
    )


@cache
def _tls_context() -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context()


def checked_url(url: str, what: str) -> str:
    """Return a base URL with no trailing slash, or refuse it."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise InputError(f"{what} is not a web address. Write it like http://127.0.0.1:8080.")
    if parts.username or parts.password or parts.query:
        raise InputError(
            f"{what} holds a password or a query string, which would be saved with every run. "
            "Give the plain address, and put the key in an environment variable."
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
        return await call()

    return await retrying(attempt)


def _error_of(state: tenacity.RetryCallState) -> CallError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, CallError)
    return error
