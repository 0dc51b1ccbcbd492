"""A job's HTTP clients. A job that calls nothing does not load httpx2."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import httpx2


class Connections:
    """The HTTP clients of one job, each opened on first need."""

    def __init__(self) -> None:
        self._clients: dict[int | None, httpx2.AsyncClient] = {}

    def client(self, most_bytes: int | None = None) -> "httpx2.AsyncClient":
        if most_bytes not in self._clients:
            from medmagi.core.http_client import new_client

            self._clients[most_bytes] = new_client(most_bytes)
        return self._clients[most_bytes]

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].aclose()
