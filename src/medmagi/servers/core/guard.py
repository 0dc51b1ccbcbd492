"""Decides who may talk to a server at all: Host, Origin, the access token and the body's size."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from medmagi.core.language import say
from medmagi.servers.core.limits import BODY_BYTES, UPLOAD_BYTES, too_large

TOKEN_VARIABLE = "MEDMAGI_TOKEN"
SESSION_COOKIE = "medmagi_session"
Refuse = Callable[[Request, int, str], Response]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def same_secret(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def session_for(token: str) -> str:
    """What a browser keeps after signing in, so that it never stores the token itself."""
    return hmac.new(token.encode(), b"medmagi session 1", "sha256").hexdigest()


def refuse_in_json(_request: Request, status: int, message: str) -> Response:
    return JSONResponse({"detail": message}, status)


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    token: str | None
    refuse: Refuse = refuse_in_json
    open_paths: tuple[str, ...] = ()
    """Paths that start with one of these need no token."""
    upload_paths: tuple[str, ...] = ()
    """Paths that start with one of these take files."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (objection := self._objection(Request(scope))):
            response = self.refuse(Request(scope), *objection)
            if response.status_code == 401:
                response.headers["WWW-Authenticate"] = "Bearer"
            await response(scope, receive, send)
        else:
            # This one also counts a chunked body, which states no length.
            await RequestBodyLimitMiddleware(self.app, self._most_bytes(scope))(
                scope, receive, send
            )

    def _objection(self, request: Request) -> tuple[int, str] | None:
        host = request.headers.get("host", "")
        # A page elsewhere can point its own name at 127.0.0.1, but cannot know the token.
        if not self.token and not _names_this_machine(host):
            return 403, say("Unknown Host. Use 127.0.0.1, or set MEDMAGI_TOKEN to allow others.")
        if _comes_from_another_site(request, host):
            return 403, say("The request came from another site's page. Use this server's own.")
        if self.token and not self._admits(request, self.token):
            return 401, say(
                "The access token is missing or wrong. Send Authorization: Bearer TOKEN."
            )
        if int(request.headers.get("content-length", 0)) > self._most_bytes(request.scope):
            return 413, too_large(self._most_bytes(request.scope))
        return None

    def _most_bytes(self, scope: Scope) -> int:
        return UPLOAD_BYTES if scope.get("path", "").startswith(self.upload_paths) else BODY_BYTES

    def _admits(self, request: Request, token: str) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return (
            request.scope["path"].startswith(self.open_paths)
            or (scheme.lower() == "bearer" and same_secret(given.strip(), token))
            or same_secret(request.cookies.get(SESSION_COOKIE, ""), session_for(token))
        )


def _names_this_machine(host: str) -> bool:
    try:
        return "@" not in host and is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _comes_from_another_site(request: Request, host: str) -> bool:
    if (origin := request.headers.get("origin")) is not None:
        return origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}")
    # An image or a script tag sends no Origin. A link that someone follows is welcome.
    is_link = request.method == "GET" and request.headers.get("sec-fetch-mode") == "navigate"
    return not is_link and request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
