"""The one executor. The agent's code, a flow's code, a preview and a check all run through it, against a journal."""

import difflib
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from agent.clock import Moment
from agent.config import config
from agent.errors import RunError
from agent.llm.client import Prompt, Reply, complete
from agent.llm.endpoint import ModelError
from agent.llm.judging import OverBudget
from agent.models import Run, Step
from agent.runs import wakeups
from agent.runs.interruptions import Declined
from agent.runs.journal import Diverged, Journal
from agent.runs.judgments import Judgments
from agent.runs.stored_calls import blocks_of
from agent.runs.tool_calls import ToolCalls, await_connection
from agent.runs.trace import AGENT, FLOW, Block, Call, is_marked
from agent.runs.unattended import wait_out
from agent.runs.write_meanings import Preview
from agent.sandbox import interpreter
from agent.sandbox.coverage import most_calls
from agent.sandbox.cpython_shims import eager_write
from agent.sandbox.interpreter import Outcome, Program, Raise, Request
from agent.tools.builtin.judgments import model_tools
from agent.tools.builtin.user import ASK_USER
from agent.tools.registry import toolbox_for
from agent.tools.tool import Tool, Toolbox
from agent.values import Json, digest, preview, without_middle

KEPT_OUTPUT = 20_000
Watch = Callable[[Call], str]


@dataclass(frozen=True)
class Trial:
    outcome: Outcome
    calls: list[Call]
    over_limit: bool = False  # it asked for more than limits.tool_calls


class _Objection(Exception):
    pass


class Execution:
    def __init__(self, journal: Journal, dry: bool = False, samples: Sequence[Call] = ()) -> None:
        """In a dry execution, the replies of `samples` give the stand-ins their shape."""
        self.journal, self.run, self.moment = journal, journal.run, journal.run.moment
        self.calls = ToolCalls(journal, dry or self.run.dry, samples)
        self._servers: Collection[str] | None = None

    @cached_property
    def toolbox(self) -> Toolbox:
        """Trials that are given it share the run's judgments."""
        toolbox = toolbox_for(self.run.owner, self._servers)
        return replace(toolbox, tools={**toolbox.tools, **model_tools(Judgments(self.journal).judge)})

    def reload_tools(self) -> None:
        vars(self).pop("toolbox", None)

    def go_back(self, moment: Moment, recorded: Sequence[Call]) -> None:
        """Have the agent's code in a dry execution see an earlier time, and the replies that were recorded then."""
        self.moment, self.calls.pretended = moment, list(recorded)

    @contextmanager
    def needing(self, tools: Mapping[str, str]) -> Iterator[None]:
        """For code that calls these tools and no others, each given with its server. A run may wait for them."""
        self._servers = set(tools.values())
        try:
            self.reload_tools()
            await_connection(self.journal, min(self.toolbox.unconnected, default=None))
            for name in tools.keys() - self.toolbox.tools.keys():
                if why := self.toolbox.outage_of(name):
                    wait_out(self.run, f"{name} is unavailable: {why}")
            yield
        finally:
            self._servers = None
            self.reload_tools()

    def run_block(self, name: str, program: Program, watch: Watch | None = None) -> tuple[Block, Outcome]:
        """Run code. `name` says whose it is: AGENT or FLOW. An objection by `watch` ends it with that error."""
        journal, started, calls = self.journal, time.perf_counter(), list[Call]()
        step = journal.recorded(Step.Kind.CODE, name, program.code)
        step = step or journal.add(Step.Kind.CODE, name, input=program.code, state=Step.State.OPEN)
        earlier = self.calls.ledger.answers_for(step)
        pretended = self.calls.pretended if name == AGENT else []
        self.calls.answer_from(replace(call, repeated=True) for call in [*earlier, *pretended])
        outcome = self._execute(program, calls, watch)
        if journal.has_unreached() if step.state == Step.State.OPEN else bool(outcome.error) != bool(step.error):
            raise Diverged(step, outcome.error)
        block = Block(
            program.code, tuple(calls), without_middle(outcome.output, KEPT_OUTPUT), outcome.error, outcome.line
        )
        self.calls.after_failure |= bool(block.error)
        if step.state == Step.State.OPEN:
            state, seconds = Step.State.FAILED if block.error else Step.State.DONE, time.perf_counter() - started
            journal.complete(
                step, state=state, output=block.output, error=block.error, line=block.line, seconds=seconds
            )
        return block, outcome

    def ask_model(self, stage: str, prompt: Prompt) -> Reply:
        if step := self.journal.recorded(Step.Kind.MODEL, stage):
            return Reply(**step.output)
        if self.journal.tokens > config().limits.run_tokens:
            raise OverBudget
        self.journal.leave_replay_queue()
        started = time.perf_counter()

        def on_progress(text: str) -> None:
            self.journal.check_lease()
            if text:
                wakeups.reply_grew(self.run, text)

        reply = complete(prompt, on_progress)
        self.journal.add(Step.Kind.MODEL, stage, output=asdict(reply), seconds=time.perf_counter() - started)
        return reply

    def ask_model_if_possible(self, stage: str, prompt: Prompt) -> Reply:
        """For replies that the run can do without: an empty one if the model fails."""
        skipped = self.journal.upcoming(Step.Kind.DECISION, f"{stage} skipped")
        replied = self.journal.upcoming(Step.Kind.MODEL, stage)
        if not skipped or (replied and replied.number < skipped.number):
            with suppress(ModelError):
                return self.ask_model(stage, prompt)
        return Reply(self.journal.decide(f"{stage} skipped", str), False, 0)

    def _execute(self, program: Program, calls: list[Call], watch: Watch | None = None) -> Outcome:
        """Each call is appended to `calls` as it is made."""
        tools = self.toolbox.tools

        def answer(request: Request) -> Json | Raise:
            await_connection(self.journal, self.toolbox.needs_account(request.name))
            if (tool := tools.get(request.name)) is None:
                return Raise(NameError(_no_such_tool(request.name, self.toolbox)))
            if len(calls) >= (limit := config().limits.tool_calls):
                raise RunError(
                    f"The code made more than {limit:,} tool calls. Narrow the task, or raise limits.tool_calls."
                )
            try:
                arguments = tool.bind(request.positional, request.keywords)
            except (TypeError, ValueError) as error:
                return Raise(TypeError(str(error)))
            if tool.name == ASK_USER and self.journal.lease:
                tool = self._answered(tool, arguments)
            if tool.writes and self.journal.lease and not any(call.writes for call in calls):
                self._refuse_if_too_long(program, calls)
            calls.append(call := self.calls.call(tool, arguments, request.line, lambda: self._preview(program, calls)))
            self._compare_with_preview(call)
            if watch and (objection := watch(call)):
                raise _Objection(Outcome(error=objection, inner_line=request.line))
            return Raise(RuntimeError(f"{tool.name} failed: {call.error}")) if call.error else call.reply

        if problem := eager_write(program.code, program.library, lambda name: name in tools and tools[name].writes):
            return Outcome(error=f"NotImplementedError: {problem}")
        try:
            return interpreter.execute(program, answer, tools)
        except _Objection as objection:
            return objection.args[0]

    def _answered(self, tool: Tool, arguments: dict[str, Json]) -> Tool:
        answer = self.journal.ask("text", lambda: {"text": str(arguments["question"])}).output
        if not answer["approve"]:
            raise Declined("You did not answer the question, so the run stopped there.")
        return replace(tool, perform=lambda *_: answer["text"])

    def _preview(self, program: Program, made: list[Call]) -> Preview:
        """The writes that a dry run finds after the pending one, as far as their arguments are real.

        What it reads on the way is journaled. The run has to read that again, since its writes will have come between.
        """
        reads: dict[tuple[str, str], Call] = {}
        known = [*made, *self.calls.unrepeated]
        trial = _try_out(replace(program, keep_state=False), self.toolbox, known, reads, live=True)
        _refuse_over_limit(trial, made)
        for read in reads.values():
            seen = {"output": digest(read.reply), "preview": preview(read.reply), "error": read.error}
            self.journal.add(Step.Kind.PREVIEW, read.tool, input=read.arguments, abridged=True, **seen)
        later = [] if trial.over_limit else trial.calls[len(made) + 1 :]  # as when a loop waits for a write to show
        writes = [call for call in later if call.writes and not call.repeated and not is_marked(call.arguments)]
        blocks = [*blocks_of(self.journal.steps, AGENT), *blocks_of(self.journal.steps, FLOW)]
        read_so_far = [call for block in blocks for call in block.calls if not call.writes]
        code = [program.library, program.code, *(block.code for block in blocks if program.state)]
        return Preview(writes, [*read_so_far, *reads.values()], self.toolbox.tools, code)

    def _refuse_if_too_long(self, program: Program, made: list[Call]) -> None:
        """Before the first write of any code, as far as can be seen without a further read."""
        if not (self.calls.dry or self.journal.has_unreached() or _is_straight(program)):
            known = [*made, *self.calls.unrepeated]
            _refuse_over_limit(_try_out(replace(program, keep_state=False), self.toolbox, known, {}, False), made)

    def _compare_with_preview(self, call: Call) -> None:
        if (seen := self.journal.upcoming(Step.Kind.PREVIEW, call.tool)) and seen.input == call.arguments:
            self.journal.recorded(Step.Kind.PREVIEW, call.tool)
            self.calls.approvals.outdated |= seen.output != digest(call.reply)


def dry_run(program: Program, toolbox: Toolbox, recorded: Sequence[Call] = (), live: bool = True) -> Trial:
    """Run code against a journal that is not stored. Writes get stand-ins for replies.

    Recorded calls answer first, and a recorded read answers again. Other reads are made if `live`, and else fail.
    """
    return _try_out(program, toolbox, recorded, {call.key: call for call in recorded if not call.writes}, live)


def _try_out(
    program: Program, toolbox: Toolbox, recorded: Sequence[Call], reads: dict[tuple[str, str], Call], live: bool
) -> Trial:
    """Nothing is written, so no read is made twice: `reads` gathers them."""
    execution = Execution(Journal(Run(owner_id=toolbox.user_id)), dry=True, samples=recorded)
    read_live, calls = execution.calls.read, list[Call]()

    def read(tool: Tool, arguments: dict[str, Json]) -> Call:
        unrecorded = Call(tool.name, arguments, error="no reply is recorded")
        if unrecorded.key not in reads:
            reads[unrecorded.key] = read_live(tool, arguments) if live else unrecorded
        return reads[unrecorded.key]

    execution.toolbox, execution.calls.read = toolbox, read
    execution.calls.answer_from(recorded)
    try:
        return Trial(execution._execute(program, calls), calls)
    except RunError as stopped:
        return Trial(Outcome(error=str(stopped)), calls, over_limit=True)


def _is_straight(program: Program) -> bool:
    """Whether it is a flow that repeats no call, and has too few to pass the limit."""
    is_flow = bool(program.ending) and not program.library
    return is_flow and most_calls(program.code.removesuffix(program.ending)) <= config().limits.tool_calls


def _refuse_over_limit(trial: Trial, made: list[Call]) -> None:
    """A loop that only repeats itself in a trial may be waiting for a write to show, and end in the real run."""
    limit = config().limits.tool_calls
    if trial.over_limit and len({call.key for call in trial.calls if not is_marked(call.arguments)}) > limit / 2:
        written = "no further change" if any(call.writes for call in made) else "no change"
        raise RunError(
            f"The code needs more than {limit:,} tool calls, so it was stopped and has made {written}. "
            "Narrow the task, or raise limits.tool_calls."
        )


def _no_such_tool(name: str, toolbox: Toolbox) -> str:
    if why := toolbox.outage_of(name):
        return f"{name} is unavailable: {why}"
    if name in toolbox.withheld:
        return f"{name} is not allowed for this user"
    nearest = difflib.get_close_matches(name, toolbox.tools, 1, cutoff=0.5)
    return f"name {name!r} is not defined" + (f". Did you mean {nearest[0]}?" if nearest else "")
