"""A small HTTP server on loopback."""

import json
import sys
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import GeneratorType
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    @property
    def json(self):
        return json.loads(self.body or "null")


@dataclass
class Response:
    body: object = None  # bytes are sent as they are, a generator's piece by piece, and anything else as JSON
    status: int = 200
    headers: dict = field(default_factory=dict)


HANG_UP = object()


class Loopback:
    """Serves `respond(request)`, which returns a Response, a JSON value or HANG_UP."""

    def __init__(self, respond):
        self.requests = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.respond, self._server.requests = respond, self.requests
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def secured(self, context):
        """Serve TLS from now on, at the address that is returned."""
        accept = self._server.get_request
        self._server.get_request = lambda: (context.wrap_socket((pair := accept())[0], server_side=True), pair[1])
        return self.url.replace("http:", "https:")

    def close(self):
        self._server.closed = True
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 512
    closed = False

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        request = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        reply = HANG_UP if self.server.closed else self.server.respond(request)
        if reply is HANG_UP:
            self.close_connection = True
            return
        response = reply if isinstance(reply, Response) else Response(reply)
        if isinstance(response.body, GeneratorType):
            self._trickle(response)
            return
        data = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **response.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def _trickle(self, response):
        self.send_response(response.status)
        for name, value in {"Connection": "close", **response.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for piece in response.body:
            self.wfile.write(piece)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass
