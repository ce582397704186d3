"""Carry code's requests to tools, and rehearse code without side effects."""

import difflib
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from agent.config import config
from agent.errors import RunError
from agent.runs.dry_run_replies import StandIns, is_marked
from agent.runs.trace import Call
from agent.sandbox import interpreter
from agent.sandbox.cpython_shims import eager_write
from agent.sandbox.interpreter import Outcome, Program, Raise, Request
from agent.tools.tool import OutcomeUnknown, Tool, Toolbox, ToolError, ToolUnavailable
from agent.values import Json, storable, to_json

Caller = Callable[[Tool, dict[str, Json], int | None], Call]


def invoke(tool: Tool, arguments: dict[str, Json]) -> Call:
    """Really call a tool. Only an unknown outcome raises."""
    try:
        return Call(tool.name, arguments, to_json(tool.invoke(arguments)), tool.writes)
    except ToolError as error:
        if tool.writes and isinstance(error, OutcomeUnknown):
            raise
        outage = isinstance(error, ToolUnavailable | OutcomeUnknown)
        message = storable(str(error)) or type(error).__name__
        return Call(tool.name, arguments, None, tool.writes, message, error.status, outage, error.retry_after)


def run_program(program: Program, toolbox: Toolbox, caller: Caller, calls: list[Call]) -> Outcome:
    """Run a program whose tool calls go to `caller`. Each is appended to `calls` as it is made."""

    def answer(request: Request) -> Json | Raise:
        tool = toolbox.tools.get(request.name)
        if tool is None:
            return Raise(NameError(_no_such_tool(request.name, toolbox)))
        if len(calls) >= (limit := config().limits.tool_calls):
            raise RunError(
                f"The code made more than {limit:,} tool calls. Narrow the task, or raise limits.tool_calls."
            )
        try:
            arguments = tool.bind(request.positional, request.keywords)
        except (TypeError, ValueError) as error:
            return Raise(TypeError(str(error)))
        calls.append(call := caller(tool, arguments, request.line))
        return Raise(RuntimeError(f"{tool.name} failed: {call.error}")) if call.error else call.reply

    tools = toolbox.tools
    if problem := eager_write(program.code, program.library, lambda name: name in tools and tools[name].writes):
        return Outcome(error=f"NotImplementedError: {problem}")
    return interpreter.execute(program, answer, tools)


def _no_such_tool(name: str, toolbox: Toolbox) -> str:
    if why := toolbox.outage_of(name):
        return f"{name} is unavailable: {why}"
    if name in toolbox.withheld:
        return f"{name} is not allowed for this user"
    nearest = difflib.get_close_matches(name, toolbox.tools, 1, cutoff=0.5)
    return f"name {name!r} is not defined" + (f". Did you mean {nearest[0]}?" if nearest else "")


@dataclass
class Rehearsal:
    """A dry run outside any journal. Recorded calls answer first; other reads are live, other writes stand-ins."""

    toolbox: Toolbox
    recorded: Sequence[Call] = ()
    calls: list[Call] = field(default_factory=list)
    live_reads: int = 0

    def __post_init__(self) -> None:
        self._stand_ins = StandIns(self.recorded)
        self._replies: dict[tuple[str, str], deque[Call]] = defaultdict(deque)
        for call in self.recorded:
            self._replies[call.key].append(call)

    def run(self, program: Program) -> Outcome:
        return run_program(program, self.toolbox, self._call, self.calls)

    def _call(self, tool: Tool, arguments: dict[str, Json], line: int | None) -> Call:
        if replies := self._replies[Call(tool.name, arguments).key]:
            reread = len(replies) == 1 and not tool.writes
            return replace(replies[0] if reread else replies.popleft(), writes=tool.writes, arguments=arguments)
        if tool.writes or is_marked(arguments):
            return self._stand_ins.call(tool, arguments)
        self.live_reads += 1
        return invoke(tool, arguments)
