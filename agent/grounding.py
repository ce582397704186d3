"""A filter that the model made up finds nothing. The unfiltered list shows which filter the task meant."""

import re
from collections import defaultdict

from agent.calls import invoke
from agent.tools.tool import Tool
from agent.trace import Call
from agent.values import Json


def is_suspect(call: Call, task: str) -> bool:
    """Whether a read found nothing for a text that the task does not hold."""
    invented = any(isinstance(value, str) and not _stands_in(value, task) for value in call.arguments.values())
    return call.reply == [] and not call.writes and not call.stand_in and invented


def better_call(tool: Tool, call: Call, task: str) -> str:
    """The call whose filters are the task's own words, each under the field that holds it. Empty if there is none."""
    fields = tool.returns.get("items", {}).get("properties", {})
    filters = {each.name for each in tool.parameters if not each.required and each.name in fields}
    kept = {name: value for name, value in call.arguments.items() if name not in filters or not isinstance(value, str)}
    if kept == call.arguments or not isinstance(records := invoke(tool, kept).reply, list):
        return ""
    held: dict[str, set[Json]] = defaultdict(set)
    for record in (record for record in records if isinstance(record, dict)):
        for name in filters:
            held[name].add(record[name] if isinstance(record.get(name), str) else "")
    meant = {}
    for name in sorted(filters - kept.keys()):
        named = [value for value in held[name] if len(value) > 2 and _stands_in(value, task)]
        given = call.arguments.get(name)
        if given and given in held[name]:
            meant[name] = given
        elif len(named) == 1:
            meant[name] = named[0]
    better = kept | meant
    asked = {value.lower() for value in call.arguments.values() if isinstance(value, str) and _stands_in(value, task)}
    keeps_the_task = asked <= {str(value).lower() for value in better.values()}
    return str(Call(tool.name, better)) if meant and keeps_the_task and better != call.arguments else ""


def _stands_in(text: str, task: str) -> bool:
    return text.lower() in task.lower() and bool(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", task, re.IGNORECASE))
