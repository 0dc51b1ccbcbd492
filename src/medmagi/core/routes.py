"""Proxies and root certificates, for every HTTP client."""

import ipaddress
import os
import ssl
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from urllib.parse import unquote, urlsplit

from medmagi.core.language import say
from medmagi.core.redaction import remember_key
from medmagi.errors import InputError

_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", *_CERTIFICATE_VARIABLES)
_THIS_MACHINE = ("127.0.0.1", "localhost", "::1")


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
