"""Send the requests for a list's later pages early. A reply is used only if its request is then really made."""

from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context

from agent.config import config
from agent.tools.connections.http import Reply, Request
from agent.tools.tool import ToolError
from agent.values import Json

PAGES_AHEAD = 3
BUSY = (429, 503)


class ReadAhead:
    def __init__(self, send: Callable[[Request], tuple[Json, Reply]], allowed: bool) -> None:
        self._send, self._allowed = send, allowed
        self._pool = ThreadPoolExecutor(PAGES_AHEAD, "page")
        self._early: dict[Hashable, Future[tuple[Json, Reply]]] = {}

    def expect(self, requests: Iterable[Request]) -> None:
        for request in requests if self._allowed else ():
            if request.key not in self._early and len(self._early) <= PAGES_AHEAD:
                self._early[request.key] = self._pool.submit(copy_context().run, self._send, request)

    def send(self, request: Request) -> tuple[Json, Reply]:
        early = self._early.pop(request.key, None)
        try:
            return early.result() if early else self._send(request)
        except ToolError as error:
            overlapped = early or (self._allowed and self._early)
            if not overlapped or error.status not in BUSY or (error.retry_after or 0) > config().limits.tool_seconds:
                raise
        self._allowed = False  # the service may take one request at a time
        self._pool.shutdown()
        return self._send(request)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
