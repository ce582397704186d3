"""Learn the shape of a tool's replies: names and types only, since all users see it."""

import re
from collections.abc import Sequence

from agent.tools.failures import reports_failure
from agent.tools.tool import Schema, ToolError
from agent.values import Json, shorten

MAX_DEPTH, SAMPLE, MAX_FIELDS = 5, 25, 80
FIELD_NAME = re.compile(r"[@$_]{0,2}[A-Za-z][A-Za-z_-]{0,40}\d{0,3}[A-Za-z_]{0,20}")
USUAL_FIELD = re.compile(
    r"(^|_)(id|name|type|status|ok|title|text|message|results?|data|items|value|count|total|url|time|date|at)$"
)
TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array", dict: "object"}


def shape_of(values: Sequence[Json], depth: int = 0) -> Schema:
    """The shape that some replies, or the items of a list, have in common."""
    kinds = {TYPES[type(value)] for value in values if type(value) in TYPES}
    kinds -= {"integer"} if "number" in kinds else set()
    if len(kinds) != 1:
        return {}
    kind, present = kinds.pop(), [value for value in values if value is not None]
    shape: Schema = {"type": kind if len(present) == len(values) else [kind, "null"]}
    if depth >= MAX_DEPTH:
        return shape
    if kind == "array":
        return {**shape, "items": shape_of([item for value in present for item in value[:SAMPLE]][:SAMPLE], depth + 1)}
    if kind != "object":
        return shape
    names = list(dict.fromkeys(name for record in present for name in record))
    if not _are_fields(names, present):
        members = [item for record in present for item in list(record.values())[:SAMPLE]]
        return {**shape, "additionalProperties": shape_of(members[:SAMPLE], depth + 1)}
    fields = {name: shape_of([r[name] for r in present if name in r], depth + 1) for name in names}
    return {**shape, "properties": fields}


def widened(known: Schema, seen: Schema) -> Schema:
    shape = known | seen
    if "items" in known and "items" in seen:
        shape["items"] = widened(known["items"], seen["items"])
    if "properties" in known and "properties" in seen:
        old = known["properties"]
        shape["properties"] = old | {name: widened(old.get(name, {}), f) for name, f in seen["properties"].items()}
    return shape


def as_learned(reply: Json, shape: Schema) -> Json:
    """A read's reply. A list of records stays a list when it holds one, or none, or comes bare in its wrapper."""
    if isinstance(reply, str) and shape.get("type") in ("array", "object") and reports_failure(reply):
        raise ToolError(f"the reply reports a failure: {shorten(reply, 600)}")
    fields = shape.get("items", {}).get("properties", {}).keys()
    if not fields or not (reply is None or isinstance(reply, dict)):
        return reply

    def fits(record: Json) -> bool:
        return isinstance(record, dict) and len(record.keys() & fields) > max(len(record), len(fields)) / 2

    if reply is None or fits(reply):
        return [] if reply is None else [reply]
    lists = [item for item in reply.values() if isinstance(item, list)]
    return lists[0] if len(lists) == 1 and len(reply) <= 2 and all(map(fits, lists[0][:1])) else reply


def _are_fields(names: list[str], records: list[dict[str, Json]]) -> bool:
    """False where the keys may be data, as in {"ana": 3, "bo": 5}. In doubt they are."""
    if len(names) > MAX_FIELDS or not all(FIELD_NAME.fullmatch(name) for name in names):
        return False
    if any(USUAL_FIELD.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", name).lower()) for name in names):
        return True
    kinds = {TYPES.get(type(item)) for record in records for item in record.values() if item is not None}
    return len({"number" if kind == "integer" else kind for kind in kinds}) > 1
