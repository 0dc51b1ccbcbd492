"""The HTTP client of sources and models. Import it on first need: httpx2 is slow to load."""

import sys
import urllib.request
import weakref
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial
from http.client import HTTPException
from typing import Any

import anyio.to_thread
import httpx2

from medmagi.core.limits import CONNECT_SECONDS, SOURCE_REPLY_BYTES, TooLarge
from medmagi.core.network import proxy_for, tls_context

# Callers set one deadline for the whole request, and their own limit on concurrency.
_TIMEOUT = httpx2.Timeout(None, connect=CONNECT_SECONDS)
_LIMITS = httpx2.Limits(max_connections=sys.maxsize, max_keepalive_connections=256)
# A stream wraps each word in an event of its own.
_STREAM_FACTOR = 10


class _Routed(httpx2.AsyncBaseTransport):
    """Sets a proxy up at the first call that needs it.

    httpx2's `trust_env` sets them all up at once, so one that it cannot use, such as GNOME's
    socks://, would stop calls to this machine too.
    """

    def __init__(self) -> None:
        self._by_proxy: dict[str | None, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        proxy = proxy_for(str(request.url))
        # The standard library speaks to no other kind of proxy.
        if "urllib_seconds" in request.extensions and (proxy or "http:").startswith("http:"):
            return await anyio.to_thread.run_sync(_get, request, proxy, abandon_on_cancel=True)
        if proxy not in self._by_proxy:
            trusted = tls_context()
            to_proxy = trusted if proxy and proxy.startswith("https:") else None
            self._by_proxy[proxy] = httpx2.AsyncHTTPTransport(
                verify=trusted,
                limits=_LIMITS,
                proxy=httpx2.Proxy(proxy, ssl_context=to_proxy) if proxy else None,
            )
        return await self._by_proxy[proxy].handle_async_request(request)

    async def aclose(self) -> None:
        while self._by_proxy:
            await self._by_proxy.popitem()[1].aclose()


class _AsItComes(urllib.request.HTTPErrorProcessor):
    """No status is an exception, and no redirect takes the query to another host."""

    def http_response(self, request: Any, response: Any) -> Any:
        return response

    https_response = http_response


def _get(request: httpx2.Request, proxy: str | None) -> httpx2.Response:
    """Through urllib, since ClinicalTrials.gov is widely reported to answer 403 to httpx."""
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({"http": proxy, "https": proxy} if proxy else {}),
        urllib.request.HTTPSHandler(context=tls_context()),
        _AsItComes,
    )
    opener.addheaders = [("User-Agent", "medmagi"), ("Accept", "application/json")]
    try:
        with opener.open(str(request.url), timeout=request.extensions["urllib_seconds"]) as reply:
            body = httpx2.ByteStream(reply.read(SOURCE_REPLY_BYTES + 1))
            headers = httpx2.Headers(reply.headers.items(), encoding="latin-1")
            return httpx2.Response(reply.status, headers=headers, stream=body)
    except TimeoutError:
        raise
    except (OSError, HTTPException, ValueError) as error:
        raise httpx2.TransportError(str(error)) from error


def new_client(most_bytes: int | None = None) -> httpx2.AsyncClient:
    """A reply longer than `most_bytes` raises TooLarge."""
    return httpx2.AsyncClient(
        transport=_Routed(),
        timeout=_TIMEOUT,
        follow_redirects=False,
        trust_env=False,
        headers={"User-Agent": "medmagi"},
        event_hooks={"response": [partial(_bound, most_bytes)] if most_bytes else []},
    )


async def _bound(most_bytes: int, response: httpx2.Response) -> None:
    """On what the reply unpacks to, and in the response itself, since an SDK may be its reader."""
    # Weakly, since a cycle would keep each request, and a whole paper in it, until a collection.
    unbounded = weakref.WeakMethod(response.aiter_bytes)
    is_a_stream = "event-stream" in response.headers.get("content-type", "")

    async def bounded(chunk_size: int | None = None) -> AsyncGenerator[bytes]:
        left = most_bytes * (_STREAM_FACTOR if is_a_stream else 1)
        read = unbounded()
        assert read  # its reader holds the response
        async with aclosing(read(chunk_size)) as chunks:
            async for chunk in chunks:
                if (left := left - len(chunk)) < 0:
                    raise TooLarge
                yield chunk

    response.aiter_bytes = bounded  # type: ignore[method-assign]
