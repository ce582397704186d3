"""All that is done for a small model's sake. It is on for the local model, and `model.assist` decides otherwise."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from agent.assist.empty_filters import better_call, is_suspect
from agent.assist.error_advice import advice
from agent.assist.file_opening import without_open
from agent.assist.follow_ups import is_follow_up
from agent.assist.function_names import with_whole_names
from agent.assist.hints import hints
from agent.assist.missing_result import with_writes_as_result
from agent.config import config
from agent.errors import GaveUp
from agent.llm.client import Message
from agent.llm.endpoint import uses_local_model
from agent.llm.prompts import render
from agent.runs.assignment import Attempt, Brief, Feedback, Reviewer
from agent.runs.trace import writes_made
from agent.sandbox.interpreter import Outcome
from agent.tools.tool import Tool, Toolbox

REMINDER = "Set `result` to just what is asked for: a count is a number."
MOST_TURNS = 4  # each takes it half a minute, and it seldom recovers later


def needs_help() -> bool:
    return uses_local_model() if (assist := config().model.assist) is None else assist


def assisted(brief: Brief, shown: Sequence[Tool], toolbox: Toolbox) -> Brief:
    if not needs_help():
        return brief
    history = brief.history if brief.history and is_follow_up(brief.task, shown) else ()
    found = [] if brief.precedent or history else hints(brief.task, shown)
    shaped = replace(
        brief,
        history=history,
        examples=() if history else brief.examples,
        opening=worked_examples(),
        hints=found if brief.precedent else [*found, REMINDER],
        terse=True,
    )
    assistant = Assistant(brief.task, toolbox, [function.name for function in brief.functions])
    return replace(shaped, tells_now=False, reviewer=assistant)  # told the date, it uses it


@cache
def worked_examples() -> tuple[Message, ...]:
    parts = re.split(r"^=== (\w+)\n", render("agent.assist", "worked_examples"), flags=re.MULTILINE)[1:]
    return tuple({"role": role, "content": text.strip()} for role, text in zip(parts[::2], parts[1::2], strict=True))


@dataclass(frozen=True)
class Assistant(Reviewer):
    """It changes nothing that a program reads or writes. What it doubts, it says to the model."""

    task: str
    toolbox: Toolbox
    flows: Sequence[str] = ()

    def code(self, code: str) -> str:
        writers = {name for name, tool in self.toolbox.tools.items() if tool.writes}
        return with_writes_as_result(without_open(with_whole_names(code, [*self.toolbox.tools, *self.flows])), writers)

    def feedback(self, usual: Feedback, outcome: Outcome | None, attempt: Attempt) -> Feedback:
        if len(attempt.told) + 1 >= MOST_TURNS and usual.text:
            error = attempt.blocks[-1].error if attempt.blocks else ""
            raise GaveUp(f"The task was not done in {MOST_TURNS} tries. Rephrase it, or use a stronger model. {error}")
        if outcome is None:
            return usual
        if not writes_made(attempt.calls) and (better := self._better_call(attempt)):
            return Feedback(better, afresh=True)
        return Feedback(usual.text and f"{usual.text}\n{advice(attempt.blocks[-1], self.toolbox.tools.values())}")

    def _better_call(self, attempt: Attempt) -> str:
        suspect = next((call for call in attempt.blocks[-1].calls if is_suspect(call, self.task)), None)
        better = suspect and better_call(self.toolbox.tools[suspect.tool], suspect, self.task, self.toolbox)
        said = f"Start with `found = {better}`. Then do the rest of the task."
        return said if better and said not in attempt.told else ""
