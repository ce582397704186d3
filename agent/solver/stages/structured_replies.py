"""Put a stage's question to the model. An unreadable reply counts as none, which the run can do without."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.errors import RunError
from agent.llm.client import Prompt
from agent.llm.prompts import object_in, render, strict_schema
from agent.runs.execution import Execution
from agent.solver.prompt import Briefing
from agent.tools.tool import Schema
from agent.values import Json, shorten, storable

MAX_TOKENS = 2000
DECIDING = ("code_planner", "reflection", "result_check")  # of these, half a reply is not to be done without
LONGEST_LINE = 600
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
        reply = self.execution.ask_model_if_possible(stage, prompt)
        if reply.cut_off and stage in DECIDING:
            name = stage.replace("_", " ")
            raise RunError(f"The model's reply in the {name} was cut off, so the run stops. Raise model.max_tokens.")
        return {} if reply.cut_off else object_in(reply.text)


def list_of(item: Schema, most: int) -> Schema:
    return {"type": "array", "items": item, "minItems": 1, "maxItems": most}


def line(value: Json, length: int = LONGEST_LINE) -> str:
    return shorten(" ".join(storable(value).split()), length) if isinstance(value, str) else ""


def lines(value: Json, most: int) -> list[str]:
    return list(dict.fromkeys(filter(None, map(line, value))))[:most] if isinstance(value, list) else []
