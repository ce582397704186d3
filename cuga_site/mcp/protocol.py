"""Answer MCP's requests for one token."""

import inspect
import json
import logging
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server.lowlevel import Server

from agent.refusals import Refused
from agent.values import Json, shorten, to_json
from cuga_site.handler import in_web_thread
from cuga_site.mcp.endpoints import ToolsFor
from cuga_site.mcp.tools import ServedTool
from cuga_site.tokens import user_of_token

log = logging.getLogger(__name__)

VERSION = version("cuga-flows")


def server_for(name: str, tools_for: ToolsFor, token: str) -> Server:
    def offered() -> Sequence[ServedTool]:
        """The token is looked up each time, since a session may outlive it."""
        return tools_for(user) if (user := user_of_token(token)) else ()

    def invoke(tool_name: str, arguments: dict[str, Json]) -> Json:
        if not (tool := next((tool for tool in offered() if tool.name == tool_name), None)):
            raise Refused(f"There is no tool named {shorten(tool_name, 80)!r} for this token.")
        return tool.call(arguments)

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(tool) for tool in await in_web_thread(offered)])

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            reply = await in_web_thread(invoke, params.name, params.arguments or {})
            return _result(to_json(await reply if inspect.isawaitable(reply) else reply))
        except Refused as refusal:
            return _result(to_json(str(refusal)), failed=True)
        except Exception as error:
            log.exception("The MCP tool %s failed", params.name)
            return _result(f"An internal error ({type(error).__name__}) ended the call. See the server log.", True)

    return Server(name, version=VERSION, on_list_tools=list_tools, on_call_tool=call_tool)


def _listed(tool: ServedTool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.read_only)
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints)


def _result(value: Json, failed: bool = False) -> types.CallToolResult:
    """A text is only text. Anything else is structured too, under "result" unless it is an object."""
    if isinstance(value, str):
        return types.CallToolResult(content=[types.TextContent(text=value)], is_error=failed)
    structured = value if isinstance(value, dict) else {"result": value}
    return types.CallToolResult(content=[types.TextContent(text=json.dumps(value))], structured_content=structured)
