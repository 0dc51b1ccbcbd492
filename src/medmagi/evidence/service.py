"""Calls to a source's web service: paced, bounded, retried, and with every failure explained."""

import asyncio
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self, TypeVar

from medmagi.core import limits
from medmagi.core.language import joined, say
from medmagi.core.network import (
    checked_url,
    host_of,
    obstacle,
    retry_after,
    tls_context,
    with_retries,
)
from medmagi.core.redaction import log, redact
from medmagi.errors import Failure, SourceError
from medmagi.evidence.pacing import wait_turn
from medmagi.evidence.source import Context

T = TypeVar("T")

_SECONDS_FOR_AN_EXTRA = 3.0
SECONDS_FOR_A_WHOLE_TEXT = 15.0


def base_url(job: Context, source: str, default: str) -> str:
    variable = f"MEDMAGI_{source.upper()}_URL"
    return checked_url(job.settings.variable(variable) or default, variable)


def _one_line(text: str, most: int) -> str:
    """Redacted before it is shortened, or half a key could survive the cut."""
    return " ".join(redact(text).split())[:most]


@cache
def _load_the_transport() -> None:
    """And what it imports at its first request."""
    import anyio
    import httpx2

    httpx2.AsyncHTTPTransport(verify=tls_context())
    anyio.current_time()


@dataclass(frozen=True)
class HttpReply:
    status: int
    headers: Mapping[str, str]
    body: bytes


@dataclass(frozen=True)
class Service:
    job: Context
    label: str
    url: str
    seconds_apart: float = 0.0
    advice: Mapping[int, str] = field(default_factory=dict)
    """What to tell the user, for the statuses that have a known cause here."""
    burst: int = 1
    patience: float | None = None
    """The seconds given to the one try at something that an answer can do without."""
    through_urllib: bool = False
    """For a service that refuses httpx. It can only GET."""

    def for_extras(self, label: str | None = None, seconds: float | None = None) -> Self:
        return replace(self, label=label or self.label, patience=seconds or _SECONDS_FOR_AN_EXTRA)

    async def fetch(
        self, path: str, read: Callable[[bytes], T], method: str = "GET", **request: Any
    ) -> T:
        """`read` parses the body. It may raise SourceError, or what parsers raise at nonsense."""

        async def attempt() -> T:
            body = await self._body(method, f"{self.url}{path}", request)
            log.debug("Reply from %s: %s", self.label, body[:4000].decode(errors="replace"))
            try:
                return read(body)
            except (
                ValueError,
                LookupError,
                TypeError,
                AttributeError,
                SyntaxError,
                RecursionError,
            ):
                cause = say("its reply was not search results; check its address")
                raise self.error("rejected", cause) from None

        return await with_retries(attempt, 0 if self.patience else self.job.settings.retries)

    def error(self, failure: Failure, cause: str, pause: float | None = None) -> SourceError:
        if (short := _one_line(cause, 300).rstrip(".")) != cause:
            cause = short
        message = say("{source} could not be searched: {cause}.", source=self.label, cause=cause)
        return SourceError(failure, message, pause)

    async def _body(self, method: str, url: str, request: dict[str, Any]) -> bytes:
        seconds = min(self.job.settings.source_timeout, self.patience or math.inf)
        # Making the client is slow. Done after the wait for a turn, it would bunch the requests.
        self.job.http()
        if self.seconds_apart:
            _load_the_transport()
            await wait_turn(self.job.settings.home, self.url, self.seconds_apart, self.burst)
        log.info("Asking %s at %s", self.label, url)
        log.debug("Request to %s: %s", self.label, request)
        self.job.meter.add_host(host_of(url))
        try:
            async with asyncio.timeout(seconds):
                reply = await self._transfer(method, url, request)
        except TimeoutError:
            cause = say("timeout after {seconds:g} s; try again", seconds=seconds)
            raise self.error("timeout", cause) from None
        except ConnectionError as error:
            cause = say("{host} is unreachable; check the connection", host=host_of(url))
            raise self.error("unreachable", obstacle(error, url) or cause) from None
        if len(reply.body) > limits.SOURCE_REPLY_BYTES:
            raise self.error("rejected", say("its reply was too large; lower --limit"))
        if not 200 <= reply.status < 300:
            raise self._refusal(reply.status, reply.body, reply.headers)
        return reply.body

    async def _transfer(self, method: str, url: str, request: dict[str, Any]) -> HttpReply:
        """Stops reading just past the limit on a reply's size."""
        import httpx2

        if self.through_urllib:
            request = request | {"extensions": {"urllib_seconds": self.job.settings.source_timeout}}
        try:
            async with self.job.http().stream(method, url, **request) as response:
                body = bytearray()
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > limits.SOURCE_REPLY_BYTES:
                        break
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise ConnectionError from error
        return HttpReply(response.status_code, response.headers, bytes(body))

    def _refusal(self, status: int, body: bytes, headers: Mapping[str, str]) -> SourceError:
        if status == 429:
            cause = self.advice.get(status) or say("rate limited; try again in a minute")
            return self.error("rate_limit", joined("HTTP 429, ", cause), retry_after(headers))
        if status >= 500:
            cause = say("the service failed; try again later")
            return self.error("server", joined(f"HTTP {status}, ", cause), retry_after(headers))
        said = "" if b"<" in body[:50] else body[:2000].decode(errors="replace")
        said = _one_line(said, 200).rstrip(". ")
        cause = self.advice.get(status) or say("the request was refused; check its address")
        return self.error("rejected", joined(f"HTTP {status}, ", cause, said and f". {said}"))
