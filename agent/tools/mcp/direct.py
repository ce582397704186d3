"""Call an MCP tool outside any run. Each call counts as a write, so it is sent once. Only ToolError is raised."""

from functools import cache

from agent.tools.connections.credentials import Credentials
from agent.tools.mcp.tools import McpServer
from agent.tools.registry import server_named
from agent.tools.server_entries import Entry
from agent.tools.tool import CallContext, ToolUnavailable
from agent.values import Json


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
    return McpServer("the MCP server", entry, Credentials(entry))


def _call(server: McpServer, tool: str, arguments: dict[str, Json], timeout: float) -> Json:
    structured, content = server.call(tool, arguments, True, CallContext().within(timeout))
    if structured is None:
        return content
    return structured["result"] if isinstance(structured, dict) and list(structured) == ["result"] else structured
