"""Some services report a failure as an ordinary reply. So a write counts as made only if it is answered as it was."""

import re
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from difflib import SequenceMatcher
from functools import lru_cache

from agent.runs.trace import Call
from agent.tools.tool import CallContext, OutcomeUnknown, Tool, Toolbox
from agent.values import Json, leaves, preview
from flows.models import FlowExample, FlowVersion

DENIALS = {"not", "no", "never", "cannot", "can't", "couldn't", "unable", "error", "failed", "invalid", "denied"}
COMPARED_WORDS, KEPT_REPLIES = 40, 20


def wary_of_writes(toolbox: Toolbox, version: FlowVersion) -> Toolbox:
    recorded = _recorded_writes(version.flow_id, version.created_at) if version.writes else {}
    tools = toolbox.tools
    wary = {name: _wary(tools[name], calls) for name, calls in recorded.items() if name in tools and tools[name].server}
    return replace(toolbox, tools={**tools, **wary})


def is_alike(call: Call, recorded: Call) -> bool:
    now, then = call.reply, recorded.reply
    if isinstance(now, str) and isinstance(then, str):
        said, known = _words(call), _words(recorded)
        return not DENIALS & set(said) - set(known) and SequenceMatcher(None, said, known).ratio() >= 0.5
    if isinstance(now, dict) and isinstance(then, dict):
        return len(now.keys() & then.keys()) >= len(then) / 2
    if isinstance(now, bool) and isinstance(then, bool):
        return now == then
    return type(now) is type(then) or {type(now), type(then)} == {int, float}


def _wary(tool: Tool, recorded: list[Call]) -> Tool:
    def perform(arguments: dict[str, Json], context: CallContext) -> Json:
        call = Call(tool.name, arguments, tool.invoke(arguments, context))
        if tool.writes and not any(is_alike(call, earlier) for earlier in recorded):
            raise OutcomeUnknown(f"its reply is unlike those that the flow was taught with: {preview(call.reply, 600)}")
        return call.reply

    return replace(tool, perform=perform)


@lru_cache(256)
def _recorded_writes(flow_id: int, _version_made_at: datetime) -> dict[str, list[Call]]:
    writes: dict[str, list[Call]] = defaultdict(list)
    for recording in FlowExample.objects.filter(flow=flow_id).values_list("recording", flat=True):
        for call in (Call(**fields) for fields in (recording or {}).get("calls", ())):
            if call.writes and not (call.error or call.stand_in) and len(writes[call.tool]) < KEPT_REPLIES:
                writes[call.tool].append(call)
    return dict(writes)


def _words(call: Call) -> list[str]:
    """Those of a reply, with one mark for whatever differs from call to call: its arguments, numbers and ids."""
    text = call.reply
    for value in sorted({str(value) for _, value in leaves(call.arguments)} - {""}, key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "0", text)
    words = re.findall(r"\w[\w'@/.:-]*\w|\w", text.lower())[:COMPARED_WORDS]
    return ["#" if re.search(r"[\d@/]", word) else word for word in words]
