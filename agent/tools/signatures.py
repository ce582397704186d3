"""Tools and values as the model sees them: one short line each, since a small model pays for every token."""

import json
import re
from collections.abc import Iterable

from agent.tools.tool import Parameter, Schema, Tool
from agent.values import Json, shorten

TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "array": "list", "object": "dict"}
FORMATS = {"date": '"YYYY-MM-DD"', "date-time": "ISO time"}
MAX_FIELDS, MAX_NESTED_FIELDS, MAX_OPTIONAL, MAX_CHOICES, MAX_DEPTH = 30, 8, 16, 8, 2
MAX_DESCRIPTION = 200


def signatures(tools: Iterable[Tool]) -> list[str]:
    """A record is spelled out where it first appears. Later tools refer to it."""
    lines = []
    first_with: dict[str, str] = {}
    for tool in tools:
        returns = _resolved(tool.returns)
        listed = _kind(returns) == "array"
        record = shape(returns.get("items", {}) if listed else returns)
        if len(record) > 60 and (first := first_with.setdefault(record, tool.name)) != tool.name:
            record = f"dict as in {first}"
        reply = f" -> {f'[{record}]' if listed else record}" if returns else ""
        note = f"  # {description}" if (description := _description(tool)) else ""
        lines.append(f"{tool.name}({_parameters(tool, record)}){reply}{note}")
    return lines


def shape(schema: Schema, depth: int = 0) -> str:
    schema = _resolved(schema)
    if choices := schema.get("enum"):
        shown = [shorten(json.dumps(choice, ensure_ascii=False), 40) for choice in choices[:MAX_CHOICES]]
        return "|".join(shown + ["…"] * (len(choices) > MAX_CHOICES))
    kind, fields = _kind(schema), schema.get("properties")
    if kind == "array" and schema.get("items") and depth < MAX_DEPTH:
        return f"[{shape(schema['items'], depth)}]"
    if fields and depth < MAX_DEPTH:
        most = MAX_NESTED_FIELDS if depth else MAX_FIELDS
        shown = [f"{json.dumps(name)}: {shape(field, depth + 1)}" for name, field in list(fields.items())[:most]]
        return "{" + ", ".join(shown + ["…"] * (len(fields) > most)) + "}"
    return FORMATS.get(str(schema.get("format"))) or TYPES.get(kind, "any")


def shape_of(value: Json) -> str:
    """A value's kind in words, without its content."""
    if isinstance(value, dict):
        return f"a dict with the keys {shorten(', '.join(map(repr, value)), 400)}" if value else "an empty dict"
    if isinstance(value, list):
        return f"a list of {len(value):,}, each {shape_of(value[0])}" if value else "an empty list"
    return "None" if value is None else "an int" if type(value) is int else f"a {type(value).__name__}"


def _parameters(tool: Tool, record: str) -> str:
    visible = [parameter for parameter in tool.parameters if not parameter.paging]
    left_out = [parameter for parameter in visible if not parameter.required][MAX_OPTIONAL:]
    shown = [_parameter(parameter, record) for parameter in visible if parameter not in left_out]
    return ", ".join(shown + ["…"] * bool(left_out))


def _parameter(parameter: Parameter, record: str) -> str:
    kind = shape(parameter.schema, 1)
    evident = kind in ("str", "any") or f'"{parameter.name}": {kind}' in record
    return parameter.name + ("" if evident else f": {kind}") + ("" if parameter.required else "=None")


def _description(tool: Tool) -> str:
    """Nothing, if it only repeats the name."""
    text = " ".join(tool.description.split())
    said = set(re.findall(r"[^\W_]+", text.lower())) - {"a", "an", "the", "all"}
    return "" if said <= set(tool.name.lower().split("_")) else shorten(text, MAX_DESCRIPTION)


def _resolved(schema: object) -> Schema:
    if not isinstance(schema, dict):
        return {}
    options = [option for option in schema.get("anyOf") or schema.get("oneOf") or () if option != {"type": "null"}]
    return _resolved(options[0]) if options and "properties" not in schema else schema


def _kind(schema: Schema) -> str:
    kind = schema.get("type") or ("object" if "properties" in schema else "")
    return next((option for option in kind if option != "null"), "") if isinstance(kind, list) else str(kind)
