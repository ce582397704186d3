"""The three ways to reach an MCP server."""

import asyncio
import os
import threading
from collections import deque
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from agent.config import config
from agent.tools.connections.credentials import Credentials, in_home, trust_for
from agent.tools.connections.http import NEVER_LEFT, origin
from agent.tools.entries.keys import Entry
from agent.tools.tool import ToolUnavailable


@dataclass
class Delivery:
    """What became of an HTTP request. The MCP client reports every failure alike, which will not do for a write."""

    status: int | None = None


delivery: ContextVar[Delivery | None] = ContextVar("delivery", default=None)


@asynccontextmanager
async def streams_to(entry: Entry, credentials: Credentials, last_words: deque[str]) -> AsyncIterator[Any]:
    """`last_words` receives what a stdio server writes to its standard error."""
    if entry.command:
        async with _stdio(entry, credentials, last_words) as streams:
            yield streams
        return
    url, largest = httpx2.URL(credentials.secrets.resolve_url(entry.url)), config().limits.reply_mb * 2**20
    seconds = config().limits.tool_seconds
    await asyncio.to_thread(credentials.proof, seconds)  # a missing variable is named before anything is sent
    timeout = httpx2.Timeout(seconds, read=None)
    client = httpx2.AsyncClient(verify=trust_for(entry), auth=_Signing(url, credentials), timeout=timeout)
    async with AsyncExitStack() as stack:
        if entry.transport == "sse" or (not entry.transport and url.path.rstrip("/").endswith("/sse")):
            opening = sse_client(str(url), httpx_client_factory=lambda *_, **__: client, max_sse_event_size=largest)
        else:
            await stack.enter_async_context(client)
            opening = streamable_http_client(str(url), http_client=client, max_sse_event_size=largest)
        yield await stack.enter_async_context(opening)


def never_left(error: BaseException | None) -> bool:
    if isinstance(error, BaseExceptionGroup):
        return all(map(never_left, error.exceptions))
    return error is not None and (isinstance(error, NEVER_LEFT) or never_left(error.__cause__))


@asynccontextmanager
async def _stdio(entry: Entry, credentials: Credentials, last_words: deque[str]) -> AsyncIterator[Any]:
    """The client adds only the basics, such as PATH and HOME, to the variables that the entry names."""
    secrets = credentials.secrets
    parameters = StdioServerParameters(
        command=secrets.resolve(entry.command),
        args=[secrets.resolve(word) for word in entry.args],
        env=credentials.environment(),
        cwd=in_home(entry.cwd or "."),
    )
    reading, writing = os.pipe()

    def listen() -> None:
        with os.fdopen(reading, errors="replace") as lines:
            last_words.extend(line.strip() for line in lines if line.strip())

    threading.Thread(target=listen, name="MCP stderr", daemon=True).start()
    async with AsyncExitStack() as stack:
        with os.fdopen(writing, "w") as errors:
            try:
                streams = await stack.enter_async_context(stdio_client(parameters, errors))
            except OSError as error:
                why = f"{entry.command} cannot be started ({error.strerror}). Check command and cwd"
                raise ToolUnavailable(why) from None
        yield streams


class _Signing(httpx2.Auth):
    def __init__(self, home: httpx2.URL, credentials: Credentials) -> None:
        self._home, self._credentials = home, credentials

    async def async_auth_flow(self, request: httpx2.Request) -> Any:
        record = delivery.get()
        if record and request.headers.get("mcp-method") == "tools/call":
            record.status = None  # the client sends a call again if the server refused its headers
        response = yield await self._signed(request)
        if response.status_code == 401 and self._credentials.expire():
            response = yield await self._signed(request)
        if record and record.status in (None, 307, 308):
            record.status = response.status_code

    async def _signed(self, request: httpx2.Request) -> httpx2.Request:
        if origin(request.url) == origin(self._home):
            proof = await asyncio.to_thread(self._credentials.proof, config().limits.tool_seconds)
            request.headers.update(proof.headers)
            request.url = request.url.copy_merge_params(proof.query) if proof.query else request.url
        return request
