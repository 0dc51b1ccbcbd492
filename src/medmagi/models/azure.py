"""Azure's addresses, in each form that its portals show."""

import re

_VERSION = re.compile(r"\?api-version=([\w.-]+)$")
_DEPLOYMENT = re.compile(r"/openai/deployments/[^/]+$")
_PAST_THE_RESOURCE = re.compile(r"(?:/api/projects/[^/]+)?(?:/openai)?(?:/v1)?$")
# The last dated versions, for an address that needs one and was copied without it.
_CLASSIC_VERSION, _FOUNDRY_VERSION = "2024-10-21", "2024-05-01-preview"


def split_version(url: str) -> tuple[str, str | None]:
    version = _VERSION.search(url)
    return (url[: version.start()], version[1]) if version else (url, None)


def without_deployment(url: str) -> str:
    return _DEPLOYMENT.sub("", url)


def is_foundry(url: str) -> bool:
    """Foundry's own route, which serves other makers' models."""
    return url.endswith("/models")


def route(url: str, deployment: str, version: str | None) -> tuple[str, str | None]:
    """What goes before /chat/completions, and the API version if that route takes one."""
    if is_foundry(url):
        return url, version or _FOUNDRY_VERSION
    if _DEPLOYMENT.search(url):
        return url, version or _CLASSIC_VERSION
    resource = _PAST_THE_RESOURCE.sub("", url, count=1)
    if version and not url.endswith("/v1"):
        return f"{resource}/openai/deployments/{deployment}", version
    return f"{resource}/openai/v1", None
