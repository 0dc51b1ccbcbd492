"""Decides who may talk to a server at all: Host, Origin, the access token and the body's size."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from medmagi.core.language import say
from medmagi.servers.core.limits import BODY_BYTES, UPLOAD_BYTES, too_large
from medmagi.servers.core.tokens import begin_session, is_in_session

Refuse = Callable[[Request, int, str], Response]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def same_secret(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def signed_in(response: Response, request: Request, token: str) -> Response:
    """A browser keeps a cookie of its own, and never the token itself."""
    secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(cookie_name(token), begin_session(token), httponly=True, secure=secure)
    return response


def cookie_name(token: str) -> str:
    """Cookies ignore the port, so servers with different tokens must not share a name."""
    return f"medmagi_session_{hmac.new(token.encode(), b'cookie', 'sha256').hexdigest()[:4]}"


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
    is_local: bool = False
    """Whether a foreign Host is refused even with the token."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (objection := self._objection(Request(scope))):
            response = self.refuse(Request(scope), *objection)
            if response.status_code == 401:
                response.headers["WWW-Authenticate"] = "Bearer"
            await response(scope, receive, send)
        elif self.token and scope.get("path") == "/" and _carries(Request(scope), self.token):
            # The printed link. Moving on takes the token out of the address bar.
            response = signed_in(RedirectResponse("/", 303), Request(scope), self.token)
            await response(scope, receive, send)
        else:
            # This one also counts a chunked body, which states no length.
            await RequestBodyLimitMiddleware(self.app, self._most_bytes(scope))(
                scope, receive, send
            )

    def _objection(self, request: Request) -> tuple[int, str] | None:
        host = request.headers.get("host", "")
        # A page elsewhere can point its own name at 127.0.0.1, but cannot know the token.
        if (self.is_local or not self.token) and not _names_this_machine(host):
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
            or _carries(request, token)
            or is_in_session(token, request.cookies.get(cookie_name(token), ""))
        )


def _carries(request: Request, token: str) -> bool:
    return same_secret(request.query_params.get("token", ""), token)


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
