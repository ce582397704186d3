"""What happened in a trajectory, read from OpenAI chat messages, whichever agent wrote them."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from agent.llm.prompts import code_in
from agent.values import Json, storable
from memory.transcript import ERROR, OUTAGE

FAILURE = re.compile(
    r'\s*(?:\w*(?:error|exception)\b\s*[:(-]|traceback |\{\s*"errors?"\s*:\s*(?!null|false|\[\]|""))', re.I
)
RAISED = re.compile(r"^(?:Error[\w ]*: )?(\w+(?:Error|Exception)\b.*)", re.MULTILINE)
DOWN = re.compile(r"\b(429|50[234]|timed? ?out|unavailable|rate limit|connection (refused|reset))\b", re.I)


@dataclass
class Said:
    role: str
    text: str


@dataclass
class Called:
    tool: str
    arguments: dict[str, Json]
    turn: int  # calls of one turn were written before any of their replies was seen
    reply: str | None = None
    error: str = ""
    outage: bool = False

    @property
    def worked(self) -> bool:
        return self.reply is not None and not self.error


@dataclass
class Ran:
    code: str
    calls: list[Called] = field(default_factory=list)
    error: str = ""


Event = Said | Called | Ran


def events_in(messages: Sequence[Json]) -> list[Event]:
    events: list[Event] = []
    unanswered: list[tuple[Json, Called]] = []
    running: Ran | None = None
    for turn, message in enumerate(messages):
        role, text = message.get("role"), text_of(message)
        if role == "assistant":
            unanswered = list(_calls_in(message, turn))
            calls = [call for _, call in unanswered]
            running = Ran(code, calls) if (code := code_in(text)) else None
            events += [running or Said(role, text)] * bool(text) + calls
        elif role in ("tool", "function") and unanswered:
            ids = [key for key, _ in unanswered]
            position = ids.index(message.get("tool_call_id")) if message.get("tool_call_id") in ids else 0
            _answer(unanswered.pop(position)[1], text)
        elif running and role in ("user", "tool"):  # what follows code is its output, whatever role it is given
            raised = RAISED.findall(text) if re.match(r"Error|Execution|Traceback", text) else []
            running.error = raised[-1] if raised else text.removeprefix(ERROR) if text.startswith(ERROR) else ""
            running = None
        elif role == "user" and text:
            events.append(Said(role, text))
    return events


def text_of(message: Json) -> str:
    content = message.get("content")
    if isinstance(content, list):
        content = "\n".join(str(part.get("text", "") if isinstance(part, dict) else part) for part in content)
    return storable(content if isinstance(content, str) else "" if content is None else json.dumps(content))


def task_in(messages: Sequence[Json]) -> str:
    return next((text_of(message) for message in messages if message.get("role") == "user"), "")


def calls_in(events: Iterable[Event]) -> list[Called]:
    return [event for event in events if isinstance(event, Called)]


def _calls_in(message: Json, turn: int) -> Iterable[tuple[Json, Called]]:
    listed = message.get("tool_calls") or [{"function": message.get("function_call")}]
    for call in listed if isinstance(listed, list) else ():
        function = call.get("function") if isinstance(call, dict) else None
        if isinstance(function, dict) and re.fullmatch(r"[\w.-]{1,100}", str(function.get("name") or "")):
            yield call.get("id"), Called(str(function["name"]), _arguments(function.get("arguments")), turn)


def _arguments(given: Json) -> dict[str, Json]:
    try:
        parsed = json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _answer(call: Called, text: str) -> None:
    call.reply = text
    if text.startswith(OUTAGE) or FAILURE.match(text):
        call.error = text.removeprefix(OUTAGE).removeprefix(ERROR).strip() or "failed"
        call.outage = text.startswith(OUTAGE) or bool(DOWN.search(text[:60]))
