"""Build prompts. Each starts with the same instructions and tools, for the endpoint's cache; the task is last."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from zoneinfo import ZoneInfo

from agent.clock import Moment
from agent.config import config
from agent.llm.client import CHARACTERS_A_TOKEN, Message
from agent.llm.prompts import fenced, render
from agent.runs.assignment import CODING_STAGES, Brief, Turn, WorkedExample
from agent.runs.trace import listed
from agent.solver.feedback import MODULES
from agent.solver.shortlist.choice import in_full, room_for_tools
from agent.tools.builtin.user import CURRENT_USER
from agent.tools.signatures import shape_of, signatures
from agent.tools.tool import Tool, Toolbox
from agent.values import shorten

TERSE_HISTORY_TOKENS = 400
LONGEST_INSTRUCTIONS, TERSE_INSTRUCTIONS = 8000, 600


@dataclass(frozen=True)
class Briefing:
    brief: Brief
    tools: Sequence[Tool]  # those that the model is shown
    toolbox: Toolbox
    moment: Moment

    def messages(self, stage: str, notes: Sequence[str] = ()) -> list[Message]:
        """`notes` are what earlier stages found, and what this one is to do."""
        brief, (*opening, functions) = self.brief, self.prefix()
        facts = [functions["content"], self._situation(stage)]
        if brief.terse and (examples := self._examples(stage)):  # a small model copies from turns best
            asked = [_user(functions["content"] * (each is examples[0]), f"Task: {each.task}") for each in examples]
            solved = [{"role": "assistant", "content": fenced(each.code)} for each in examples]
            turns = [message for turn in zip(asked, solved, strict=True) for message in turn]
            return [*opening, *turns, _user(*facts[1:], *notes, f"Task: {brief.task}")]
        if not brief.precedent:
            return [*opening, _user(*facts, *notes, f"Task: {brief.task}")]
        return [
            *opening,
            _user(*facts, f"Task: {brief.precedent.task}"),
            {"role": "assistant", "content": "", "code": "\n".join(block.code for block in brief.precedent.blocks)},
            _user(*notes, brief.instruction or render("agent.solver", "precedent"), f"Task: {brief.task}"),
        ]

    def prefix(self) -> list[Message]:
        """What all of a user's tasks share."""
        terse, servers = self.brief.terse, {tool.server for tool in self.tools}
        instructions = [
            (server, shorten(text, TERSE_INSTRUCTIONS if terse else LONGEST_INSTRUCTIONS))
            for server, text in self.toolbox.instructions.items()
            if server in servers
        ]
        shown = {tool.name for tool in self.tools}
        others = " ".join(name for name in self.toolbox.tools if name not in shown and not terse)
        facts = {
            "signatures": signatures(self.tools, terse, in_full(self.tools)),
            "others": others and shorten(others, room_for_tools() // 4),
            "instructions": instructions,
        }
        functions = render("agent.solver", "functions", **facts)
        system = {"role": "system", "content": render("agent.solver", "system", modules=MODULES)}
        return [*(self.brief.opening or [system]), _user(functions)]

    def abridged(self) -> "Briefing":
        """For a model whose context is too small for the whole."""
        return replace(self, brief=replace(self.brief, terse=True, examples=(), opening=self.brief.opening[:1]))

    def _examples(self, stage: str) -> Sequence[WorkedExample]:
        return self.brief.examples if stage in CODING_STAGES else ()

    def _situation(self, stage: str) -> str:
        brief = self.brief
        history = _recent(brief.history, TERSE_HISTORY_TOKENS if brief.terse else config().model.history_tokens)
        return render(
            "agent.solver",
            "situation",
            functions=[(each.signature, shorten(" ".join(each.description.split()), 200)) for each in brief.functions],
            outages=self.toolbox.outages.items(),
            tells_now=brief.tells_now,
            now=self.moment.instant.astimezone(ZoneInfo(self.moment.time_zone)),
            user=", ".join(filter(None, self.toolbox.tools[CURRENT_USER].invoke({}).values())),
            guidelines=brief.guidelines.get(stage, ()),
            examples=[] if brief.terse else [(each.task, fenced(each.code)) for each in self._examples(stage)],
            history=history,
            left_out=len(brief.history) - len(history),
            previous=shape_of(brief.previous) if history and brief.previous is not None else "",
            writes_done=listed(brief.writes_done),
        )


def _recent(turns: Sequence[Turn], tokens: int) -> list[str]:
    """The newest turns that fit. What the user said gets its room first, and a newer answer more than an older one."""
    room, asked = tokens * CHARACTERS_A_TOKEN, list[str]()
    for turn in reversed(turns):
        task = shorten(turn.task, tokens * CHARACTERS_A_TOKEN // 2)
        if len(task) > room:
            break
        asked.append(f"User: {task}")
        room -= len(asked[-1])
    shown = []
    for task, turn in zip(asked, reversed(turns), strict=False):
        share = room // 4
        code = f"\n{fenced(turn.code)}" if 0 < len(turn.code) <= share else ""
        answer = f"\nAnswer: {shorten(turn.answer, share)}" if share > 20 else ""
        shown.append(task + code + answer)
        room -= len(code + answer)
    return shown[::-1]


def _user(*parts: str) -> Message:
    return {"role": "user", "content": "\n\n".join(filter(None, parts))}
