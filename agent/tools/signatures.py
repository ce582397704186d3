"""Tools and values as the model sees them."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agent.tools.tool import Parameter, Schema, Tool
from agent.values import Json, shorten

TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "array": "list", "object": "dict"}
FORMATS = {"date": '"YYYY-MM-DD"', "date-time": "ISO time"}


@dataclass(frozen=True)
class Detail:
    """The most that is shown of each."""

    fields: int
    nested_fields: int
    depth: int  # of an argument. A reply, which code can print, gets less.
    choices: int
    description: int
    note: int  # on an argument or a field


FULL, TERSE = Detail(80, 12, 4, 60, 2000, 400), Detail(30, 8, 1, 8, 200, 60)
REPLY_DEPTH = 2


def signatures(tools: Iterable[Tool], terse: bool = False) -> list[str]:
    """A record is spelled out where it first appears, and later tools refer to it."""
    detail, lines = TERSE if terse else FULL, []
    first_with: dict[str, str] = {}
    for tool in tools:
        returns = _resolved(tool.returns)
        listed = _kind(returns) == "array"
        item = _resolved(returns.get("items")) if listed else returns
        record = _shape(item, detail, REPLY_DEPTH, detail.fields)
        visible = [parameter for parameter in tool.parameters if not parameter.paging]
        taken = ", ".join(_parameter(parameter, record if terse else "", detail) for parameter in visible)
        notes = [note for each in visible for note in _notes(each.name, each.schema, detail, detail.depth)]
        if len(record) > 60 and (first := first_with.setdefault(record, tool.name)) != tool.name:
            record = f"dict as in {first}"
        elif not terse:
            notes += [f"in the reply, {note}" for note in _notes_on_fields("", item, detail, 1)]
        reply = f" -> {f'[{record}]' if listed else record}" if returns else ""
        about = f"  # {text}" if (text := _telling(tool.description, tool.name, detail.description)) else ""
        lines.append("\n    ".join([f"{tool.name}({taken}){reply}{about}", *notes]))
    return lines


def shape_of(value: Json) -> str:
    """A value's kind in words, without its content."""
    if isinstance(value, dict):
        return f"a dict with the keys {shorten(', '.join(map(repr, value)), 400)}" if value else "an empty dict"
    if isinstance(value, list):
        return f"a list of {len(value):,}, each {shape_of(value[0])}" if value else "an empty list"
    return "None" if value is None else "an int" if type(value) is int else f"a {type(value).__name__}"


def _shape(schema: Schema, detail: Detail, depth: int, most_fields: int) -> str:
    schema = _resolved(schema)
    if choices := schema.get("enum"):
        shown = [shorten(json.dumps(choice, ensure_ascii=False), 80) for choice in choices[: detail.choices]]
        return "|".join(shown + ["…"] * (len(choices) > detail.choices))
    kind, fields = _kind(schema), schema.get("properties")
    if kind == "array" and schema.get("items") and depth:
        return f"[{_shape(schema['items'], detail, depth, most_fields)}]"
    if fields and depth:
        shown = [
            f"{json.dumps(name)}: {_shape(field, detail, depth - 1, detail.nested_fields)}"
            for name, field in list(fields.items())[:most_fields]
        ]
        return "{" + ", ".join(shown + ["…"] * (len(fields) > most_fields)) + "}"
    return FORMATS.get(str(schema.get("format"))) or TYPES.get(kind, "any")


def _parameter(parameter: Parameter, record: str, detail: Detail) -> str:
    kind = _shape(parameter.schema, detail, detail.depth, detail.fields)
    evident = kind in ("str", "any") or f'"{parameter.name}": {kind}' in record
    return parameter.name + ("" if evident else f": {kind}") + ("" if parameter.required else "=None")


def _notes(name: str, schema: Schema, detail: Detail, depth: int) -> Iterator[str]:
    """What the description says of a value, and of the values inside it."""
    described = {**_resolved(schema), **schema} if isinstance(schema, dict) else {}
    said = [_telling(described.get("description"), name, detail.note)]
    if described.get("default") not in (None, "") and detail is FULL:
        said.append(f"(default: {shorten(json.dumps(described['default'], ensure_ascii=False), 80)})")
    if any(said):
        yield f"{name}: {' '.join(filter(None, said))}"
    yield from _notes_on_fields(f"{name}.", _resolved(described.get("items")) or described, detail, depth - 1)


def _notes_on_fields(prefix: str, schema: Schema, detail: Detail, depth: int) -> Iterator[str]:
    for name, field in list((schema.get("properties") or {}).items())[: detail.fields] if depth > 0 else ():
        yield from _notes(f"{prefix}{name}", field, detail, depth)


def _telling(description: Json, name: str, length: int) -> str:
    """Nothing, if it only repeats the name."""
    text = " ".join(description.split()) if isinstance(description, str) else ""
    said = set(re.findall(r"[^\W_]+", text.lower())) - {"a", "an", "the", "all", "of", "is"}
    return "" if said <= set(re.findall(r"[^\W_]+", name.lower())) else shorten(text, length)


def _resolved(schema: object) -> Schema:
    if not isinstance(schema, dict):
        return {}
    options = [option for option in schema.get("anyOf") or schema.get("oneOf") or () if option != {"type": "null"}]
    return _resolved(options[0]) if options and "properties" not in schema else schema


def _kind(schema: Schema) -> str:
    kind = schema.get("type") or ("object" if "properties" in schema else "")
    return next((option for option in kind if option != "null"), "") if isinstance(kind, list) else str(kind)
