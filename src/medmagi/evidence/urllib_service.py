"""A service asked through the standard library's HTTP client.

ClinicalTrials.gov is widely reported to answer 403 to httpx, and to work with urllib.
"""

import urllib.request
from http.client import HTTPException
from typing import Any
from urllib.parse import urlencode

import anyio.to_thread

from medmagi.core import limits
from medmagi.core.network import proxy_for, tls_context
from medmagi.evidence.service import Reply, Service


class _AsItComes(urllib.request.HTTPErrorProcessor):
    """No status is an exception, and no redirect takes the query to another host."""

    def http_response(self, request: Any, response: Any) -> Any:
        return response

    https_response = http_response


class UrllibService(Service):
    async def _transfer(self, method: str, url: str, request: dict[str, Any]) -> Reply:
        proxy = proxy_for(url)
        if proxy and not proxy.startswith("http:"):
            # The standard library speaks to no other kind of proxy.
            return await super()._transfer(method, url, request)
        address = f"{url}?{urlencode(request['params'])}"
        try:
            return await anyio.to_thread.run_sync(self._get, address, proxy, abandon_on_cancel=True)
        except TimeoutError:
            raise
        except (OSError, HTTPException, ValueError) as error:
            raise ConnectionError from error

    def _get(self, url: str, proxy: str | None) -> Reply:
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({"http": proxy, "https": proxy} if proxy else {}),
            urllib.request.HTTPSHandler(context=tls_context()),
            _AsItComes,
        )
        opener.addheaders = [("User-Agent", "medmagi"), ("Accept", "application/json")]
        with opener.open(url, timeout=self.job.settings.source_timeout) as response:
            headers = {name.lower(): value for name, value in response.headers.items()}
            return Reply(response.status, headers, response.read(limits.SOURCE_REPLY_BYTES + 1))
