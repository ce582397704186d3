"""Serve tools over MCP, behind API tokens: ASGI applications for streamable HTTP and for SSE.

A token comes as `Authorization: Bearer TOKEN`. Evolve's clients send no header, so one that reaches nothing but memory
may come as `?token=TOKEN`. The `mcp` package is slow to import, so that waits for the first request.
"""

import importlib
import io
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import parse_qs

from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest

from agent.config import config
from agent.errors import Refused
from agent.values import storable
from cuga_site.accounts.models import ApiToken
from cuga_site.accounts.tokens import valid_token
from cuga_site.mcp.tools import Caller, ServedTool
from cuga_site.server.handler import in_web_thread
from cuga_site.server.json_body import largest_body, parse_body
from cuga_site.server.outages import OUTAGES, cause_of
from cuga_site.server.rate_limits import admit_request
from cuga_site.server.rest import status_of
from cuga_site.server.security import is_our_origin

ToolsFor = Callable[[Caller], Sequence[ServedTool]]
NO_TOKEN = "Send a token from `cuga token`, as `Authorization: Bearer TOKEN`."
IN_ADDRESS = "An address is logged, so only a token from `cuga token --memory-only` may stand in it. Revoke this one."


class TurnedAway(Exception):
    """With the arguments of `refuse`."""


@dataclass
class Endpoint:
    name: str
    tools_for: ToolsFor
    serves_memory: bool = field(default=False, kw_only=True)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            await self.serve(_site_of(scope), scope, receive, send)
        except TurnedAway as turned_away:
            await refuse(send, *turned_away.args)
        except Refused as refusal:
            await refuse(send, status_of(refusal), str(refusal))
        except OUTAGES as error:
            await refuse(send, 503, str(cause_of(error)))

    async def serve(self, site: str, scope: Any, receive: Any, send: Any) -> None:
        raise NotImplementedError

    async def server_for(self, site: str, scope: Any) -> Any:
        scheme, _, token = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1").partition(" ")
        if scheme.lower() != "bearer":
            token = parse_qs(scope["query_string"].decode("latin-1")).get("token", [""])[0]
        if not (found := await in_web_thread(valid_token, token.strip())):
            raise TurnedAway(401, NO_TOKEN, (b"www-authenticate", b"Bearer"))
        if found.reach != ApiToken.Reach.MEMORY and scheme.lower() != "bearer":
            raise TurnedAway(403, IN_ADDRESS)
        if found.reach == ApiToken.Reach.MEMORY and not self.serves_memory:
            raise TurnedAway(403, "This token is for memory only.")
        admit_request(found.user)
        protocol = await in_web_thread(importlib.import_module, "cuga_site.mcp.protocol")
        return protocol.server_for(self.name, self.tools_for, token.strip(), site)


class StreamableHttp(Endpoint):
    """Each request stands alone, so any process can take it."""

    async def serve(self, site: str, scope: Any, receive: Any, send: Any) -> None:
        server = await self.server_for(site, scope)
        if scope["method"] != "POST":
            raise TurnedAway(405, "Send MCP messages by POST.", (b"allow", b"POST"))
        receive = await _checked(receive)
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        # Daphne has no lifespan in which to keep one.
        manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=largest_body()
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)


@dataclass
class Sse(Endpoint):
    """A GET opens a session in this process. Messages are posted to the same path, with the session's secret id."""

    path: str

    async def serve(self, site: str, scope: Any, receive: Any, send: Any) -> None:
        if scope["method"] == "POST" and "_transport" in vars(self) and b"session_id=" in scope["query_string"]:
            return await self._transport.handle_post_message(scope, await _checked(receive), send)
        server = await self.server_for(site, scope)
        if scope["method"] != "GET":
            raise TurnedAway(405, "Open a session by GET first.", (b"allow", b"GET"))
        async with self._transport.connect_sse(scope, receive, send) as (reading, writing):
            return await server.run(reading, writing, server.create_initialization_options())

    @cached_property
    def _transport(self) -> Any:
        from mcp.server.sse import SseServerTransport

        return SseServerTransport(self.path, max_request_body_size=largest_body())


async def refuse(send: Any, status: int, detail: str, *headers: tuple[bytes, bytes]) -> None:
    all_headers = [(b"content-type", b"application/json"), *headers]
    await send({"type": "http.response.start", "status": status, "headers": all_headers})
    await send({"type": "http.response.body", "body": json.dumps({"detail": storable(detail)}).encode()})


def _site_of(scope: Any) -> str:
    """Our address. The checks keep out a page of another site, even one whose name has been pointed at this machine."""
    request = ASGIRequest({**scope, "query_string": b""}, io.BytesIO())
    try:
        host = request.get_host()
    except DisallowedHost:
        raise TurnedAway(400, "This server does not answer to that host's name (server.public_url).") from None
    if "Origin" in request.headers and not is_our_origin(request):
        raise TurnedAway(403, "Pages of other sites may not call this server.")
    return config().server.public_url.rstrip("/") or f"{request.scheme}://{host}"


async def _checked(receive: Any) -> Any:
    """Hold the body to the limits of REST, and return a `receive` that gives it again."""
    body, more = bytearray(), True
    while more and len(body) <= largest_body():
        message = await receive()
        body += message.get("body", b"")
        more = message.get("more_body", False)
    unread = [{"type": "http.request", "body": bytes(body)}]
    await in_web_thread(parse_body, unread[0]["body"])

    async def receive_again() -> Any:
        return unread.pop() if unread else await receive()

    return receive_again
