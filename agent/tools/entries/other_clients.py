"""An MCP server's README gives its entry in the spelling of some other client."""

import difflib
import shlex
from contextlib import suppress
from typing import Any

from agent.tools.entries.keys import Entry
from agent.tools.naming import snake_case

MCP_SECTIONS = ("mcpServers", "mcp_servers", "servers", "context_servers")
SPELLINGS = {
    **dict.fromkeys(("server_url", "http_url", "uri"), "url"),
    "http_headers": "headers",
    **dict.fromkeys(("environment", "envs"), "env"),
    **dict.fromkeys(("include_tools", "enabled_tools"), "include"),
    **dict.fromkeys(("exclude_tools", "disabled_tools"), "exclude"),
    "transport_type": "transport",
}
TRANSPORTS = {"stdio": "stdio", "local": "stdio", "sse": "sse", "http": "http", "streamable_http": "http"}


def in_our_keys(keys: object) -> object:
    """Keys that only other clients know go to `ignored`. One that looks like a slip of ours stays, to be refused."""
    if not isinstance(keys, dict):
        return keys
    ours: dict[str, Any] = {SPELLINGS.get(snake_case(str(key)), str(key)): value for key, value in keys.items()}
    kind = snake_case(str(ours.get("type") or ""))
    if not (kind in ("mcp", "remote", *TRANSPORTS) or ours.keys() & {"command", "transport"} or "serverUrl" in keys):
        return ours
    if transport := ours.get("transport") or TRANSPORTS.get(kind):
        ours["transport"] = TRANSPORTS.get(snake_case(str(transport)), transport)
    if "enabled" in ours:
        ours["disabled"] = str(ours.pop("enabled")).lower() == "false"
    if (words := _words(ours.get("command"))) and isinstance(arguments := ours.get("args") or [], list):
        ours["command"], ours["args"] = words[0], [*words[1:], *arguments]
    known = Entry.model_fields.keys() - {"ignored"}
    foreign = [key for key in ours if key not in known and not difflib.get_close_matches(str(key), known, 1, 0.8)]
    names = [str(key).split(":")[0] for key in foreign]
    return {key: value for key, value in ours.items() if key not in foreign} | {"type": "mcp", "ignored": names}


def _words(command: object) -> list[str]:
    """A whole command line, or nothing for a path, which may hold spaces."""
    if isinstance(command, str) and not {"/", "\\", "$"} & set(command.partition(" ")[0]):
        with suppress(ValueError):
            return shlex.split(command)
    return command if isinstance(command, list) else []
