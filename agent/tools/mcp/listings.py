"""Mend what a server sends before the client checks it, since the client refuses a whole listing for one odd tool."""

from collections.abc import Awaitable, Callable
from typing import Any

import mcp_types as types
from mcp_types import methods
from pydantic import ValidationError

NOTES = "cuga/left-out"  # in a listing's `_meta`
ESSENTIAL = ("name", "description", "inputSchema")


async def mending(message: Any, send: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
    result = await send(message)
    if message.method == "tools/call" and "structuredContent" in result:
        return {**result, "content": result.get("content") or []}
    if message.method != "tools/list" or not isinstance(result.get("tools"), list):
        return result

    def is_accepted(tool: object) -> bool:
        try:
            methods.validate_server_result("tools/list", message.context.protocol_version, {**result, "tools": [tool]})
            types.Tool.model_validate(tool)
        except ValidationError:
            return False
        return True

    tools, notes = [], []
    for listed in result["tools"]:
        if usable := next(filter(is_accepted, _forms_of(listed)), None):
            tools.append(usable)
        else:
            name = listed.get("name") if isinstance(listed, dict) else None
            notes.append(f"{name or 'A tool without a name'} is left out, since the protocol does not allow its form")
    return {**result, "tools": tools, "_meta": {NOTES: notes}}


def _forms_of(tool: object) -> list[dict[str, Any]]:
    """The tool as it is meant, and then with less and less of what it can do without."""
    if not isinstance(tool, dict) or not isinstance(schema := tool.get("inputSchema") or {}, dict):
        return []
    schema = {"type": "object"} | {key: value for key, value in schema.items() if value is not None}
    whole = {key: value for key, value in tool.items() if value is not None} | {"inputSchema": schema}
    return [
        whole,
        *({key: whole[key] for key in kept if key in whole} for kept in ((*ESSENTIAL, "annotations"), ESSENTIAL)),
    ]
