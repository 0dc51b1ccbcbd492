"""Real HTTP servers on loopback that answer from a script, and record what they were sent."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    path: str
    headers: dict
    params: dict
    body: bytes
    time: float = field(default_factory=time.monotonic)

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def model(self):
        return self.json["model"]

    @property
    def prompt(self):
        return "\n".join(message["content"] for message in self.json["messages"])

    @property
    def fields(self):
        """The properties of the JSON schema that a chat request asks for."""
        schema = self.json.get("response_format", {}).get("json_schema", {}).get("schema", {})
        return set(schema.get("properties", ()))


@dataclass
class Response:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG = object()
DROP = object()


class _Listener(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, request, client_address):
        """A client that gave up on a reply is part of many tests."""


class Server:
    """`script(request)` returns a Response, a bare body, HANG or DROP."""

    def __init__(self, script, tls=None):
        self.script = script
        self.requests = []
        self.script_errors = []
        self._closing = threading.Event()
        self._listener = _Listener(("127.0.0.1", 0), _handler_for(self))
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._listener.server_port}"
        if tls:
            self._listener.socket = tls.wrap_socket(self._listener.socket, server_side=True)
        threading.Thread(target=self._listener.serve_forever, args=(0.01,), daemon=True).start()

    def respond(self, request):
        self.requests.append(request)
        try:
            reply = self.script(request)
        except Exception as error:
            self.script_errors.append(error)
            return DROP
        if reply is HANG:
            self._closing.wait(120)
            return DROP
        return reply if reply is DROP or isinstance(reply, Response) else self.wrap(reply, request)

    def wrap(self, body, request):
        return Response(body)

    def close(self):
        self._closing.set()
        self._listener.shutdown()
        self._listener.server_close()


class ModelServer(Server):
    """An OpenAI-compatible server. Its script may return the reply's text, or a dict for JSON."""

    def model(self, name="m"):
        return f"openai:{name}@{self.url}/v1"

    def models(self, *names):
        return [self.model(name) for name in names]

    def wrap(self, body, request):
        text = body if isinstance(body, str) else json.dumps(body, ensure_ascii=False)
        return completion(text, prompt_tokens=len(request.prompt.encode()) // 4)


def completion(text, finish="stop", prompt_tokens=20, completion_tokens=10):
    message = {"role": "assistant", "content": text}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens}
    return Response(
        {
            "id": "c1",
            "object": "chat.completion",
            "created": 1,
            "model": "m",
            "choices": [{"index": 0, "finish_reason": finish, "message": message}],
            "usage": {**usage, "total_tokens": prompt_tokens + completion_tokens},
        }
    )


def refusal(status, message, headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})


def in_turn(*replies):
    """A script that gives these replies one after another, and then repeats the last."""
    queue = list(replies)
    lock = threading.Lock()

    def script(request):
        with lock:
            return queue.pop(0) if len(queue) > 1 else queue[0]

    return script


def _handler_for(server):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            url = urlsplit(self.path)
            body = self.rfile.read(length := int(self.headers.get("Content-Length", 0)))
            if len(body) < length:  # the client was killed while sending
                self.close_connection = True
                return
            is_form = "urlencoded" in self.headers.get("Content-Type", "")
            params = dict(parse_qsl(body.decode() if is_form else url.query))
            headers = {name.lower(): value for name, value in self.headers.items()}
            reply = server.respond(Request(url.path, headers, params, body))
            if reply is DROP:
                self.close_connection = True
            else:
                self._send(reply)

        do_POST = do_GET

        def _send(self, reply):
            body = json.dumps(reply.body) if isinstance(reply.body, dict | list) else reply.body
            body = body.encode() if isinstance(body, str) else body
            kind = "application/json" if body.lstrip()[:1] in b"{[" else "text/html"
            self.send_response(reply.status)
            for name, value in {"Content-Type": kind, **reply.headers}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    return Handler
