"""Put a stage's question to the model. The run can do without any of these replies, so a bad one reads as none."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from agent.briefing import Briefing
from agent.execution import Execution
from agent.llm import Prompt
from agent.prompting import render
from agent.tools.tool import Schema
from agent.values import Json, shorten, storable

MAX_TOKENS = 400
LONGEST_LINE = 300
LINE: Schema = {"type": "string", "maxLength": LONGEST_LINE}


@dataclass(frozen=True)
class Asker:
    execution: Execution
    briefing: Briefing

    def ask(
        self, stage: str, fields: dict[str, Schema], notes: Sequence[str] = (), tips: str = "", **values: object
    ) -> dict[str, Json]:
        """Fill the prompt file named like the stage. `tips` names another stage whose guidelines apply."""
        messages = self.briefing.messages(tips or stage, [*notes, render("agent", stage, **values)])
        schema = {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        return _object_in(self.execution.ask_model_if_possible(stage, Prompt(messages, MAX_TOKENS, schema)))


def list_of(item: Schema, most: int) -> Schema:
    return {"type": "array", "items": item, "minItems": 1, "maxItems": most}


def line(value: Json, length: int = LONGEST_LINE) -> str:
    return shorten(" ".join(storable(value).split()), length) if isinstance(value, str) else ""


def lines(value: Json, most: int) -> list[str]:
    return list(dict.fromkeys(filter(None, map(line, value))))[:most] if isinstance(value, list) else []


def _object_in(reply: str) -> dict[str, Json]:
    """The JSON object of a reply, which prose or a fence may surround."""
    try:
        return json.JSONDecoder().raw_decode(reply, reply.index("{"))[0]
    except (ValueError, RecursionError):
        return {}
