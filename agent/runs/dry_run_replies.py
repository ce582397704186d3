"""Marked replies for the writes of a dry run, and for the reads that depend on them."""

import re
from collections.abc import Sequence

from agent.runs.trace import Call
from agent.tools.tool import Schema, Tool
from agent.values import Json

NUMBER_BASE = -7_700_000_000
MAX_DEPTH = 6


class StandIns:
    """Shapes each reply like one that the tool really gave, or else like its schema."""

    def __init__(self, models: Sequence[Call] = ()) -> None:
        self._replies = {call.tool: call.reply for call in models if not call.error and not call.stand_in}
        self._count = 0

    def call(self, tool: Tool, arguments: dict[str, Json]) -> Call:
        sample = self._replies[tool.name] if tool.name in self._replies else _sample(tool.returns or _ANY_RECORD)
        return Call(tool.name, arguments, self._mark(sample, arguments), tool.writes, stand_in=True)

    def _mark(self, sample: Json, echoed: dict[str, Json]) -> Json:
        if isinstance(sample, dict):
            return {key: echoed[key] if key in echoed else self._mark(item, {}) for key, item in sample.items()}
        if isinstance(sample, list):
            return [self._mark(item, echoed) for item in sample[:1]]
        # Code branches on flags and parses dates, so those keep a usable value.
        if sample is None or isinstance(sample, bool) or re.match(r"\d{4}-\d\d-\d\d", str(sample)):
            return sample
        self._count += 1
        return f"dry-run-{self._count}" if isinstance(sample, str) else NUMBER_BASE - self._count


_ANY_RECORD: Schema = {"type": "object", "properties": {"id": {"type": "string"}}}
_SCALARS = {"integer": 0, "number": 0, "boolean": True, "null": None}
_FORMATS = {"date": "2000-01-01", "date-time": "2000-01-01T00:00:00+00:00"}


def _sample(schema: Schema, depth: int = 0) -> Json:
    if depth > MAX_DEPTH or not isinstance(schema, dict):
        return None
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return _sample(next((option for option in options if option != {"type": "null"}), {}), depth + 1)
    kind = schema.get("type")
    if isinstance(kind, list):
        kind = next((option for option in kind if option != "null"), "null")
    if kind == "object" or "properties" in schema:
        return {name: _sample(field, depth + 1) for name, field in schema.get("properties", {}).items()}
    if kind == "array":
        return [_sample(schema.get("items", {}), depth + 1)]
    return _SCALARS[kind] if kind in _SCALARS else _FORMATS.get(schema.get("format", ""), "")
