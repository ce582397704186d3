"""Turn what an MCP tool answers into a value that code can use."""

import ast
import base64
import json
import re
from collections.abc import Callable
from contextlib import suppress

import mcp_types as types

from agent.tools.downloads import as_file
from agent.tools.naming import names_an_id, snake_case
from agent.tools.paging import names
from agent.tools.paging.wrappers import is_about_the_page, is_record, lists_in
from agent.tools.tool import CallContext, ToolError
from agent.values import Json, to_json

NO_PLURAL = re.compile(r".*(ss|us|is|ics)|details|stats|settings|preferences|contents|totals|counts|limits|credentials")
LISTS = re.compile(r"\s*(lists?|(get|return)s? (a list|all))\b", re.I)
MOST_LINKS = 20
LONGEST_LITERAL = 5_000_000
Contents = types.TextResourceContents | types.BlobResourceContents


def values_of(
    blocks: list[types.ContentBlock], read: Callable[[str], list[Contents]], context: CallContext
) -> list[Json]:
    """`read` gives what a link to a resource leads to."""
    follow = sum(isinstance(block, types.ResourceLink) for block in blocks) <= MOST_LINKS
    values = []
    for block in blocks:
        value = block.model_dump(mode="json", exclude_none=True)
        if isinstance(block, types.TextContent):
            value = parsed(block.text)
        elif isinstance(block, types.ImageContent | types.AudioContent):
            value = {"type": block.type} | as_file(base64.b64decode(block.data), block.mime_type, block.type, context)
        elif isinstance(block, types.EmbeddedResource):
            value["resource"] = {"uri": str(block.resource.uri)} | _content(block.resource, context)
        elif follow:
            with suppress(ToolError):  # the link itself is still of use
                value |= next((_content(part, context) for part in read(str(block.uri))), {})
        values.append(value)
    return values


def parsed(text: str) -> Json:
    """Servers give data as JSON in a text, or as Python prints it."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    with suppress(ValueError):
        return json.loads(text)
    with suppress(ValueError):
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return to_json(ast.literal_eval(text.strip())) if len(text) <= LONGEST_LITERAL else text
    return text


def says_it_lists(name: str, description: str) -> bool:
    """True of list_queue, search and get_open_tickets, but not of get_status or get_ticket_details."""
    words = snake_case(name).split("_")
    last = words[words.index("by") - 1] if "by" in words[1:] else words[-1]
    plural = last.endswith("s") and not NO_PLURAL.fullmatch(last)
    return plural or "search" in words or words[0] == "list" or bool(LISTS.match(description))


def is_one_item(value: Json) -> bool:
    """As opposed to a wrapper around the items, or a table of figures such as rates by currency."""
    if not isinstance(value, dict):
        return False
    has_id = is_record(value) or any(names_an_id(key, required=True) for key in value)
    if any(names.ITEMS.fullmatch(names.bare(path[-1])) for path, _ in lists_in(value)):
        return is_record(value)
    return has_id or not (any(lists_in(value)) or all(map(is_about_the_page, value)) or _is_table(value))


def _is_table(value: dict[str, Json]) -> bool:
    return all(isinstance(item, int | float | dict) for item in value.values())


def _content(contents: Contents, context: CallContext) -> dict[str, Json]:
    if isinstance(contents, types.TextResourceContents):
        return {"text": contents.text} | ({"mime_type": contents.mime_type} if contents.mime_type else {})
    return as_file(base64.b64decode(contents.blob), contents.mime_type or "", str(contents.uri), context)
