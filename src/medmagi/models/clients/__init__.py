"""One client for each kind of model server. Each turns a request into a stream of pieces."""

import asyncio
from collections.abc import AsyncGenerator
from importlib import import_module
from typing import Literal

from medmagi.core.connections import Connections
from medmagi.models.dialect import Completion, ModelRequest
from medmagi.models.naming import Model

State = Literal["loading", "reading"]

# Over five times what the longest reply of any model takes, 128,000 tokens of escaped Japanese.
REPLY_BYTES = 5_000_000
_WITH_AN_SDK = ("anthropic", "google", "ollama")
_imported: dict[str, type["Client"]] = {}


class Client:
    def __init__(self, model: Model, connections: Connections) -> None:
        self.model, self.http = model, connections.client(REPLY_BYTES)

    def stream(self, request: ModelRequest) -> AsyncGenerator[Completion]:
        """The reply as it comes. It is whole only if some piece says how it finished."""
        raise NotImplementedError

    async def state(self) -> State | None:
        """What the server says when it is asked beside a silent call. None is no sign of life."""
        return None

    async def context(self) -> int | None:
        """How many tokens a call may take, where the server can be asked."""
        return None


async def client_for(model: Model, connections: Connections) -> Client:
    name = "summarization" if model.only_summarises else model.provider
    name = name if name in (*_WITH_AN_SDK, "summarization") else "chat_completions"
    if name not in _imported:
        # In a thread, since an SDK takes a second or two, and searches and Ctrl-C must not wait.
        _imported[name] = (await asyncio.to_thread(import_module, f"{__name__}.{name}")).CLIENT
    return _imported[name](model, connections)
