"""Answer MCP's requests for one token."""

import inspect
import json
import logging
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server.lowlevel import Server

from agent.errors import Refused
from agent.models.deletion import DELETED_MEANWHILE, lost_to_deletion
from agent.values import Json, shorten, storable, to_json
from cuga_site.accounts.tokens import valid_token
from cuga_site.mcp.endpoints import ToolsFor
from cuga_site.mcp.tools import Caller, ServedTool
from cuga_site.server.handler import in_web_thread

log = logging.getLogger(__name__)

VERSION = version("cuga-flows")


def server_for(name: str, tools_for: ToolsFor, token: str, site: str) -> Server:
    def offered(wanted: str | None = None) -> Sequence[ServedTool]:
        """The token is looked up each time, since a session may outlive it."""
        return tools_for(Caller(found.user, site, wanted)) if (found := valid_token(token)) else ()

    def invoke(tool_name: str, arguments: dict[str, Json]) -> Json:
        if not (tool := next((tool for tool in offered(tool_name) if tool.name == tool_name), None)):
            raise Refused(f"There is no tool named {shorten(tool_name, 80)!r} for this token.")
        return tool.call(arguments)

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(tool) for tool in await in_web_thread(offered)])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            reply = await in_web_thread(invoke, params.name, params.arguments or {})
            return _result(to_json(await reply if inspect.isawaitable(reply) else reply))
        except Refused as refusal:
            return _failure(str(refusal))
        except Exception as error:
            if lost_to_deletion(error):
                return _failure(DELETED_MEANWHILE)
            log.exception("The MCP tool %s failed", params.name)
            return _failure(f"An internal error ({type(error).__name__}) ended the call. See the server log.")

    return Server(name, version=VERSION, on_list_tools=list_tools, on_call_tool=call_tool)


def _listed(tool: ServedTool) -> types.Tool:
    # The mark tells fastmcp's client to hand its caller the bare value.
    wrapped = {"type": "object", "properties": {"result": tool.returns}, "x-fastmcp-wrap-result": True}
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.schema,
        output_schema=wrapped if tool.returns else None,
        annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
    )


def _result(value: Json) -> types.CallToolResult:
    """As text, and as structured content: under "result" unless it is an object."""
    text = types.TextContent(text=value if isinstance(value, str) else json.dumps(value))
    return types.CallToolResult(
        content=[text], structured_content=value if isinstance(value, dict) else {"result": value}
    )


def _failure(why: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=storable(why))], is_error=True)
