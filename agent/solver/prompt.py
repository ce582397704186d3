"""Build prompts. Each starts with the same instructions, examples and tools, for the cache; the task is last."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache

from agent.assist.hints import hints
from agent.assist.task_words import FILE_NAME, FIRST_PERSON, RELATIVE_TIME, is_follow_up
from agent.llm.client import Message, Prompt
from agent.llm.prompts import render
from agent.runs.assignment import PREVIOUS, Brief, Turn
from agent.runs.trace import Call
from agent.tools.signatures import shape_of, signatures
from agent.tools.tool import Tool
from agent.values import Json, preview, shorten

SHOWN_TURNS, SHOWN_WRITES = 3, 20


@dataclass(frozen=True)
class Briefing:
    brief: Brief
    tools: Sequence[Tool]  # those that the model is shown
    outages: Mapping[str, str]
    today: date

    @property
    def history(self) -> Sequence[Turn]:
        """A small model builds on whatever it is shown, so a task that stands on its own is shown no history."""
        return self.brief.history[-SHOWN_TURNS:] if is_follow_up(self.brief.task, self.tools) else ()

    @property
    def hints(self) -> list[str]:
        """A precedent or an earlier result is a better start than a general hint."""
        return [] if self.brief.precedent or self.history else hints(self.brief.task, self.tools)

    @property
    def variables(self) -> dict[str, Json]:
        return {PREVIOUS: self.brief.history[-1].result} if self.brief.history else {}

    def messages(self, stage: str, notes: Sequence[str] = ()) -> list[Message]:
        """`notes` are what earlier stages found, and what this one is to do."""
        brief, history = self.brief, self.history
        about_me = FIRST_PERSON.search(brief.task) and not FILE_NAME.search(brief.task)
        situation = render(
            "agent.solver",
            "situation",
            functions=[(f.signature, shorten(" ".join(f.description.split()), 200)) for f in brief.functions],
            outages=list(self.outages),
            guidelines=brief.guidelines.get(stage, ()),
            history=[(shorten(turn.task, 300), _glimpse(turn)) for turn in history],
            previous=shape_of(history[-1].result) if history and history[-1].result is not None else "",
            writes_done=listed(brief.writes_done),
            today=self.today if RELATIVE_TIME.search(brief.task) else None,
            about_me=about_me,
        )
        opening = [_functions(self.tools), situation]
        if not brief.precedent:
            return [*_examples(), _user(*opening, *notes, f"Task: {brief.task}")]
        code = "\n".join(block.code for block in brief.precedent.blocks)
        return [
            *_examples(),
            _user(*opening, f"Task: {brief.precedent.task}"),
            {"role": "assistant", "content": f"```python\n{code}\n```"},
            _user(*notes, render("agent.solver", "precedent"), f"Task: {brief.task}"),
        ]


def fixed_prompt(tools: Sequence[Tool]) -> Prompt:
    return Prompt([*_examples(), _user(_functions(tools))], max_tokens=1)


def without_examples(messages: list[Message]) -> list[Message]:
    return messages[:1] + messages[len(_examples()) :]


def listed(calls: Sequence[Call]) -> list[str]:
    more = [f"and {len(calls) - SHOWN_WRITES:,} more"] * (len(calls) > SHOWN_WRITES)
    return [shorten(str(call), 300) for call in calls[:SHOWN_WRITES]] + more


@cache
def _examples() -> tuple[Message, ...]:
    parts = re.split(r"^=== (\w+)\n", render("agent.solver", "lite"), flags=re.MULTILINE)[1:]
    return tuple({"role": role, "content": text.strip()} for role, text in zip(parts[::2], parts[1::2], strict=True))


def _functions(tools: Sequence[Tool]) -> str:
    return render("agent.solver", "functions", signatures=signatures(tools))


def _user(*parts: str) -> Message:
    return {"role": "user", "content": "\n\n".join(filter(None, parts))}


def _glimpse(turn: Turn) -> str:
    return shorten(turn.answer, 300) if turn.result is None else preview(turn.result, 160)
