"""Real HTTP servers on loopback that answer from a script, and record what they were sent."""

import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain, dropwhile
from types import GeneratorType
from urllib.parse import parse_qsl, urlsplit

NO_CONTROL = "(?! Ostrevane drops)"
_INVENTED = re.compile("Iceland|アイスランド")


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
    def schema(self):
        wrapped = self.json.get("response_format", {}).get("json_schema", {})
        return self.json.get("format") or wrapped.get("schema", {})

    @property
    def fields(self):
        """What a chat request asks for. A list's entries count singly, such as "claim_1"."""
        fields = set(self.schema.get("properties", ()))
        if fields == {"claims"}:
            return {f"claim_{n}" for n in self.claims.keys() - self.controls.keys()}
        if fields == {"sources"}:
            return {
                f"source_{n}" for n in re.findall(rf"<source>\n\[(\d+)]{NO_CONTROL}", self.prompt)
            }
        return fields

    @property
    def claims(self):
        found = re.findall(r"(?s)<claim>\nclaim_(\d+): (.*?) (?:\[\d+])+\n", self.prompt)
        return {int(number): text for number, text in found}

    @property
    def controls(self):
        """The right verdict on each. They come last, from the invented trial on."""
        sources = self.prompt.rpartition("</source>")[0]
        last = dropwhile(lambda pair: not _INVENTED.search(pair[1]), self.claims.items())
        return {n: "supported" if text in sources else "unsupported" for n, text in last}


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
        self._listener = _Listener(("127.0.0.1", 0), _Handler)
        self._listener.respond = self.respond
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
    """An OpenAI-compatible server, and an Ollama.

    Its script gets the chat requests, and may return the reply's text, or a dict for JSON.
    Controls that it leaves out are judged rightly. `others` answers the remaining routes.
    """

    def __init__(self, script, tls=None):
        super().__init__(script, tls)
        facts = {"general.architecture": "llama", "llama.context_length": 131072}
        self.others = {"show": {"model_info": facts}, "ps": {"models": []}, "models": DROP}

    def model(self, name="m"):
        return f"openai:{name}@{self.url}/v1"

    def models(self, *names):
        return [self.model(name) for name in names]

    def respond(self, request):
        if (other := self.others.get(request.path.rpartition("/")[2])) is None:
            return super().respond(request)
        other = other() if callable(other) else other
        return other if other is DROP or isinstance(other, Response) else Response(other)

    def wrap(self, body, request):
        if isinstance(body, dict):
            body = json.dumps(_listed(body, request), ensure_ascii=False)
        tokens = len(request.prompt.encode()) // 4
        if request.path.endswith("/api/chat"):
            return ollama_stream([body], prompt_eval_count=tokens, eval_count=10)
        return completion(body, prompt_tokens=tokens)


def _listed(body, request):
    """Entries under keys such as "claim_1", in the form of the schema."""
    item = {("claims",): "claim", ("sources",): "source"}.get(
        (*request.schema.get("properties", ()),)
    )
    if not item or not all(key.startswith(f"{item}_") for key in body):
        return body
    entries = {int(key.partition("_")[2]): entry for key, entry in body.items()}
    entries = {n: {"verdict": verdict} for n, verdict in request.controls.items()} | entries
    return {f"{item}s": [{item: n, **entry} for n, entry in sorted(entries.items())]}


def ollama_stream(pieces, **last):
    """Each piece is a text, or a message's fields."""

    def lines():
        for piece in pieces:
            message = {"content": piece} if isinstance(piece, str) else piece
            yield json.dumps({"message": {"role": "assistant", **message}, "done": False}) + "\n"
        end = {"message": {"role": "assistant"}, "done": True, "done_reason": "stop"}
        yield json.dumps(end | last) + "\n"

    return Response(lines(), headers={"Content-Type": "application/x-ndjson"})


def event_stream(events):
    """Each event is its data, or its name and its data."""

    def lines():
        for event in events:
            name, data = event if isinstance(event, tuple) else (None, event)
            text = data if isinstance(data, str) else json.dumps(data)
            yield f"event: {name}\n" * bool(name) + f"data: {text}\n\n"

    return Response(lines(), headers={"Content-Type": "text/event-stream"})


def chunk(text, finish=None, **delta):
    return {"choices": [{"delta": {"content": text, **delta}, "finish_reason": finish}]}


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


class _Handler(BaseHTTPRequestHandler):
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
        reply = self.server.respond(Request(url.path, headers, params, body))
        if reply is DROP:
            self.close_connection = True
        elif isinstance(reply.body, GeneratorType):
            self._stream(reply)
        else:
            self._send(reply)

    do_POST = do_GET

    def _stream(self, reply):
        """The headers wait for the first piece, as Ollama's do."""
        pieces = chain([next(reply.body)], reply.body)
        self.send_response(reply.status)
        for name, value in {**reply.headers, "Connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in pieces:
            self.wfile.write(piece.encode())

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
