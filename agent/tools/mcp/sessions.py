"""A kept session with an MCP server, for callers that are threads. It reopens once it has ended."""

import asyncio
import atexit
import contextlib
import logging
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeVar

import mcp_types as types
from mcp import Client
from mcp.shared.exceptions import MCPError

from agent.tools.connections.credentials import Credentials
from agent.tools.connections.http import error_for
from agent.tools.entries.keys import Entry
from agent.tools.mcp.listings import NOTES, mending
from agent.tools.mcp.transports import Delivery, delivery, never_left, streams_to
from agent.tools.tool import OutcomeUnknown, ToolError, ToolUnavailable
from agent.values import Json

T = TypeVar("T")
MAX_PAGES = 1000

# The client logs the messages and addresses that it fails on, credentials included. Callers get the cause instead.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)

_loop = asyncio.new_event_loop()
threading.Thread(target=_loop.run_forever, name="MCP sessions", daemon=True).start()


@dataclass(eq=False)
class _Connection:
    ready: "asyncio.Future[Client]"
    holder: "asyncio.Task[None]" = field(init=False)
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    users: int = 0
    retired: bool = False

    def retire(self) -> None:
        """End once the calls under way have, since cutting off a write would leave its outcome unknown."""
        self.retired = True
        if not self.ready.done():
            self.holder.cancel()
        elif not self.users:
            self.stop.set()


_open: set[_Connection] = set()


class Session:
    def __init__(self, name: str, entry: Entry, credentials: Credentials, on_change: Callable[[], None]) -> None:
        self.name, self._entry, self._credentials = name, entry, credentials
        self.instructions, self._on_change = "", on_change
        self._connection: _Connection | None = None
        self._last_words: deque[str] = deque(maxlen=3)
        self._closed = False

    def list_tools(self, seconds: float) -> tuple[list[types.Tool], list[str]]:
        """Each tool once, and why others are left out."""

        async def listing(client: Client) -> tuple[list[types.Tool], list[str]]:
            self.instructions = client.instructions or ""
            tools, notes, cursors, cursor = dict[str, types.Tool](), list[str](), set[str](), None
            for _ in range(MAX_PAGES):
                page, known = await client.list_tools(cursor=cursor), len(tools)
                tools |= {tool.name: tool for tool in page.tools}
                notes += (page.meta or {}).get(NOTES, [])
                if not (cursor := page.next_cursor) or cursor in cursors or (page.tools and len(tools) == known):
                    return list(tools.values()), list(dict.fromkeys(notes))
                cursors.add(cursor)
            raise ToolError(f"{self.name}'s list of tools does not end")

        return _submit(self._read(listing, seconds)).result()

    def read(self, uri: str, seconds: float) -> list[types.TextResourceContents | types.BlobResourceContents]:
        return _submit(self._read(lambda client: client.read_resource(uri), seconds)).result().contents

    def call(self, tool: str, arguments: dict[str, Json], writes: bool, seconds: float) -> types.CallToolResult:
        def calling(client: Client) -> Coroutine[Any, Any, types.CallToolResult]:
            return client.call_tool(tool, arguments)

        return _submit((self._write if writes else self._read)(calling, seconds)).result()

    def close(self) -> None:
        self._closed = True
        if self._connection:
            _loop.call_soon_threadsafe(self._connection.retire)

    async def _read(self, action: Any, seconds: float) -> Any:
        kept, deadline = self._connection, _loop.time() + seconds
        try:
            return await self._attempt(action, deadline, writes=False)
        except ToolUnavailable:
            if not (kept and kept.retired) or _loop.time() >= deadline:
                raise
        return await self._attempt(action, deadline, writes=False)

    async def _write(self, action: Any, seconds: float) -> Any:
        deadline = _loop.time() + seconds
        if self._connection:  # a session that has died must be found out by a read, which may be repeated
            await self._read(lambda client: client.list_tools(), seconds)
        return await self._attempt(action, deadline, writes=True)

    async def _attempt(self, action: Any, deadline: float, writes: bool) -> Any:
        delivery.set(record := Delivery())
        connection, sent = self._connected(), False
        connection.users += 1
        try:
            async with asyncio.timeout_at(deadline):
                client = await asyncio.shield(connection.ready)
                delivery.set(record := Delivery())
                sent = True
                return await action(client)
        except Exception as error:
            failure = self._failure(error, record.status, sent, writes)
            slow = isinstance(error, TimeoutError) and sent
            if not slow and (type(failure) is not ToolError or failure.status):
                connection.retired = True
            raise failure from None
        finally:
            connection.users -= 1
            if (connection.retired or self._closed) and not connection.users:
                connection.retire()

    def _failure(self, error: BaseException, status: int | None, sent: bool, writes: bool) -> ToolError:
        unsent = not sent or never_left(error)
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ToolError):
            return error
        said = "no answer came in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
        if not sent and self._last_words:
            said += f". It wrote: {' '.join(self._last_words)}"
        # Some servers answer "invalid params" once the tool has run, when they check what it returned.
        refusals = (types.METHOD_NOT_FOUND,) if writes else (types.METHOD_NOT_FOUND, types.INVALID_PARAMS)
        if isinstance(error, MCPError) and error.code in refusals and sent:
            return ToolError(f"{self.name} refused: {said}")
        if isinstance(error, MCPError) and error.code == types.INVALID_PARAMS and sent:
            return OutcomeUnknown(f"{self.name}: {said}")
        if status and status >= 400 and (not sent or status in (400, 404)):  # also how a lost session is reported
            return ToolUnavailable(f"{self.name} answered {status}: {said}", status)
        if status and status >= 400:
            return error_for(status, f"{self.name} answered {status}: {said}", writes)
        if unsent:
            return ToolUnavailable(f"{self.name} cannot be reached: {said}")
        if writes:
            return OutcomeUnknown(f"{self.name}: {said}")
        answered = isinstance(error, MCPError) and error.code not in (types.CONNECTION_CLOSED, types.INVALID_REQUEST)
        return (ToolError if answered else ToolUnavailable)(f"{self.name}: {said}")

    def _connected(self) -> _Connection:
        if self._connection is None or self._connection.retired:
            connection = self._connection = _Connection(_loop.create_future())
            connection.holder = _loop.create_task(self._hold(connection))
            _open.add(connection)
        return self._connection

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._on_change()

    async def _hold(self, connection: _Connection) -> None:
        """The client must be entered and left by one task."""
        self._last_words.clear()
        try:
            transport = streams_to(self._entry, self._credentials, self._last_words)
            options: dict[str, Any] = {"middleware": [mending], "message_handler": self._hear}
            async with Client(transport, cache=None, validate_tool_results=False, **options) as client:
                connection.ready.set_result(client)
                await connection.stop.wait()
        except Exception as error:
            if not connection.ready.done():
                connection.ready.set_exception(error)
        finally:
            connection.retired = True
            _open.discard(connection)
            if not connection.ready.done():
                connection.ready.set_exception(TimeoutError())
            connection.ready.exception()  # marks it as seen, where nobody waits any more


def _submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    return asyncio.run_coroutine_threadsafe(work, _loop)


@atexit.register
def _close_all() -> None:
    async def close(connection: _Connection) -> None:
        connection.users = 0
        connection.retire()
        with contextlib.suppress(asyncio.CancelledError):
            await connection.holder

    wait([_submit(close(connection)) for connection in list(_open)], timeout=5)
