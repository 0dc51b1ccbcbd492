"""Who may use a server: the Host and Origin checks, the token, sessions and body limits."""

import hmac
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from medmagi.core.language import say
from medmagi.core.paths import users_folder
from medmagi.core.redaction import remember_key
from medmagi.errors import MedmagiError

BODY_BYTES = 2_000_000
UPLOAD_BYTES = 500_000_000
RETRY_SOON = {"Retry-After": "5"}


def too_large(most: int = BODY_BYTES) -> str:
    return say("The body is over the limit of {n:,} bytes. Send less.", n=most)


class Busy(MedmagiError):
    def __init__(self, most: int) -> None:
        super().__init__(
            say("The server is at its limit of {n} jobs at once. Try again shortly.", n=most)
        )


TOKEN_VARIABLE = "MEDMAGI_TOKEN"
_SESSION_SECONDS = 30 * 24 * 3600


def kept_token(home: Path) -> str:
    """Made once, so that a bookmarked link and a client's settings stay good."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = home / "token-v1"
    with FileLock(path.with_suffix(".lock"), mode=0o600):
        path.touch()
        path.chmod(0o600)
        if not (token := path.read_text("ascii", errors="ignore").strip()):
            path.write_text(token := secrets.token_urlsafe(), "ascii")
    remember_key(token)
    return token


def begin_session(token: str) -> str:
    """Returns the cookie. Sessions are files, so that they outlast a restart."""
    path = _session(token, cookie := secrets.token_urlsafe())
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for old in path.parent.iterdir():
        if not _is_recent(old):
            old.unlink(missing_ok=True)
    path.touch(0o600)
    return cookie


def is_in_session(token: str, cookie: str) -> bool:
    return _is_recent(_session(token, cookie))


def end_session(token: str, cookie: str) -> None:
    _session(token, cookie).unlink(missing_ok=True)


def _session(token: str, cookie: str) -> Path:
    """The name gives away neither, and a new token ends every session."""
    name = hmac.new(token.encode(), cookie.encode(errors="replace"), "sha256").hexdigest()
    return users_folder("data") / "sessions-v1" / name


def _is_recent(session: Path) -> bool:
    with suppress(OSError):
        return time.time() - session.stat().st_mtime < _SESSION_SECONDS
    return False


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
