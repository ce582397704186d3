"""Serve the sample services on loopback, and make them known to the processes of a home."""

import json
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from django.conf import settings
from filelock import FileLock, Timeout

from agent.errors import Refused
from agent.models.runs import current_day
from agent.values import Json
from cuga_site.demo.description import document
from cuga_site.demo.operations import Rejected, perform
from cuga_site.demo.resources import PROFILES, servers_of
from cuga_site.demo.store import Store

DATA, NOTICE, LOCK = "demo.sqlite3", "demo.json", "demo.lock"
GATE = "demo-gate.lock"  # held while LOCK is tried or changes hands, so that whoever holds LOCK is serving
STAND_BY_SECONDS = 0.25
LARGEST_BODY = 5 * 2**20


@dataclass(frozen=True)
class Demo:
    profile: str
    port: int

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def servers(self) -> dict[str, dict[str, Any]]:
        return {name: {"url": f"{self.address}/{name}/openapi.json"} for name in servers_of(self.profile)}


@contextmanager
def serving_demo(profile: str) -> Iterator[Demo]:
    """Serve a profile and add it to this process's tools. A home's processes share one, and take it over in turn."""
    with ExitStack() as held:
        demo = _serve_or_join(profile, held)
        leaving = threading.Event()
        heir = threading.Thread(target=_stand_by, args=(profile, held, leaving), name="demo heir", daemon=True)
        heir.start()
        try:
            yield demo
        finally:
            leaving.set()
            heir.join()


def _serve_or_join(profile: str, held: ExitStack) -> Demo:
    with FileLock(settings.CUGA_STATE / GATE):
        try:
            held.enter_context(FileLock(settings.CUGA_STATE / LOCK, timeout=0, thread_local=False))
        except Timeout:
            if not (demo := _last_demo()) or demo.profile != profile:
                raise Refused(f"This home already serves another demo than {profile}. Stop that one first.") from None
        else:
            server = held.enter_context(_bind(profile, held.enter_context(closing(_open_store()))))
            (settings.CUGA_STATE / NOTICE).write_text(json.dumps(asdict(demo := server.demo)))
            threading.Thread(target=server.serve_forever, args=(0.05,), name="demo", daemon=True).start()
            held.callback(server.shutdown)
    settings.CUGA_EXTRA_SERVERS.update(demo.servers)
    return demo


def _stand_by(profile: str, held: ExitStack, leaving: threading.Event) -> None:
    while not leaving.wait(STAND_BY_SECONDS):
        with suppress(Refused, OSError):
            _serve_or_join(profile, held)


def running_demo() -> Demo | None:
    """The demo that some process of this home serves now."""
    if not (settings.CUGA_STATE / NOTICE).exists():
        return None
    try:
        with FileLock(settings.CUGA_STATE / GATE), FileLock(settings.CUGA_STATE / LOCK, timeout=0):
            return None
    except Timeout:
        return _last_demo()


def join_running_demo() -> Demo | None:
    """Give this process, such as a worker or a command, the tools of the demo that another one serves."""
    if demo := running_demo():
        settings.CUGA_EXTRA_SERVERS.update(demo.servers)
    return demo


def _last_demo() -> Demo | None:
    try:
        return Demo(**json.loads((settings.CUGA_STATE / NOTICE).read_text()))
    except (OSError, ValueError, TypeError):
        return None


def _open_store() -> Store:
    path = settings.CUGA_STATE / DATA
    try:
        return Store(path, current_day())
    except sqlite3.Error as error:
        raise Refused(f"The demo's data cannot be read ({error}). Delete {path} to start afresh.") from None


def _bind(profile: str, store: Store) -> "_Server":
    """Keep the port across restarts where it is free, so that running workers go on reaching it."""
    last = _last_demo()
    try:
        return _Server(last.port if last else 0, profile, store)
    except OSError:
        return _Server(0, profile, store)


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def __init__(self, port: int, profile: str, store: Store) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.demo, self.store = Demo(profile, self.server_port), store

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError | sqlite3.ProgrammingError):  # either end has closed
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def do_GET(self) -> None:
        try:
            status, reply = 201 if self.command == "POST" else 200, self._reply(self._body())
        except Rejected as rejected:
            status, reply = rejected.status, {"detail": str(rejected)}
        data = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _body(self) -> Json:
        length = self.headers.get("Content-Length") or "0"
        if not length.isdecimal() or int(length) > LARGEST_BODY:
            self.close_connection = True
            raise Rejected(413, f"The body must state its length, of {LARGEST_BODY // 2**20} MB at most.")
        data = self.rfile.read(int(length))
        if data and self.headers.get_content_type() != "application/json":  # which no foreign web page can send
            raise Rejected(415, "The body must be application/json.")
        try:
            return json.loads(data or "{}")
        except (ValueError, RecursionError):
            raise Rejected(400, "The body is not valid JSON.") from None

    def _reply(self, body: Json) -> Json:
        demo, url = self.server.demo, urlsplit(self.path)
        server, plural, id_text = [*url.path.strip("/").split("/", 2), "", ""][:3]
        if plural == "openapi.json" and server in demo.servers:
            return document(demo.profile, server, demo.address)
        offered = {
            operation.method: operation
            for operation in PROFILES[demo.profile]
            if (operation.resource.server, operation.resource.plural) == (server, plural)
            and operation.takes_id == bool(id_text)
        }
        if self.command not in offered:
            raise Rejected(405 if offered else 404, f"The {demo.profile} profile has no {self.command} {url.path}.")
        return perform(self.server.store, offered[self.command], id_text, dict(parse_qsl(url.query)), body)
