"""The httpx client, routed by `routes` and with a limit on replies. Imported on first need."""

import sys
from functools import cache
from typing import Any

import httpx2

from medmagi.core.network import CONNECT_SECONDS, TooLarge
from medmagi.core.routes import proxy_for, tls_context

# Callers set one deadline for the whole request, and their own limit on concurrency.
_TIMEOUT = httpx2.Timeout(None, connect=CONNECT_SECONDS)
_LIMITS = httpx2.Limits(max_connections=sys.maxsize, max_keepalive_connections=256)


class _Routed(httpx2.AsyncBaseTransport):
    """A proxy is set up at the first call that needs it, so a bad one fails no other call."""

    def __init__(self) -> None:
        self._by_proxy: dict[str | None, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        proxy = proxy_for(str(request.url))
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


class _Bounded(httpx2.AsyncClient):
    """The limit is kept here, since an SDK that is handed this client reads replies whole."""

    most_bytes: int | None = None

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if self.most_bytes is None:
            return await super().send(request, **options)
        response, body = await super().send(request, **{**options, "stream": True}), bytearray()
        try:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > self.most_bytes:
                    raise TooLarge
        finally:
            await response.aclose()
        response.headers.pop("content-encoding", None)
        return httpx2.Response(
            response.status_code, headers=response.headers, content=bytes(body), request=request
        )


@cache
def _on_aiohttp() -> type[_Bounded]:
    from openai import DefaultAioHttpClient

    return type("BoundedAioHttpClient", (_Bounded, DefaultAioHttpClient), {})


def new_client(most_bytes: int | None, *, bulk: bool) -> httpx2.AsyncClient:
    shared: dict[str, Any] = {
        "timeout": _TIMEOUT,
        "follow_redirects": False,
        "trust_env": False,
        "headers": {"User-Agent": "medmagi"},
    }
    if bulk:
        client = _on_aiohttp()(verify=tls_context(), limits=_LIMITS, **shared)
    else:
        client = _Bounded(transport=_Routed(), **shared)
    client.most_bytes = most_bytes
    return client
