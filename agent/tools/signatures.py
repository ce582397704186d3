"""Tools and values as the model sees them."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from agent.tools.naming import unused
from agent.tools.tool import Schema, Tool
from agent.values import Json, shorten

TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "array": "list", "object": "dict"}
FORMATS = {"date": '"YYYY-MM-DD"', "date-time": "ISO time"}
INLINE_FIELDS = 3


def signatures(tools: Iterable[Tool], terse: bool = False, in_full: int | None = None) -> list[str]:
    """A line for each tool, with what is said of its arguments below it, and then the records that these name.

    `terse` is for a model that is slow to read: it spells a record out where it first appears, and shows less of all.
    Tools after the first `in_full` get a bare line.
    """
    writer = _Writer(terse)
    rest = iter(tools)
    full = islice(rest, None if terse else in_full)
    return [*map(writer.signature, full), *map(writer.bare_line, rest), *writer.records]


def shape_of(value: Json) -> str:
    """A value's kind in words, without its content."""
    if isinstance(value, dict):
        return f"a dict with the keys {shorten(', '.join(map(repr, value)), 400)}" if value else "an empty dict"
    if isinstance(value, list):
        return f"a list of {len(value):,}, each {shape_of(value[0])}" if value else "an empty list"
    return "None" if value is None else "an int" if type(value) is int else f"a {type(value).__name__}"


class _Writer:
    def __init__(self, terse: bool) -> None:
        self.terse, self.records = terse, list[str]()
        self.depth, self.most, self.longest = (2, 30, 60) if terse else (4, 100, 400)
        self._names: dict[str, str] = {}

    def signature(self, tool: Tool) -> str:
        visible = [parameter for parameter in tool.parameters if not parameter.paging]
        reply = f" -> {self._shape(tool.returns, tool.name, self.depth)}" if _resolved(tool.returns) else ""
        taken = []
        for each in visible:
            kind = self._shape(each.schema, each.name, self.depth - 1)
            evident = kind in ("str", "any") or (self.terse and f'"{each.name}": {kind}' in reply)
            taken.append(each.name + ("" if evident else f": {kind}") + ("" if each.required else "=None"))
        about = _telling(tool.description, tool.name, self.longest * 4)
        about = f"Makes a change. {about}".strip() if tool.writes and not self.terse else about
        line = f"{tool.name}({', '.join(taken)}){reply}{about and f'  # {about}'}"
        return "\n    ".join([line, *self._notes({each.name: each.schema for each in visible})])

    def bare_line(self, tool: Tool) -> str:
        """It names no record that is not spelled out anyway."""
        taken = [each.name + "=None" * (not each.required) for each in tool.parameters if not each.paging]
        schema = _resolved(tool.returns)
        is_list = _kind(schema) == "array"
        known = self._names.get(self._key(_resolved(schema.get("items") if is_list else schema).get("properties", {})))
        reply = (f"[{known}]" if is_list else known) if known else TYPES.get(_kind(schema))
        about = f"{'Makes a change. ' * tool.writes}{_telling(tool.description, tool.name, 80)}".strip()
        return f"{tool.name}({', '.join(taken)}){f' -> {reply}' * bool(reply)}{about and f'  # {about}'}"

    def _key(self, fields: dict[str, Schema]) -> str:
        kept = dict(list(fields.items())[: self.most])
        notes = [] if self.terse else list(self._notes(kept))
        return str([notes, {field: self._shape(schema, field, 0) for field, schema in kept.items()}])

    def _shape(self, schema: Schema, name: str, depth: int) -> str:
        schema = _resolved(schema)
        if choices := schema.get("enum"):
            shown = [shorten(json.dumps(choice, ensure_ascii=False), 80) for choice in choices[: self.most]]
            return "|".join(shown + ["…"] * (len(choices) > self.most))
        if _kind(schema) == "array" and schema.get("items") and depth:
            return f"[{self._shape(schema['items'], name, depth)}]"
        if schema.get("properties") and depth:
            return self._record(schema["properties"], name, depth)
        return FORMATS.get(str(schema.get("format"))) or TYPES.get(_kind(schema), "any")

    def _record(self, fields: dict[str, Schema], name: str, depth: int) -> str:
        kept = dict(list(fields.items())[: self.most])
        notes = [] if self.terse else list(self._notes(kept))
        if (key := self._key(fields)) in self._names:
            return self._names[key]
        small = len(fields) <= INLINE_FIELDS and not notes
        if not small:
            title = unused(name.rpartition("_")[2].removesuffix("s").title() or "Record", set(self._names.values()))
            self._names[key] = f"dict as in {name}" if self.terse else title
        shown = [f"{json.dumps(field)}: {self._shape(schema, field, depth - 1)}" for field, schema in kept.items()]
        spelled = "{" + ", ".join(shown + ["…"] * (len(fields) > self.most)) + "}"
        if small or self.terse:
            return spelled
        self.records.append("\n    ".join([f"{self._names[key]} is a dict: {spelled}", *notes]))
        return self._names[key]

    def _notes(self, values: dict[str, Schema]) -> Iterator[str]:
        for name, schema in values.items():
            described = {**_resolved(schema), **schema} if isinstance(schema, dict) else {}
            said = [_telling(described.get("description"), name, self.longest)]
            if described.get("default") not in (None, "") and not self.terse:
                said.append(f"(default: {shorten(json.dumps(described['default'], ensure_ascii=False), 80)})")
            if any(said):
                yield f"{name}: {' '.join(filter(None, said))}"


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
