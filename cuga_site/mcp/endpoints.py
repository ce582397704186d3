"""Serve tools over MCP, behind API tokens: ASGI applications for streamable HTTP and for SSE.

A token comes as `Authorization: Bearer TOKEN` or, for clients that send no header, as `?token=TOKEN`. The `mcp`
package is slow to import, so that waits for the first request.
"""

import importlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import parse_qs

from django.contrib.auth.models import User

from cuga_site.handler import in_web_thread
from cuga_site.mcp.tools import ServedTool
from cuga_site.tokens import user_of_token

ToolsFor = Callable[[User], Sequence[ServedTool]]
LARGEST_REQUEST = 25 * 2**20
NO_TOKEN = "Send a token from `cuga token`, as `Authorization: Bearer TOKEN` or as `?token=TOKEN`."


@dataclass
class StreamableHttp:
    """Each request stands alone, so any process can take it."""

    name: str
    tools_for: ToolsFor

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if not (server := await _server_for(self.name, self.tools_for, scope, send)):
            return None
        if scope["method"] != "POST":
            return await refuse(send, 405, "Send MCP messages by POST.", (b"allow", b"POST"))
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        # Daphne has no lifespan in which to keep one.
        manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=LARGEST_REQUEST
        )
        async with manager.run():
            return await manager.handle_request(scope, receive, send)


@dataclass
class Sse:
    """A GET opens a session in this process. Messages are posted to the same path, with the session's secret id."""

    name: str
    tools_for: ToolsFor
    path: str

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["method"] == "POST" and "_transport" in vars(self) and b"session_id=" in scope["query_string"]:
            return await self._transport.handle_post_message(scope, receive, send)
        if not (server := await _server_for(self.name, self.tools_for, scope, send)):
            return None
        if scope["method"] != "GET":
            return await refuse(send, 405, "Open a session by GET first.", (b"allow", b"GET"))
        async with self._transport.connect_sse(scope, receive, send) as (reading, writing):
            return await server.run(reading, writing, server.create_initialization_options())

    @cached_property
    def _transport(self) -> Any:
        from mcp.server.sse import SseServerTransport

        return SseServerTransport(self.path, max_request_body_size=LARGEST_REQUEST)


async def refuse(send: Any, status: int, detail: str, *headers: tuple[bytes, bytes]) -> None:
    all_headers = [(b"content-type", b"application/json"), *headers]
    await send({"type": "http.response.start", "status": status, "headers": all_headers})
    await send({"type": "http.response.body", "body": json.dumps({"detail": detail}).encode()})


async def _server_for(name: str, tools_for: ToolsFor, scope: Any, send: Any) -> Any:
    scheme, _, token = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1").partition(" ")
    if scheme.lower() != "bearer":
        token = parse_qs(scope["query_string"].decode("latin-1")).get("token", [""])[0]
    if not await in_web_thread(user_of_token, token.strip()):
        return await refuse(send, 401, NO_TOKEN, (b"www-authenticate", b"Bearer"))
    protocol = await in_web_thread(importlib.import_module, "cuga_site.mcp.protocol")
    return protocol.server_for(name, tools_for, token.strip())
