"""Filters that the model made up: drop one that nothing calls for, and correct one that finds nothing."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from agent.runs.tool_calls import invoke
from agent.runs.trace import Call
from agent.sandbox.cpython_shims import UNPARSABLE
from agent.tools.tool import CallContext, Tool, Toolbox
from agent.values import Json
from agent.words import stands_in, stems

MEASURING = re.compile(
    r"top|bottom|(high|low|larg|small|bigg|great|few)est|most|least|total|sum|average|mean|count|number|much|per|each"
    r"|there|we|our|give|tell|please|sort(ed)?|rank(ed)?|three|four|five|six|seven|eight|nine|ten"
    r"|last|past|next|day|week|month|year|were|was|above|below|over|under|than|more|less|mark|change"
)


def uncalled_filter(code: str, task: str, tools: Mapping[str, Tool], known: str) -> str:
    """A small model narrows "top account" to one industry. Only a task with no word that could mean that counts."""
    try:
        calls = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
    except UNPARSABLE:
        return ""
    for call in calls:
        if (tool := tools.get(ast.unparse(call.func))) is None or tool.writes:
            continue
        kept = [given for given in call.keywords if not _is_uncalled(given, tool, known)]
        if kept != call.keywords and all(map(MEASURING.fullmatch, stems(task) - _vocabulary(tool) - _choices(tool))):
            return f"Start with `found = {ast.unparse(ast.Call(call.func, call.args, kept))}`."
    return ""


def narrows_nothing(task: str, tools: Iterable[Tool]) -> bool:
    """Whether each word of the task names one of these lists or its fields, or says what to measure."""
    return all(map(MEASURING.fullmatch, stems(task).difference(*map(_vocabulary, tools))))


def _vocabulary(tool: Tool) -> set[str]:
    return stems(" ".join([tool.name, *tool.item_fields]))


def _choices(tool: Tool) -> set[str]:
    return stems(" ".join(str(choice) for field in tool.item_fields.values() for choice in field.get("enum", ())))


def _is_uncalled(given: ast.keyword, tool: Tool, known: str) -> bool:
    value = given.value.value if isinstance(given.value, ast.Constant) else None
    narrows = isinstance(value, str) and given.arg in _filters(tool) and value.lower() not in ("all", "any")
    return narrows and not stands_in(str(value), known)


def is_suspect(call: Call, task: str) -> bool:
    """Whether a read found nothing for a text that the task does not hold, or does not put under that field."""
    texts = {name: value for name, value in call.arguments.items() if isinstance(value, str)}
    invented = any(not stands_in(value, task) for value in texts.values())
    guessed = any(not stems(name) & stems(task) for name in texts)
    return call.reply == [] and not call.writes and not call.stand_in and (invented or guessed)


def better_call(tool: Tool, call: Call, task: str, toolbox: Toolbox) -> str:
    """The call whose filters are the task's own words, each under the field that holds it. Empty if there is none."""
    filters = _filters(tool)
    kept = {name: value for name, value in call.arguments.items() if name not in filters or not isinstance(value, str)}
    if kept == call.arguments or not isinstance(
        records := invoke(tool, kept, CallContext(toolbox.user_id)).reply, list
    ):
        return ""
    held: dict[str, set[Json]] = defaultdict(set)
    for record in (record for record in records if isinstance(record, dict)):
        for name in filters:
            held[name].add(record[name] if isinstance(record.get(name), str) else "")
    meant = {}
    for name in sorted(filters - kept.keys()):
        likely = (value for value in held[name] if len(value) > 2 and value.lower() in task.lower())  # spares a regex
        named = [value for value in likely if stands_in(value, task)]
        given = call.arguments.get(name)
        if given and given in held[name]:
            meant[name] = given
        elif len(named) == 1:
            meant[name] = named[0]
    better = kept | meant
    asked = {value.lower() for value in call.arguments.values() if isinstance(value, str) and stands_in(value, task)}
    keeps_the_task = asked <= {str(value).lower() for value in better.values()}
    return str(Call(tool.name, better)) if meant and keeps_the_task and better != call.arguments else ""


def _filters(tool: Tool) -> set[str]:
    return {each.name for each in tool.parameters if not each.required and each.name in tool.item_fields}
