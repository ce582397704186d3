"""How a model hands over code: as a call of `run_python`, or as a reply that is nothing but one Python block."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from agent.llm.prompts import fenced, strict_schema
from agent.values import Json, shorten, storable

NAME = "run_python"
RUN_PYTHON = {
    "type": "function",
    "function": {
        "name": NAME,
        "description": "Run a Python program, and see what it printed or raised. Setting `result` ends the task.",
        "parameters": strict_schema(code={"type": "string", "description": "The whole program."}),
    },
}


@dataclass
class ToolCall:
    """A call as far as it has arrived."""

    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""

    @property
    def code_so_far(self) -> str:
        from pydantic_core import from_json

        try:
            return str(from_json(self.arguments, allow_partial="trailing-strings")["code"])
        except (ValueError, LookupError, TypeError):
            return ""


def code_and_problem(calls: Sequence[ToolCall]) -> tuple[str, str]:
    """The program of a reply's calls, or else what to tell the model."""
    if other := next((call for call in calls if call.name != NAME), None):
        name = storable(shorten(other.name, 80))
        return "", f"Nothing ran, because {name!r} cannot be called directly: call {NAME}, with code that uses it."
    if len(calls) > 1:
        return "", f"Nothing ran, because the reply made {len(calls)} calls: call {NAME} once, with the whole program."
    try:
        code = json.loads(calls[0].arguments, strict=False)["code"]
    except (ValueError, LookupError, TypeError, RecursionError):
        code = None
    if isinstance(code, str) and code.strip():
        return storable(code), ""
    return "", f'Nothing ran, because the arguments of {NAME} must be JSON like {{"code": "the program"}}.'


def as_sent(messages: Sequence[dict[str, str]], native: bool) -> list[Json]:
    """Earlier code and its outcome become a call and its reply, or else a fenced block and a user's message."""
    sent: list[Json] = []
    for position, message in enumerate(messages):
        plain, code = {key: value for key, value in message.items() if key != "code"}, message.get("code")
        following = messages[position + 1 : position + 2]
        if code and native and following and following[0]["role"] == "user":
            function = {"name": NAME, "arguments": json.dumps({"code": code}, ensure_ascii=False)}
            call = {"id": f"call{position:05}", "type": "function", "function": function}  # some want 9 characters
            sent.append({**plain, "content": plain["content"] or None, "tool_calls": [call]})
        elif code:
            sent.append({**plain, "content": with_code(plain["content"], code)})
        elif sent and (calls := sent[-1].get("tool_calls")):
            sent.append({"role": "tool", "tool_call_id": calls[0]["id"], "content": plain["content"]})
        else:
            sent.append(plain)
    return sent


def with_code(words: str, code: str) -> str:
    return f"{words}\n\n{fenced(code)}".lstrip() if code else words
