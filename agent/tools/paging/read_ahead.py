"""Send the requests for a list's later pages early. A reply is used only if its request is then really made."""

from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context

from agent.config import config
from agent.tools.paging.pages import Answer, Ask
from agent.tools.tool import ToolError

PAGES_AHEAD = 3
BUSY = (429, 503)


class ReadAhead:
    def __init__(self, send: Callable[[Ask], Answer], allowed: bool) -> None:
        self._send, self._allowed = send, allowed
        self._pool = ThreadPoolExecutor(PAGES_AHEAD, "page")
        self._early: dict[Hashable, Future[Answer]] = {}

    def expect(self, asks: Iterable[Ask]) -> None:
        for ask in asks if self._allowed else ():
            if ask.key not in self._early and len(self._early) <= PAGES_AHEAD:
                self._early[ask.key] = self._pool.submit(copy_context().run, self._send, ask)

    def send(self, ask: Ask) -> Answer:
        early = self._early.pop(ask.key, None) if self._early else None
        try:
            return early.result() if early else self._send(ask)
        except ToolError as error:
            overlapped = early or (self._allowed and self._early)
            if not overlapped or error.status not in BUSY or (error.retry_after or 0) > config().limits.tool_seconds:
                raise
        self._allowed = False  # the service may take one request at a time
        self._pool.shutdown()
        return self._send(ask)

    def forget(self) -> None:
        """A second reading must not be answered with pages of the first."""
        self._early.clear()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
