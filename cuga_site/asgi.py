"""The ASGI application: pages and REST, the chat's websocket, and MCP."""

import asyncio
import os
from typing import Any

import django

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "cuga_site.settings")
django.setup()

from channels.routing import ProtocolTypeRouter  # noqa: E402

from agent.runs import wakeups  # noqa: E402
from cuga_site.chat.websocket import sockets  # noqa: E402
from cuga_site.mcp import flows, memory  # noqa: E402
from cuga_site.server.handler import PooledHandler  # noqa: E402

MCP_ENDPOINTS = {**flows.ENDPOINTS, **memory.ENDPOINTS}  # path → application
_router = ProtocolTypeRouter({"http": PooledHandler(), "websocket": sockets})


async def application(scope: Any, receive: Any, send: Any) -> None:
    wakeups.send_from(asyncio.get_running_loop())
    endpoint = MCP_ENDPOINTS.get(scope["path"].rstrip("/")) if scope["type"] == "http" else None
    await (endpoint or _router)(scope, receive, send)
