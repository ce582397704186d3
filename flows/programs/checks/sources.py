"""Where each literal of a flow comes from, and values that come from somewhere else than their own words."""

import ast
from collections.abc import Collection, Mapping, Sequence

from agent.tools.tool import Schema, Tool
from agent.values import Json, leaves, shorten
from agent.words import stands_in
from flows.language.parameters import Parameter
from flows.programs.checks.literals import Witness, body_constants, is_key
from flows.programs.conversions import VALUE, conversions_to
from flows.programs.dates.places import prescribed, reads_clock
from flows.programs.dates.stamps import ISO, given_dates
from flows.programs.naming import argument_at
from flows.programs.slots import overlap
from flows.programs.syntax import ancestors, callee, parents_in, read_names

TASK, CLOCK, REPLY, DESCRIPTION, CONSTANT = "task", "clock", "reply", "description", "constant"
SHOWN = 100


def sources_of(
    function: ast.FunctionDef, seen: Sequence[Witness], tools: Mapping[str, Tool], fixed: Collection[str]
) -> list[dict[str, str]]:
    """Each literal as {code, source}, in the order of the code. `fixed` are those that were chosen to stay."""
    parents, used = parents_in(function), [tools[name] for name in read_names(function) & tools.keys()]
    replied = {
        part for each in seen for call in each.calls for path, value in leaves(call.reply) for part in (*path, value)
    }
    described = {each for tool in used for each in _described(tool.returns)}
    found = {given.arg: TASK for given in [*function.args.args, *function.args.kwonlyargs]}
    timed = [node for statement in function.body for node in _reckonings(statement, tools)]
    found |= {ast.unparse(node): CLOCK for node in timed}
    for node in sorted(body_constants(function), key=lambda each: (each.lineno, each.col_offset)):
        if any(outer in timed for outer in ancestors(node, parents)) or callee(parents[node]) == "escaped":
            continue
        value, argument = node.value, argument_at(node, parents, tools)
        if not is_key(node, parents[node]) and all(_is_said(value, each) for each in seen):
            source = TASK
        elif (argument and value in prescribed(argument.schema)) or value in described:
            source = DESCRIPTION
        else:
            source = REPLY if value in replied and (isinstance(value, str) or str(value) in fixed) else CONSTANT
        found.setdefault(repr(value), source)
    return [{"code": shorten(code, SHOWN), "source": source} for code, source in found.items()]


def derived_values(function: ast.FunctionDef, seen: Sequence[Witness]) -> list[str]:
    """A value that the tasks say in words of its own, and that the function works out from something else."""
    kept, recorded = {node.value for node in body_constants(function)}, [each for each in seen if each.program]
    unused = [{value for value in each.literals - kept if _has_free_words(value, each)} for each in recorded]
    if len(recorded) < 2 or not all(unused) or set.intersection(*unused):
        return []
    value, task = min(unused[0], key=str), recorded[0].example.task
    return [f'"{task}" says {value} in words of its own, and the code works it out. Make it a parameter.']


def halves_of_values(
    function: ast.FunctionDef, parameters: Sequence[Parameter], seen: Sequence[Witness], fixed: Collection[str]
) -> list[str]:
    """A text that the examples' arguments happen to share, as two people may share a surname."""
    parents, recorded = parents_in(function), [each for each in seen if each.program]
    texts = [node for node in body_constants(function) if not is_key(node, parents[node]) and node.value not in fixed]
    for text in dict.fromkeys(str(node.value) for node in texts if isinstance(node.value, str) and len(node.value) > 2):
        for name in (each.name for each in parameters if "str" in each.type and not each.choices):
            values = [str(each.example.arguments[name]) for each in recorded]
            within = all(stands_in(text, value) for value in values) and any(map(str.isalnum, text))
            if len(set(values)) > 1 and within and not any(_is_said(text, each) for each in recorded):
                return [f"{text!r} is a part of {name} in each example, and stays fixed. Compute it from {name}."]
    return []


def split_values(parameters: Sequence[Parameter], seen: Sequence[Witness]) -> list[str]:
    """One name that has become two parameters, or one quotation that has become a list."""
    recorded = [each for each in seen if each.program]
    for one in parameters if len(recorded) > 1 else ():
        values = [each.example.arguments[one.name] for each in recorded]
        if one.type == "list[str]" and all(len(items) == 1 for items in values):
            return [f"{one.name} has one item in each example, so a comma would split it. Make it a str."]
        for other in (each for each in parameters if each.type == one.type == "str" and each is not one):
            pairs = [f"{each.example.arguments[one.name]} {each.example.arguments[other.name]}" for each in recorded]
            if all(map(_is_one_value, pairs, recorded)) and not any(
                v in w.literals for v, w in zip(values, recorded, strict=True)
            ):
                return [f"{pairs[0]} is one value, and has become {one.name} and {other.name}. Make it one parameter."]
    return []


def _is_one_value(text: str, witness: Witness) -> bool:
    return text in witness.example.task and any(text in str(value) for value in witness.literals)


def _has_free_words(value: Json, witness: Witness) -> bool:
    taken = [span for span, _ in witness.placing]
    plain = [
        each for each in [*conversions_to(value), *given_dates(ISO, [0])] if each.code == VALUE and each.kind != "time"
    ]
    spans = [span for conversion in plain for span, _ in witness.words.sources(conversion, value)]
    return bool(spans) and not any(overlap(span, other) for span in spans for other in taken)


def _is_said(value: Json, witness: Witness) -> bool:
    spans = [span for span, _ in witness.words.find(str(value).strip())]
    spans += [span for span, number in witness.words.read("number") if number == value]
    return any(not any(overlap(span, other) for other, _ in witness.placing) for span in spans)


def _reckonings(node: ast.AST, tools: Collection[str]) -> list[ast.AST]:
    """The largest expressions that read the clock and nothing that a tool gave."""
    is_plain = isinstance(node, ast.Call | ast.BinOp | ast.Attribute) and not read_names(node) & {*tools}
    if (
        is_plain
        and reads_clock(node)
        and not any(isinstance(part, ast.comprehension | ast.Compare) for part in ast.walk(node))
    ):
        return [node]
    return [found for child in ast.iter_child_nodes(node) for found in _reckonings(child, tools)]


def _described(schema: Schema | None, depth: int = 0) -> list[Json]:
    """The names of the fields that a schema has, and the values of its enums."""
    if depth > 6 or not isinstance(schema, dict):
        return []
    fields = schema.get("properties", {})
    inner = (each for nested in (*fields.values(), schema.get("items")) for each in _described(nested, depth + 1))
    return [*fields, *(each for each in schema.get("enum", ()) if isinstance(each, str)), *inner]
