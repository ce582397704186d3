"""What a flow relies on in its tools, and whether that has changed."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from agent.runs.trace import Call
from agent.tools.tool import Schema, Tool, Toolbox
from agent.values import Json
from flows.programs.syntax import callee, constants, read_names

SAMPLED_ITEMS = 20
MAX_DEPTH = 6
GONE, NOT_IMPLEMENTED = (405, 410), 501
KINDS = {dict: "a record", list: "a list", str: "text", int: "a number", float: "a number", bool: "a flag"}
DESCRIBED_KINDS = {"object": "a record", "array": "a list", "string": "text", "boolean": "a flag"}
DESCRIBED_KINDS |= {"integer": "a number", "number": "a number"}

Expected = Mapping[str, Mapping[str, Json]]  # tool → {server, writes, arguments: {name: type}, required, fields, ...}


def expectations(code: str, toolbox: Toolbox, calls: Sequence[Call]) -> dict[str, Json]:
    tree = ast.parse(code)
    named = {str(node.value) for node in constants(tree)}
    expected = {}
    for name in sorted(read_names(tree) & toolbox.tools.keys()):
        tool, own = toolbox.tools[name], [call for call in calls if call.tool == name]
        written = (
            given.arg
            for node in ast.walk(tree)
            if isinstance(node, ast.Call) and callee(node) == name
            for given in node.keywords
        )
        used = {*written, *(argument for call in own for argument in call.arguments)}
        shape = _shape([call.reply for call in own if not call.error and not call.stand_in])
        expected[name] = {
            "server": tool.server,
            "writes": tool.writes,
            "arguments": {each.name: each.schema.get("type") for each in tool.parameters if each.name in used},
            "required": [each.name for each in tool.parameters if each.required],
            "fields": {
                path: kinds[0]
                for path, values in shape.items()
                if len(kinds := _kinds(values)) == 1
                and _is_always_there(path, shape)
                and (not path or _key(path) in named)
            },
            # Where no example had a record, only the description says what one looks like.
            "described": {
                path: kind
                for path, kind in _described(tool).items()
                if _key(path) in named and not _records_holding(path, shape)
            },
        }
    return expected


def unavailable(expected: Expected, toolbox: Toolbox) -> str:
    """Why the flow cannot run now, through no fault of its own."""
    for name, relied in expected.items():
        if name in toolbox.tools:
            continue
        if why := toolbox.outage_of(name):
            return f"{name} is unavailable: {why}"
        if name in toolbox.withheld:
            return f"You are not allowed to use {name}. Ask an operator for access."
        if all(tool.server != relied["server"] for tool in toolbox.tools.values()):
            return f"{name} is unavailable: no server named {relied['server']} is configured."
    return ""


def changed_description(expected: Expected, toolbox: Toolbox) -> str:
    for name, relied in expected.items():
        if name not in toolbox.tools:
            return f"{name} no longer exists."
        declared = {parameter.name: parameter for parameter in toolbox.tools[name].parameters}
        for argument, kind in relied["arguments"].items():
            if argument not in declared:
                return f"{name} no longer takes {argument}."
            if isinstance(kind, str) and isinstance(now := declared[argument].schema.get("type"), str) and now != kind:
                return f"{name} now takes {argument} as {now}, not {kind}."
        for argument, parameter in declared.items():
            if parameter.required and argument not in (*relied["arguments"], *relied["required"]):
                return f"{name} now needs {argument}."
        if gone := _no_longer_described(relied, toolbox.tools[name]):
            return f"{name} no longer gives {gone}."
    return ""


def changed_reply(expected: Expected, tool: Tool, call: Call, error: str = "") -> str:
    """Code that reads a vanished field with `.get` would not fail. It would be wrong. `error` is the code's, if any."""
    if call.error:
        # Services also answer 405 and 410 for one locked or deleted record, and a write cannot be tried on another.
        gone = call.status == NOT_IMPLEMENTED or (call.status in GONE and not call.writes)
        return f"{call.tool} is no longer served (HTTP {call.status})." if gone else ""
    relied = expected.get(call.tool, {})
    if call.stand_in or not (fields := relied.get("described", {}) | relied.get("fields", {})):
        return ""
    shape = _shape([call.reply])
    for path, kind in fields.items():
        now, subject = _kinds(shape.get(path, [])), _key(path) or "its reply"
        if now and kind and kind not in now:
            return f"{call.tool} now gives {subject} as {now[0]}, not {kind}."
        vanished = path and path not in shape and _records_holding(path, shape)
        if vanished and (error == f"KeyError: {subject}" or not _may_be_left_out(tool, path, shape)):
            return f"{call.tool} no longer gives {subject}."
    return ""


def changed_replies(expected: Expected, toolbox: Toolbox, calls: Iterable[Call], error: str = "") -> str:
    tools = toolbox.tools
    changes = (changed_reply(expected, tools[call.tool], call, error) for call in calls if call.tool in tools)
    return next(filter(None, changes), "")


def _shape(replies: Sequence[Json]) -> dict[str, list[Json]]:
    """The values at each path. A path is keys after "/", with "/[]" for the items of a list."""
    found: dict[str, list[Json]] = defaultdict(list)
    pending = [("", reply) for reply in replies]
    while pending:
        path, value = pending.pop()
        found[path].append(value)
        if path.count("/") < MAX_DEPTH and isinstance(value, dict):
            pending += [(f"{path}/{key}", item) for key, item in value.items() if "/" not in key]
        elif path.count("/") < MAX_DEPTH and isinstance(value, list):
            pending += [(f"{path}/[]", item) for item in value[:SAMPLED_ITEMS]]
    return dict(found)


def _described(tool: Tool) -> dict[str, str]:
    """The kind of value at each path of a reply, by the tool's description."""
    found, pending = {}, [] if tool.returns_learned else [("", tool.returns)]
    while pending:
        path, schema = pending.pop()
        if isinstance(schema, dict) and path.count("/") <= MAX_DEPTH:
            found[path] = DESCRIBED_KINDS.get(str(schema.get("type")), "")
            pending += [
                (f"{path}/{key}", field) for key, field in schema.get("properties", {}).items() if "/" not in key
            ]
            pending += [(f"{path}/[]", schema["items"])] if "items" in schema else []
    return {path: kind for path, kind in found.items() if path}


def _no_longer_described(relied: Mapping[str, Json], tool: Tool) -> str:
    """A field that has gone from a record which the description still spells out."""
    now = _described(tool) if relied.get("described") else {}
    records = {path.rpartition("/")[0] for path in now}
    gone = (path for path in relied.get("described", ()) if path not in now and path.rpartition("/")[0] in records)
    return _key(next(gone, ""))


def _key(path: str) -> str:
    return path.rpartition("/")[2]


def _kinds(values: Sequence[Json]) -> list[str]:
    return sorted({KINDS[type(value)] for value in values if value is not None})


def _records_holding(path: str, shape: Mapping[str, list[Json]]) -> int:
    return sum(isinstance(value, dict) for value in shape.get(path.rpartition("/")[0], []))


def _is_always_there(path: str, shape: Mapping[str, list[Json]]) -> bool:
    return not path or len(shape[path]) == _records_holding(path, shape)


def _may_be_left_out(tool: Tool, path: str, shape: Mapping[str, list[Json]]) -> bool:
    """Many descriptions require no field at all, so one that they do not know is taken for the new name of this one."""
    *outer, key = path.split("/")[1:]
    schema: Schema = {} if tool.returns_learned else tool.returns
    for step in outer:
        schema = schema.get("items", {}) if step == "[]" else schema.get("properties", {}).get(step, {})
    declared, records = schema.get("properties", {}), shape[path.rpartition("/")[0]]
    as_described = all(record.keys() <= declared.keys() for record in records if isinstance(record, dict))
    return key in declared and key not in schema.get("required", ()) and as_described
