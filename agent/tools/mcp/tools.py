"""The tools of an MCP server."""

import json
from collections.abc import Callable

import mcp_types as types

from agent.config import config
from agent.tools.connections.credentials import Credentials
from agent.tools.connections.rate_limit import wait_for_turn
from agent.tools.entries.keys import Entry
from agent.tools.failures import reports_failure
from agent.tools.mcp.replies import is_one_item, parsed, says_it_lists, values_of
from agent.tools.mcp.sessions import Session
from agent.tools.naming import identifier, names_a_change, names_a_key, names_a_read, names_an_id, snake_case, unused
from agent.tools.offers import Offer
from agent.tools.paging.pages import Answer, Ask
from agent.tools.schemas import References, allows_null, fields_of, kind_of
from agent.tools.tool import CallContext, OutcomeUnknown, Parameter, ToolError
from agent.values import Json


class McpServer:
    def __init__(self, name: str, entry: Entry, credentials: Credentials, on_change: Callable[[], None]) -> None:
        """`on_change` is called when the server says that its tools have changed."""
        self.name, self._entry, self._session = name, entry, Session(name, entry, credentials, on_change)
        self.instructions, self.secrets = "", credentials.secrets
        self.notes: list[str] = []
        self._listing: set[str] = set()  # tools that have given a block for each of several items

    def offers(self) -> list[Offer]:
        listing, notes = self._session.list_tools(config().limits.tool_seconds)
        lookups = [set(tool.input_schema.get("required") or ()) for tool in listing if _reads(tool)]
        offers: dict[str, Offer] = {}
        for listed in (tool for tool in listing if self._entry.includes(tool.name)):
            name = unused(f"{self.name}_{snake_case(listed.name)}", offers)
            try:
                offers[name] = self._offer(listed, name, lookups)
            except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
                notes.append(f"{listed.name} is left out, since its schema cannot be used ({error})")
        self.instructions, self.notes = self.secrets.mask(self._session.instructions.strip()), notes
        return list(offers.values())

    def close(self) -> None:
        self._session.close()

    def call(self, tool: str, arguments: dict[str, Json], writes: bool, context: CallContext) -> types.CallToolResult:
        wait_for_turn(self.name, self._entry.calls_per_second, context.seconds_left)
        return self._session.call(tool, arguments, writes, context.seconds_left)

    def _offer(self, listed: types.Tool, name: str, lookups: list[set[str]]) -> Offer:
        override, mask = self._entry.override_of(listed.name), self.secrets.mask
        dropped = {*override.drop_query_parameters, *override.drop_request_body_parameters}
        takes, returns = (References(s).plain(mask(s)) for s in (listed.input_schema, listed.output_schema))
        fields, required = fields_of(takes)
        spelled: dict[str, str] = {}
        for field in sorted((f for f in fields if f not in dropped), key=lambda field: field not in required):
            spelled[unused(identifier(field), spelled)] = field
        if wrapped := list(returns.get("properties", ())) == ["result"]:  # how servers return what is not an object
            returns = returns["properties"]["result"]
        about = mask(override.description or listed.description or listed.title or "").strip()
        lists = kind_of(returns) == "array" or (not returns and says_it_lists(listed.name, about))

        def send(ask: Ask, writes: bool, context: CallContext) -> Answer:
            given = {spelled.get(key, key): value for key, value in ask.arguments.items()}
            given = {f: v for f, v in given.items() if v is not None or f in required or allows_null(fields.get(f, {}))}
            context = context.within(config().limits.tool_seconds)
            result = self.call(listed.name, given, writes, context)
            if result.is_error:
                raise (OutcomeUnknown if writes else ToolError)(text_of(result) or "it failed, and did not say why")
            size, limit = len(result.model_dump_json()), config().limits.reply_mb
            if size > limit * 2**20:
                raise (OutcomeUnknown if writes else ToolError)(f"the reply is larger than {limit} MB. Ask for less")
            value, text = self._value(
                listed.name, result, wrapped, lists and (not writes or names_a_read(listed.name)), context
            )
            hints = {key: item for key, item in (result.meta or {}).items() if not isinstance(item, dict)}
            return Answer(value, size, hints, text=text)

        # Without an id, a record is named by what a read of this server needs, such as a path.
        ids = {field for field in fields if names_an_id(field, field in required)}
        ids = ids or set().union(*(needed for needed in lookups if needed <= required))
        return Offer(
            name=name,
            operation_id=listed.name,
            description=about,
            parameters=tuple(Parameter(k, fields[f], f in required, identifies=f in ids) for k, f in spelled.items()),
            returns={} if kind_of(returns) == "string" else returns,  # since the text may hold data
            writes=not _reads(listed),
            likely_read=not _reads(listed) and names_a_read(listed.name),
            send=send,
            takes_more="additionalProperties" in takes,
            key_argument=next((key for key in spelled if names_a_key(key)), ""),
        )

    def _value(
        self, tool: str, result: types.CallToolResult, wrapped: bool, lists: bool, context: CallContext
    ) -> tuple[Json, str]:
        """The value, and the text that it was read from, if it was one text."""
        structured = result.structured_content
        if structured is not None:
            value = structured.get("result") if wrapped and isinstance(structured, dict) else structured
            return (parsed(value), value) if isinstance(value, str) else (value, "")
        values = values_of(result.content, lambda uri: self._session.read(uri, context.seconds_left), context)
        if len(values) > 1:
            if len({type(value) for value in values}) == 1 and all(part.type == "text" for part in result.content):
                self._listing.add(tool)
            return values, ""
        # Servers send a block for each item of a list, so a list of one looks like its item.
        known = tool in self._listing or (context.shape == "list" and not (values and isinstance(values[0], str)))
        if context.shape in ("record", "text") or not (known or lists):
            return next(iter(values), None), text_of(result)
        if not values or (known and isinstance(values[0], str)) or is_one_item(values[0]):
            return values[0] if values and reports_failure(values[0]) else values, ""
        return values[0], text_of(result)


def text_of(result: types.CallToolResult) -> str:
    said = " ".join(part.text for part in result.content if isinstance(part, types.TextContent))
    return said or (json.dumps(result.structured_content) if result.structured_content else "")


def _reads(tool: types.Tool) -> bool:
    return bool(tool.annotations and tool.annotations.read_only_hint) and not names_a_change(tool.name)
