"""Dry-run a flow's code outside any run: reads are made or come from a recording, and writes are only noted."""

from collections.abc import Mapping
from dataclasses import dataclass

from agent.clock import Moment
from agent.errors import RunError
from agent.models.runs import current_moment
from agent.runs.tool_calls import Rehearsal
from agent.runs.trace import Call
from agent.sandbox.interpreter import Outcome, Program
from agent.tools.tool import Toolbox
from agent.values import Json
from flows.models import FlowVersion
from flows.programs.function import call_of, read_function


@dataclass(frozen=True)
class Trial:
    outcome: Outcome
    calls: list[Call]


def try_out(code: str, library: str, arguments: Mapping[str, Json], moment: Moment, rehearsal: Rehearsal) -> Trial:
    program = Program(f"{code}\nresult = {call_of(read_function(code).name, arguments)}", moment, library)
    try:
        return Trial(rehearsal.run(program), rehearsal.calls)
    except RunError as stopped:
        return Trial(Outcome(error=str(stopped)), rehearsal.calls)


def try_live(version: FlowVersion, arguments: Mapping[str, Json], toolbox: Toolbox) -> Trial:
    return try_out(version.code, version.library, arguments, current_moment(), Rehearsal(toolbox))
