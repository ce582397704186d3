"""Memory for other agents: Evolve's tools over MCP, and what `cuga start memory` leaves out."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agent.errors import Refused
from agent.llm.embeddings import EmbeddingsUnavailable
from agent.values import Json
from cuga_site.mcp.endpoints import Sse, StreamableHttp, refuse
from cuga_site.mcp.tools import Caller, ServedTool, tool_of
from memory.evolve.tools import NAMES, EvolveTools

NAME = "cuga-memory"
NATIVE = ("save_trajectory", "ensure_processing_profile")
SERVED = re.compile(
    r"/(sse|memory/mcp|healthz|static|sign-in|sign-out|account|api/v1/(guidelines|namespaces|trajectories|schema|docs)"
    r"|admin/(memory|auth|cuga_site/apitoken|login|logout|password_change|jsi18n))(/|$)|/admin/?$"
)


def evolve_tools(caller: Caller) -> list[ServedTool]:
    methods = EvolveTools(caller.user)
    tools = [tool_of(getattr(methods, name), read_only=name.startswith(("get_", "list_"))) for name in NAMES]
    return [tool if tool.name in NATIVE else replace(tool, call=_failing_as_text(tool.call)) for tool in tools]


ENDPOINTS: dict[str, Any] = {
    "/sse": Sse(NAME, evolve_tools, "/sse", serves_memory=True),
    "/memory/mcp": StreamableHttp(NAME, evolve_tools, serves_memory=True),
}


def memory_only(application: Any) -> Any:
    """No task starts here. With no flows to serve at /mcp, that is Evolve's too."""

    async def narrowed(scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
        elif scope["path"].rstrip("/") == "/mcp":
            await ENDPOINTS["/memory/mcp"](scope, receive, send)
        elif SERVED.match(scope["path"]):
            await application(scope, receive, send)
        elif scope["path"] == "/":
            await refuse(send, 302, "Memory is managed in the admin.", (b"location", b"/admin/memory/"))
        else:
            await refuse(send, 404, "This server serves memory only. `cuga start` serves everything.")

    return narrowed


def _failing_as_text(call: Callable[[dict[str, Json]], Json]) -> Callable[[dict[str, Json]], Json]:
    """Evolve's clients look for `{"error": ...}` in the reply."""

    def guarded(arguments: dict[str, Json]) -> Json:
        try:
            return call(arguments)
        except (Refused, EmbeddingsUnavailable) as error:
            return json.dumps({"error": str(error)})

    return guarded
