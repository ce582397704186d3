"""What an approval says beside its calls: what they mean, and which of them the code can do without."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from agent.runs.trace import Call
from agent.sandbox.cpython_shims import UNPARSABLE
from agent.tools.naming import names_an_id, snake_case
from agent.tools.tool import Tool
from agent.values import Json, shorten
from agent.words import stems

NAMING_FIELDS = ("name", "full_name", "display_name", "title", "subject", "summary", "label", "username", "login")
UNMISTAKABLE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])\S{12,}")  # an id that no record of another kind has too
LONGEST_NAME, LONGEST_SUMMARY = 120, 200


@dataclass(frozen=True)
class Preview:
    """What lies ahead of a write that has to be asked about."""

    writes: list[Call]
    reads: list[Call]  # those of the whole run so far, and those made ahead
    tools: Mapping[str, Tool]
    code: list[str]  # all that may be running, with what it has defined earlier


@dataclass(frozen=True)
class _Named:
    """A record that was read."""

    server: str
    kinds: frozenset[str]  # what it is called where it was found, such as "ticket"
    key: str  # the field that holds its id
    name: str


def meanings(writes: Sequence[Call], preview: Preview) -> dict[str, Json]:
    """For each tool: its summary, what each argument is, and the names of the records that arguments identify."""
    records, found = _records(preview), dict[str, Json]()
    for write in (write for write in writes if write.tool in preview.tools):
        tool = preview.tools[write.tool]
        meaning = found.setdefault(tool.name, {"summary": _sentence(tool.description), "arguments": {}, "names": {}})
        for parameter in (parameter for parameter in tool.parameters if parameter.name in write.arguments):
            if about := _sentence(str(parameter.schema.get("description", ""))):
                meaning["arguments"][parameter.name] = about
            given = write.arguments[parameter.name]
            for value in filter(_could_be_id, given if isinstance(given, list) else [given]):
                names = {each.name for each in records[str(value)] if _identifies(tool, parameter.name, value, each)}
                if len(names) == 1:  # a wrong name would be worse than none
                    meaning["names"][name_key(parameter.name, value)] = names.pop()
    return found


def name_key(argument: str, value: Json) -> str:
    return f"{argument}={value}"


def optional_writes(writes: Sequence[Call], preview: Preview) -> list[int]:
    """The places of the writes that can be left out, since the code never looks at a reply of their tool."""
    try:
        nodes = _reachable([statement for code in preview.code for statement in ast.parse(code).body])
    except UNPARSABLE:
        return []
    loaded = [node for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store)]
    augmented = (node.target for node in nodes if isinstance(node, ast.AugAssign))
    read = {"result", *(node.id for node in [*loaded, *augmented] if isinstance(node, ast.Name))}
    discarded = {call.func for node in nodes for call in _discarded_by(node, read)}
    free = {node.id for node in loaded} - {node.id for node in loaded if node not in discarded}
    counts = Counter(write.key for write in writes)  # of equal calls, none can be told from the others
    optional = [index for index, write in enumerate(writes) if write.tool in free and counts[write.key] == 1]
    return optional if len(writes) > 1 else []


def _reachable(statements: list[ast.stmt]) -> list[ast.AST]:
    """Without the functions that nothing mentions, such as the other flows in a library."""
    nodes, names = list[ast.AST](), set[str]()
    while reached := [each for each in statements if not isinstance(each, ast.FunctionDef) or each.name in names]:
        statements = [each for each in statements if each not in reached]
        nodes += [node for each in reached for node in ast.walk(each)]
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
    return nodes


def _discarded_by(statement: ast.AST, read: set[str]) -> list[ast.Call]:
    if isinstance(statement, ast.Assign):
        if not all(isinstance(target, ast.Name) and target.id not in read for target in statement.targets):
            return []
    elif not isinstance(statement, ast.Expr):
        return []
    value = statement.value.elt if isinstance(statement.value, ast.ListComp) else statement.value
    return [value] if isinstance(value, ast.Call) else []


def _records(preview: Preview) -> Mapping[str, set[_Named]]:
    """By id."""
    records = defaultdict(set)
    for read in (read for read in preview.reads if read.tool in preview.tools):
        tool = preview.tools[read.tool]
        # What list_customer_orders(customer_id) gives are no customers.
        asked_by = {word for name in read.arguments for word in stems(name)} if isinstance(read.reply, list) else set()
        for value, kinds, key, name in _named_in(read.reply, frozenset(stems(_operation(tool)) - asked_by)):
            records[str(value)].add(_Named(tool.server, kinds, key, name))
    return records


def _named_in(value: Json, kinds: frozenset[str]) -> Iterator[tuple[Json, frozenset[str], str, str]]:
    if isinstance(value, list):
        for item in value:
            yield from _named_in(item, kinds)
    if not isinstance(value, dict):
        return
    fields = {snake_case(key): item for key, item in value.items() if _could_be_id(item)}
    ids = [key for key in fields if names_an_id(key, required=True)]
    own = "id" if "id" in fields else next(iter(ids), "")
    for key in ids:
        prefix = key.rpartition("_")[0]
        candidates = [f"{prefix}_{field}" for field in NAMING_FIELDS] + [*NAMING_FIELDS] * (key == own)
        if name := _first_text(fields, candidates):
            yield fields[key], frozenset(stems(prefix)) if prefix else kinds, key, name
    if name := _first_text(fields, NAMING_FIELDS):
        references = {word for key in ids if key != own for word in stems(key)}
        for key in fields.keys() - {*ids, *NAMING_FIELDS}:
            yield fields[key], kinds - references, key, name
    for key, item in value.items():
        if isinstance(item, dict | list):
            yield from _named_in(item, frozenset(stems(key)) | (frozenset() if own else kinds))


def _identifies(tool: Tool, argument: str, value: Json, record: _Named) -> bool:
    argument, holds_id = snake_case(argument), names_an_id(record.key, required=True)
    identifying = {snake_case(each.name) for each in tool.parameters if each.identifies}
    if holds_id and isinstance(value, str) and UNMISTAKABLE.fullmatch(value):
        return True
    if holds_id and names_an_id(argument, required=True):
        subject = argument if "_" in argument else _operation(tool)
    elif record.key == argument and argument in identifying:
        subject = _operation(tool)
    else:
        return False
    nouns = [word for word in subject.split("_") if stems(word) and not names_an_id(word, required=True)]
    return record.server == tool.server and bool(nouns) and stems(nouns[-1]) <= record.kinds


def _operation(tool: Tool) -> str:
    return snake_case(tool.name.removeprefix(f"{tool.server}_"))


def _could_be_id(value: Json) -> bool:
    return type(value) is int or (isinstance(value, str) and bool(value.strip()))


def _first_text(fields: Mapping[str, Json], keys: Iterable[str]) -> str:
    return next((shorten(fields[key], LONGEST_NAME) for key in keys if isinstance(fields.get(key), str)), "")


def _sentence(description: str) -> str:
    return shorten(re.split(r"(?<=\w\w[.!?])\s+(?=[A-Z])|\n", description.strip())[0].rstrip("."), LONGEST_SUMMARY)
