"""Put a stage's question to the model. The run can do without any of these replies, so a bad one reads as none."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.llm.client import Prompt
from agent.llm.prompts import object_in, render, strict_schema
from agent.runs.execution import Execution
from agent.solver.prompt import Briefing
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
        messages = self.briefing.messages(tips or stage, [*notes, render("agent.solver", stage, **values)])
        prompt = Prompt(messages, MAX_TOKENS, strict_schema(**fields))
        return object_in(self.execution.ask_model_if_possible(stage, prompt).text)


def list_of(item: Schema, most: int) -> Schema:
    return {"type": "array", "items": item, "minItems": 1, "maxItems": most}


def line(value: Json, length: int = LONGEST_LINE) -> str:
    return shorten(" ".join(storable(value).split()), length) if isinstance(value, str) else ""


def lines(value: Json, most: int) -> list[str]:
    return list(dict.fromkeys(filter(None, map(line, value))))[:most] if isinstance(value, list) else []
