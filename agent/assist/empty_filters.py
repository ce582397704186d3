"""A filter that found nothing, because the model made its value up or put it under the wrong field."""

from collections import defaultdict

from agent.runs.tool_calls import invoke
from agent.runs.trace import Call
from agent.tools.tool import CallContext, Tool, Toolbox
from agent.values import Json
from agent.words import stands_in, stems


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
