"""The HTTP client for a model's server, and what it means when no reply comes through it."""

from typing import TYPE_CHECKING

from medmagi.core.language import say
from medmagi.core.network import CONNECT_SECONDS, Connections, TooLarge
from medmagi.core.routes import causes, obstacle, proxy_for
from medmagi.errors import InputError, ModelError
from medmagi.models import failures
from medmagi.models.naming import Model

if TYPE_CHECKING:
    import httpx2

# Over five times what the longest reply of any model takes, 128,000 tokens of escaped Japanese.
REPLY_BYTES = 5_000_000
# Whoever allows this many calls at once means to make thousands.
_BULK_CONCURRENCY = 32


def client_for(model: Model, connections: Connections) -> "httpx2.AsyncClient":
    bulk = (model.options.concurrency or 0) >= _BULK_CONCURRENCY and not proxy_for(model.url)
    return connections.client(REPLY_BYTES, bulk=bulk)


def explained(model: Model, error: Exception) -> ModelError | InputError | None:
    """For a request that ended without a whole response. None for any other error."""
    import httpx2

    def beneath(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes(error))

    if bad_setting := next((each for each in causes(error) if isinstance(each, InputError)), None):
        return bad_setting
    if beneath(TooLarge):
        advice = say(
            "the reply passed the limit of {megabytes} MB. Set max_output_tokens.",
            megabytes=REPLY_BYTES // 1_000_000,
        )
        return failures.failed(model, "truncated", advice=advice)
    if not beneath(httpx2.TransportError, OSError):
        return None
    advice = f"{cause}." if (cause := obstacle(error, model.url)) else ""
    # The client's only timeout is that on connecting.
    if beneath(TimeoutError):
        advice = advice or say(
            "{host} took no connection in {seconds} s. Check the address, and set HTTPS_PROXY if "
            "your network needs a proxy.",
            host=model.host,
            seconds=CONNECT_SECONDS,
        )
        return failures.failed(model, "timeout", advice=advice, is_free=True)
    never_sent = beneath(httpx2.ConnectError, httpx2.ProxyError, ConnectionRefusedError)
    return failures.failed(model, "unreachable", advice=advice, is_free=never_sent)
