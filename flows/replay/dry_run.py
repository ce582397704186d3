"""Dry-run a flow's code outside any run: reads are made or come from a recording, and writes are only noted."""

from collections.abc import Mapping, Sequence

from agent.clock import Moment
from agent.models.runs import current_moment
from agent.runs.execution import Trial, dry_run
from agent.runs.trace import Call
from agent.sandbox.interpreter import Program
from agent.tools.tool import Toolbox
from agent.values import Json
from flows.models import FlowVersion
from flows.programs.function import call_of, read_function
from flows.replay.reply_shapes import shaped_for


def try_out(
    code: str,
    library: str,
    arguments: Mapping[str, Json],
    moment: Moment,
    toolbox: Toolbox,
    recorded: Sequence[Call] = (),
    expected: Mapping[str, Mapping[str, Json]] | None = None,
) -> Trial:
    program = Program(f"{code}\nresult = {call_of(read_function(code).name, arguments)}", moment, library)
    return dry_run(program, shaped_for(toolbox, f"{library}\n{code}", expected or {}), recorded)


def try_live(version: FlowVersion, arguments: Mapping[str, Json], toolbox: Toolbox) -> Trial:
    return try_out(version.code, version.library, arguments, current_moment(), toolbox, expected=version.tools)
