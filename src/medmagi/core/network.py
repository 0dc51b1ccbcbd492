"""HTTP for sources and models: addresses, retries, proxies and root certificates."""

import asyncio
import ipaddress
import os
import random
import ssl
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import TypeVar
from urllib.parse import unquote, urlsplit

from medmagi.core.language import say
from medmagi.core.redaction import log, remember_key
from medmagi.errors import PASSING, CallError, InputError

T = TypeVar("T")

# A service that asks for a longer pause is reported at once rather than waited for.
_LONGEST_PAUSE_SECONDS = 120
_LONGEST_MODEL_LOAD_SECONDS = 300
_FIRST_BACKOFF_SECONDS, _LONGEST_BACKOFF_SECONDS = 0.4, 8
_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", *_CERTIFICATE_VARIABLES)
_THIS_MACHINE = ("127.0.0.1", "localhost", "::1")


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
    failures, waited, backoff = 0, 0.0, _FIRST_BACKOFF_SECONDS
    while True:
        try:
            return await call()
        except CallError as error:
            failures += 1
            pause = max(backoff + random.uniform(0, 0.2), error.retry_after or 0)
            if error.failure == "loading":
                gives_up = waited > _LONGEST_MODEL_LOAD_SECONDS
            else:
                gives_up = failures > retries or pause > _LONGEST_PAUSE_SECONDS
            if gives_up or error.failure not in PASSING:
                raise
            log.info("Trying again in %.1f s: %s", pause, error)
        await asyncio.sleep(pause)
        waited, backoff = waited + pause, min(2 * backoff, _LONGEST_BACKOFF_SECONDS)


def proxy_for(url: str) -> str | None:
    """The proxy that the environment or the system names. A call to this machine takes none."""
    target = urlsplit(url)
    if not target.hostname or target.hostname in _THIS_MACHINE:
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    scheme = target.scheme if proxies.get(target.scheme) else "all"
    if not proxies.get(scheme) or proxy_bypass(target.netloc):
        return None
    if _in_a_range(target.hostname, proxies.get("no", "")):
        return None
    return _checked_proxy(proxies[scheme], f"{scheme.upper()}_PROXY")


def _in_a_range(host: str, no_proxy: str) -> bool:
    """The standard library reads names in NO_PROXY, but not 10.0.0.0/8 or *.example.org."""
    for entry in map(str.strip, no_proxy.lower().split(",")):
        if entry.startswith("*") and host.endswith(entry[1:]):
            return True
        with suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False):
                return True
    return False


def _checked_proxy(proxy: str, variable: str) -> str:
    # GNOME writes socks:// for a SOCKS 5 proxy.
    proxy = (proxy if "://" in proxy else f"http://{proxy}").replace("socks://", "socks5://")
    with suppress(ValueError):
        parts = urlsplit(proxy)
        remember_key(unquote(parts.password or ""))
        known = parts.scheme in ("http", "https", "socks5", "socks5h")
        if known and parts.hostname and parts.port != 0:
            return proxy
    raise InputError(
        say(
            "{variable} is not a proxy's address. Write it like http://proxy.example:8080 or "
            "socks5://127.0.0.1:1080.",
            variable=variable,
        )
    )


def certificate_file() -> str | None:
    """The root certificates to trust in place of the system's."""
    variable = next(filter(os.environ.get, _CERTIFICATE_VARIABLES), None)
    if variable is None:
        return None
    try:
        _trusting(path := os.environ[variable])
    except OSError:
        raise InputError(
            say(
                "{variable} names {path}, which is not a readable file of certificates. Give one "
                "in PEM form.",
                variable=variable,
                path=path,
            )
        ) from None
    return path


def tls_context() -> ssl.SSLContext:
    return _trusting(certificate_file())


@cache
def _trusting(file: str | None) -> ssl.SSLContext:
    if file:
        return ssl.create_default_context(cafile=file)
    import httpx2

    return httpx2.create_ssl_context()


def obstacle(error: BaseException, url: str) -> str | None:
    """The cause and the fix, where a certificate or a proxy made a connection fail."""
    host = urlsplit(url).netloc
    for cause in causes(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return say(
                "the certificate of {host} is not trusted ({reason}). If your network inspects "
                "traffic, set SSL_CERT_FILE to its root certificate",
                host=host,
                reason=str(getattr(cause, "verify_message", cause)).rstrip("."),
            )
    if proxy := proxy_for(url):
        return say(
            "cannot reach {host} through the proxy {proxy}. Check HTTPS_PROXY, HTTP_PROXY or "
            "ALL_PROXY and its password, or add the host to NO_PROXY",
            host=host,
            proxy=urlsplit(proxy).netloc.rpartition("@")[2],
        )
    return None


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error and those beneath it: each HTTP library wraps what the one below it raised."""
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__
