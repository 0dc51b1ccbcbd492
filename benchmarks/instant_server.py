"""A chat server that answers at once and costs almost nothing, so the client is measured."""

import asyncio
import json
import re
import subprocess
import sys
from contextlib import contextmanager

from tests.support.servers import chunk, completion, event_stream


def _http(kind, body):
    return f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\n\r\n{body}"


_WHOLE = completion("ANSWER: A").body
_EVENTS = [chunk("ANSWER"), chunk(": A", "stop"), {"usage": _WHOLE["usage"]}, "[DONE]"]
_REPLY = _http("application/json", json.dumps(_WHOLE)).encode()
_STREAM = _http("text/event-stream", "".join(event_stream(_EVENTS).body)).encode()


async def _answer(reader, writer):
    try:
        while head := await reader.readuntil(b"\r\n\r\n"):
            length = re.search(rb"content-length: (\d+)", head, re.I)
            body = await reader.readexactly(int(length[1]) if length else 0)
            writer.write(_STREAM if b'"stream":true' in body else _REPLY)
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def _serve():
    server = await asyncio.start_server(_answer, "127.0.0.1", 0, backlog=512)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


@contextmanager
def instant_server():
    """Yields its base URL. It runs in its own process."""
    with subprocess.Popen([sys.executable, "-m", __name__], stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}/v1"
        finally:
            process.kill()


if __name__ == "__main__":
    asyncio.run(_serve())
