"""The access token, and the sessions of the browsers that have given it."""

import hmac
import secrets
import time
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from medmagi.core.paths import users_folder
from medmagi.core.redaction import remember_key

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
