"""The first replay that enters a part which no example reached asks before it writes, whatever is always allowed."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from agent.runs.approval import Approvals
from agent.runs.trace import Call
from agent.sandbox.coverage import noting_lines
from agent.sandbox.interpreter import Program
from agent.values import Json
from flows.programs.checks.parts import ENTERING, NOTE, noting_parts


def empty_list_from(tool: str) -> str:
    """The key of the part that a flow is in once a tool has listed nothing."""
    return f"empty {tool}"


def watched(program: Program, keys: Collection[str], entering: Callable[[str], None]) -> Program:
    """The program, which now tells of each of these parts as it enters it."""
    traced = noting_lines(noting_parts(program.code, keys))
    return replace(program, library=program.library + NOTE, traced=traced, ending="", hosted={ENTERING: entering})


def enter(approvals: Approvals, parts: Sequence[Json], key: str) -> None:
    if key not in approvals.tried:
        approvals.untried |= {part["key"]: part["text"] for part in parts if part["key"] == key}


def enter_if_empty(approvals: Approvals, parts: Sequence[Json], call: Call) -> None:
    if call.reply == []:
        enter(approvals, parts, empty_list_from(call.tool))
