"""All that is done for a small model's sake. It is on for the local model, and `model.assist` decides otherwise."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from agent.assist import code_fixes, error_advice, filter_checks, result_checks, task_words
from agent.assist.hints import hints
from agent.config import config
from agent.errors import GaveUp
from agent.llm.client import Message, Reply
from agent.llm.endpoint import uses_local_model
from agent.llm.prompts import render
from agent.runs.assignment import Attempt, Brief, Feedback, Reviewer
from agent.runs.trace import writes_made
from agent.sandbox.interpreter import Outcome
from agent.tools.tool import Tool, Toolbox

MOST_TURNS = 4  # each takes it half a minute, and it seldom recovers later
NEEDS_DATA = "Reply with one ```python block that calls the functions and sets `result`."
MADE_UP = "That result is made up. Compute it from what the functions return."


def assisted(brief: Brief, shown: Sequence[Tool], toolbox: Toolbox) -> Brief:
    if not (uses_local_model() if config().model.assist is None else config().model.assist):
        return brief
    # It builds on whatever it is shown, so it is shown no date, and no history for a task that stands on its own.
    history = brief.history if brief.history and task_words.is_follow_up(brief.task, shown) else ()
    found = [] if brief.precedent or history else hints(brief.task, shown)
    brief = replace(brief, history=history, opening=worked_examples(), hints=found, terse=True, tells_now=False)
    return replace(brief, reviewer=Assistant(brief, toolbox))


@cache
def worked_examples() -> tuple[Message, ...]:
    parts = re.split(r"^=== (\w+)\n", render("agent.assist", "worked_examples"), flags=re.MULTILINE)[1:]
    return tuple({"role": role, "content": text.strip()} for role, text in zip(parts[::2], parts[1::2], strict=True))


@dataclass(frozen=True)
class Assistant(Reviewer):
    """It mends only code that could not have run as it was. Whatever else it doubts, it says to the model."""

    brief: Brief
    toolbox: Toolbox

    def code(self, code: str, attempt: Attempt) -> str:
        return "" if self._objection_to(code, attempt) else self._fixed(code, attempt)

    def feedback(self, usual: Feedback, reply: Reply, outcome: Outcome | None, attempt: Attempt) -> Feedback:
        if len(attempt.told) + 1 >= MOST_TURNS and usual.text:
            raise GaveUp(f"The task was not finished in {MOST_TURNS} tries. Rephrase it, or use a stronger model.")
        if outcome is None and reply.code:
            return Feedback(self._objection_to(reply.code, attempt), afresh=True)
        if outcome is None:
            plain = not attempt.blocks and task_words.is_plain_question(self.brief.task, self.toolbox.tools.values())
            return usual if usual.text or plain else Feedback(NEEDS_DATA)
        if not writes_made(attempt.calls) and (better := self._better_call(attempt)):
            return Feedback(better, afresh=True)
        if usual.text:
            text = f"{usual.text}\n{error_advice.advice(attempt.blocks[-1], self.toolbox.tools.values())}"
            return error_advice.afresh_if_repeated(text, attempt)
        return Feedback(self._doubt(outcome, attempt))

    def _fixed(self, code: str, attempt: Attempt) -> str:
        tools = self.toolbox.tools
        earlier = [block.code for block in attempt.blocks if not block.error]
        defined = "\n".join([*(function.code for function in self.brief.functions), *earlier])
        code = code_fixes.without_open(code_fixes.without_imports_of(code, tools))
        code = code_fixes.with_right_prefixes(code_fixes.with_imports(code, defined), tools.values(), defined)
        return code_fixes.with_writes_as_result(code, {name for name, tool in tools.items() if tool.writes})

    def _objection_to(self, code: str, attempt: Attempt) -> str:
        brief, tools = self.brief, self.toolbox.tools
        tips = [tip for tips in brief.guidelines.values() for tip in tips]
        earlier = [f"{turn.task} {turn.answer}" for turn in brief.history]
        known = "\n".join([brief.task, *tips, *earlier, *(block.output + block.error for block in attempt.blocks)])
        objection = result_checks.invented_argument(code, known, tools)
        objection = objection or filter_checks.uncalled_filter(code, brief.task, tools, known)
        return "" if objection in attempt.told else objection

    def _better_call(self, attempt: Attempt) -> str:
        task = self.brief.task
        suspect = next((call for call in attempt.blocks[-1].calls if filter_checks.is_suspect(call, task)), None)
        better = suspect and filter_checks.better_call(self.toolbox.tools[suspect.tool], suspect, task, self.toolbox)
        advice = f"Start with `found = {better}`. Then do the rest of the task."
        return advice if better and advice not in attempt.told else ""

    def _doubt(self, outcome: Outcome, attempt: Attempt) -> str:
        task, blocks = self.brief.task, attempt.blocks
        if result_checks.is_made_up(blocks, self.brief, self.toolbox):
            return MADE_UP
        if writes_made(attempt.calls):
            return ""
        doubt = result_checks.unused_file(task, blocks) or result_checks.misfit(blocks)
        doubt = doubt or result_checks.uncounted(task, outcome.result)
        return "" if doubt in attempt.told else doubt
