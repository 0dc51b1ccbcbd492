"""Opens the port and runs a server until Ctrl-C."""

import gc
import os
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import urlencode

import uvicorn
from starlette.types import ASGIApp

from medmagi.core.language import say
from medmagi.core.settings import Settings
from medmagi.errors import InputError
from medmagi.servers.access import TOKEN_VARIABLE, is_loopback, kept_token

Closing = Callable[[], Awaitable[None]]
_SECONDS_TO_FINISH = 3
# At Python's usual 700, a burst of jobs has it walk the model SDKs' many objects again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def access_token(settings: Settings, host: str) -> str | None:
    token = settings.key(TOKEN_VARIABLE)
    if not token and not is_loopback(host):
        raise InputError(
            say(
                "{host!r} can be reached from other machines, so it needs an access token. Set "
                "{variable} to a long random value, or leave out --host.",
                host=host,
                variable=TOKEN_VARIABLE,
            )
        )
    return token


def token_and_query(settings: Settings, host: str) -> tuple[str, str]:
    """For a server that shows runs: its token, and what carries that in the link that it prints.

    A token that the user chose is a key, and is never printed.
    """
    if token := access_token(settings, host):
        return token, ""
    token = kept_token(settings.home)
    return token, f"?{urlencode({'token': token})}"


def bound(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else say("no such address")
        raise InputError(
            say(
                "Cannot listen on {host}:{port}: {cause}. Choose another --port or --host.",
                host=host,
                port=port,
                cause=cause,
            )
        ) from None
    # Connections inherit this. Without it, each reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Server(uvicorn.Server):
    def __init__(self, app: ASGIApp, closing: Closing | None = None) -> None:
        # No access log: a search of the history has its words in the address.
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,
        )
        super().__init__(config)
        self._closing = closing

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Jobs are stopped first, since uvicorn waits for the replies that wait for them."""
        if self._closing:
            await self._closing()
        await super().shutdown(sockets)


def listen(
    app: ASGIApp, host: str, port: int, greeting: str, closing: Closing | None = None
) -> None:
    """`greeting` has {} for the address."""
    listener = bound(host, port)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    print(greeting.format(address_of(listener)), "(Ctrl-C stops it)", file=sys.stderr, flush=True)
    with suppress(KeyboardInterrupt):
        Server(app, closing).run([listener])
