"""A whole trajectory in few words, for the model. Every error stays, in its place; of data only the shape does."""

import json
import re
from collections.abc import Sequence
from itertools import groupby

from agent.tools.connections.secrets import redact
from agent.values import shorten
from memory.learning.events import Called, Event, Ran, Said

WIDTHS = (1200, 600, 300, 160, 100, 60, 0)
ERROR_WIDTH, SHOWN_FIELDS = 160, 8


def outline(events: Sequence[Event], characters: int) -> str:
    """The fullest one that fits. Ordinary steps shrink, and at last vanish, before a mistake or its fix does."""
    telling = _telling(events)
    for width in WIDTHS:
        lines = [
            _line(event, max(width, ERROR_WIDTH) if index in telling else width) for index, event in enumerate(events)
        ]
        text = "\n".join(line for line, _ in groupby(filter(None, lines)))
        if len(text) <= characters:
            break
    return redact(text)


def _telling(events: Sequence[Event]) -> set[int]:
    """The task, each failure, and the next try at what failed."""
    telling, failing = {0}, set[str]()
    for index, event in enumerate(events):
        if not isinstance(event, Said):
            what = event.tool if isinstance(event, Called) else "code"
            if event.error or what in failing:
                telling.add(index)
            (failing.add if event.error else failing.discard)(what)
    return telling


def _line(event: Event, width: int) -> str:
    if isinstance(event, Said):
        return f"{event.role.title()}: {_flat(event.text, width)}" if width else ""
    failure = event.error and f" FAILED: {json.dumps(_flat(event.error, max(width, ERROR_WIDTH)))}"
    if isinstance(event, Ran):
        failure = "" if any(call.error for call in event.calls) else failure
        return f"Code: {shorten(event.code, 2 * width)}{failure}" if width else ""
    if not width:
        return f"Call: {event.tool}"
    arguments = ", ".join(f"{name}={shorten(repr(value), width // 2)}" for name, value in event.arguments.items())
    return f"Call: {event.tool}({shorten(arguments, width)}){failure or _shape(event.reply, width)}"


def _shape(reply: str | None, width: int) -> str:
    if reply is None or reply.strip() in ("", "[]", "{}", "null"):
        return " returned nothing"
    fields = list(dict.fromkeys(re.findall(r'"([a-z_]{1,24})":', reply)))[:SHOWN_FIELDS]
    return f" returned {', '.join(fields)}" if fields and width > ERROR_WIDTH else " worked"


def _flat(text: str, width: int) -> str:
    return shorten(" ".join(text[: 4 * width].split()), width)
