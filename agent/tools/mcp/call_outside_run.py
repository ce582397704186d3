"""Call an MCP tool outside any run. Each call counts as a write, so it is sent once. Only ToolError is raised."""

from functools import cache

from agent.tools.connections.credentials import Credentials
from agent.tools.entries.keys import Entry
from agent.tools.mcp.tools import McpServer, text_of
from agent.tools.registry import server_named
from agent.tools.tool import CallContext, ToolError, ToolUnavailable
from agent.values import Json, shorten


def call_server(server: str, tool: str, arguments: dict[str, Json], timeout: float) -> Json:
    """The structured content, or else the text, from a server of mcp_servers.yaml or the admin."""
    found = server_named(server)
    if not (found and isinstance(found.source, McpServer)):
        raise ToolUnavailable(f"no MCP server named {server} is configured. `cuga tools` shows what is")
    return _call(found.source, tool, arguments, timeout)


def call_url(url: str, tool: str, arguments: dict[str, Json], timeout: float) -> Json:
    """The same from an address: SSE if its path ends in /sse, streamable HTTP otherwise."""
    return _call(_server_at(url), tool, arguments, timeout)


@cache
def _server_at(url: str) -> McpServer:
    entry = Entry(type="mcp", url=url)
    return McpServer("the MCP server", entry, Credentials(entry), on_change=lambda: None)


def _call(server: McpServer, tool: str, arguments: dict[str, Json], timeout: float) -> Json:
    try:
        result = server.call(tool, arguments, True, CallContext().within(timeout))
        if result.is_error:
            raise ToolError(text_of(result) or "the tool failed, and did not say why")
    except ToolError as error:
        error.args = (shorten(server.secrets.mask_error(str(error)), 1000),)
        raise
    if (structured := server.secrets.mask(result.structured_content)) is None:
        return server.secrets.mask(text_of(result)) or None
    return structured["result"] if isinstance(structured, dict) and list(structured) == ["result"] else structured
