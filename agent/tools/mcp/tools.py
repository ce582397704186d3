"""The tools of an MCP server."""

import json
from functools import partial

import mcp_types as types

from agent.config import config
from agent.tools.connections.credentials import Credentials
from agent.tools.connections.rate_limit import wait_for_turn
from agent.tools.mcp.sessions import Session
from agent.tools.naming import identifier, names_a_change, names_a_read, names_an_id, snake_case, unused
from agent.tools.offers import Offer
from agent.tools.schemas import References, fields_of
from agent.tools.server_entries import Entry
from agent.tools.tool import CallContext, OutcomeUnknown, Parameter, Tool, ToolError
from agent.values import Json, shorten


class McpServer:
    def __init__(self, name: str, entry: Entry, credentials: Credentials) -> None:
        self.name, self._entry, self._session = name, entry, Session(name, entry, credentials)
        self.instructions, self._mask = "", credentials.secrets.mask

    def offers(self) -> list[Offer]:
        offers: dict[str, Offer] = {}
        listing = self._session.list_tools(config().limits.tool_seconds)
        self.instructions = self._mask(self._session.instructions.strip())
        lookups = [set(tool.input_schema.get("required") or ()) for tool in listing if _reads(tool)]
        for listed in listing:
            if self._entry.includes(listed.name):
                name = unused(f"{self.name}_{snake_case(listed.name)}", offers)
                reads = _reads(listed)
                likely_read = not reads and names_a_read(listed.name)
                offers[name] = Offer(name, not reads, likely_read, partial(self._tool, listed, name, lookups))
        return list(offers.values())

    def close(self) -> None:
        self._session.close()

    def call(self, tool: str, arguments: dict[str, Json], writes: bool, context: CallContext) -> tuple[Json, Json]:
        """The structured content or None, and the other content: text where it is one text."""
        wait_for_turn(self.name, self._entry.calls_per_second, context.seconds_left)
        result = self._session.call(tool, arguments, writes, context.seconds_left)
        parts = [_plain(part) for part in result.content]
        if result.is_error:
            said = " ".join(part for part in parts if isinstance(part, str)) or "the tool failed, and did not say why"
            raise ToolError(shorten(self._mask(said), 1000))
        limit = config().limits.reply_mb
        if len(json.dumps(result.structured_content or parts)) > limit * 2**20:
            raise (OutcomeUnknown if writes else ToolError)(f"the reply is larger than {limit} MB. Ask for less")
        return self._mask([result.structured_content, parts if len(parts) > 1 else next(iter(parts), None)])

    def _tool(self, listed: types.Tool, name: str, lookups: list[set[str]], writes: bool) -> Tool:
        override = self._entry.override_of(listed.name)
        dropped = {*override.drop_query_parameters, *override.drop_request_body_parameters}
        takes, returns = (References(s).plain(self._mask(s)) for s in (listed.input_schema, listed.output_schema))
        fields, required = fields_of(takes)
        spelled: dict[str, str] = {}
        for field in sorted((f for f in fields if f not in dropped), key=lambda field: field not in required):
            spelled[unused(identifier(field), spelled)] = field
        wrapped = list(returns.get("properties", ())) == ["result"]  # how servers return what is not an object

        def perform(arguments: dict[str, Json], context: CallContext) -> Json:
            given = {spelled[key]: v for key, v in arguments.items() if v is not None or spelled[key] in required}
            structured, content = self.call(listed.name, given, writes, context.within(config().limits.tool_seconds))
            if structured is None:
                return self._mask(list(map(_parsed, content)) if isinstance(content, list) else _parsed(content))
            return structured.get("result") if wrapped else structured

        # Without an id, a record is named by what a read of this server needs, such as a path.
        ids = {field for field in fields if names_an_id(field, field in required)}
        ids = ids or set().union(*(needed for needed in lookups if needed <= required))
        parameters = tuple(Parameter(key, fields[f], f in required, identifies=f in ids) for key, f in spelled.items())
        about = self._mask(override.description or listed.description or listed.title or "").strip()
        return Tool(
            name, about, parameters, returns["properties"]["result"] if wrapped else returns, writes, perform, self.name
        )


def _reads(tool: types.Tool) -> bool:
    return bool(tool.annotations and tool.annotations.read_only_hint) and not names_a_change(tool.name)


def _plain(part: types.ContentBlock) -> Json:
    return part.text if isinstance(part, types.TextContent) else part.model_dump(mode="json", exclude_none=True)


def _parsed(content: Json) -> Json:
    if not (isinstance(content, str) and content.lstrip().startswith(("{", "["))):
        return content
    try:
        return json.loads(content)
    except ValueError:
        return content
