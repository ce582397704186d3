"""The one executor. The agent's code and a flow's code run through it, and it journals all that they do."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import cached_property

from agent.errors import RunError
from agent.llm import client
from agent.llm.endpoint import ModelError
from agent.models import Step
from agent.runs import wakeups
from agent.runs.dry_run_replies import is_marked
from agent.runs.interruptions import Declined
from agent.runs.journal import Journal
from agent.runs.journaled_calls import JournaledCalls, call_of
from agent.runs.tool_calls import Rehearsal, run_program
from agent.runs.trace import Block, Call
from agent.sandbox.interpreter import Outcome, Program
from agent.tools.builtin.user import ASK_USER
from agent.tools.registry import toolbox_for
from agent.tools.tool import Tool, Toolbox
from agent.values import Json, shorten

KEPT_OUTPUT = 20_000
Watch = Callable[[Call], str]


class _Objection(Exception):
    pass


class Execution:
    def __init__(self, journal: Journal, dry: bool = False, models: Sequence[Call] = ()) -> None:
        """In a dry execution, the replies of `models` give the stand-ins their shape."""
        self.journal, self.run = journal, journal.run
        self.calls = JournaledCalls(journal, dry or self.run.dry, models)

    @cached_property
    def toolbox(self) -> Toolbox:
        return toolbox_for(self.run.owner)

    def reload_tools(self) -> None:
        self.toolbox = toolbox_for(self.run.owner)

    def run_block(self, name: str, program: Program, watch: Watch | None = None) -> tuple[Block, Outcome]:
        """Run code. `name` says whose it is: "agent" or "flow". An objection by `watch` ends it with that error."""
        journal, started = self.journal, time.perf_counter()
        step = journal.recorded(Step.Kind.CODE, name, program.code)
        step = step or journal.add(Step.Kind.CODE, name, input=program.code, state=Step.State.OPEN)
        calls: list[Call] = []

        def call(tool: Tool, arguments: dict[str, Json], line: int | None) -> Call:
            if tool.name == ASK_USER:
                tool = self._answered(tool, arguments)
            write = Call(tool.name, arguments)
            made = self.calls.call(tool, arguments, line, lambda: self._writes_ahead(program, calls, write))
            if watch and (objection := watch(made)):
                calls.append(made)
                raise _Objection(objection)
            return made

        try:
            outcome = run_program(program, self.toolbox, call, calls)
        except _Objection as objection:
            outcome = Outcome(error=str(objection))
        if outcome.error and step.state == Step.State.OPEN and journal.upcoming():
            raise RunError(f"The run could not resume: {outcome.error}. No write was repeated. Send the task again.")
        block = Block(program.code, tuple(calls), shorten(outcome.output, KEPT_OUTPUT), outcome.error, outcome.line)
        if block.error:
            self.calls.allow_repeats(calls)
        if step.state == Step.State.OPEN:
            journal.complete(
                step,
                state=Step.State.FAILED if block.error else Step.State.DONE,
                output=block.output,
                error=block.error,
                line=block.line,
                seconds=time.perf_counter() - started,
            )
        return block, outcome

    def ask_model(self, stage: str, prompt: client.Prompt) -> client.Reply:
        if step := self.journal.recorded(Step.Kind.MODEL, stage):
            return client.Reply(**step.output)
        self.journal.leave_replay_queue()
        started = time.perf_counter()

        def on_progress(text: str) -> None:
            self.journal.lease.check()
            if text:
                wakeups.reply_grew(self.run, text)

        reply = client.complete(prompt, on_progress)
        self.journal.add(Step.Kind.MODEL, stage, output=asdict(reply), seconds=time.perf_counter() - started)
        return reply

    def ask_model_if_possible(self, stage: str, prompt: client.Prompt) -> str:
        """For replies that the run can do without: empty if the model fails or is cut off."""
        upcoming = self.journal.upcoming()
        if not (upcoming and upcoming.kind == Step.Kind.DECISION):
            try:
                reply = self.ask_model(stage, prompt)
                return "" if reply.cut_off else reply.text
            except ModelError:
                pass
        return self.journal.decide(f"{stage} skipped", str)

    def _answered(self, tool: Tool, arguments: dict[str, Json]) -> Tool:
        answer = self.journal.ask("text", lambda: {"text": str(arguments["question"])}).output
        if not answer["approve"]:
            raise Declined("You did not answer the question, so the run stopped there.")
        return replace(tool, perform=lambda *_: answer["text"])

    def _writes_ahead(self, program: Program, made: list[Call], write: Call) -> list[Call]:
        """The pending write, and those that a dry run finds after it, as far as their arguments are real."""
        rehearsal = Rehearsal(self.toolbox, [*made, *self.calls.repeatable])
        try:
            rehearsal.run(replace(program, keep_state=False))
        except RunError:
            return [write]
        later = rehearsal.calls[len(made) + 1 :]
        return [write, *(call for call in later if call.writes and call.stand_in and not is_marked(call.arguments))]


def blocks_of(steps: Iterable[Step], name: str = "agent") -> tuple[Block, ...]:
    """The blocks that a stored run executed, each with its calls."""
    grouped: list[tuple[Step, list[Call]]] = []
    for step in steps:
        if step.kind == Step.Kind.CODE:
            grouped.append((step, []))
        elif step.kind == Step.Kind.CALL and grouped:
            grouped[-1][1].append(call_of(step))
    return tuple(
        Block(step.input, tuple(calls), step.output or "", step.error, step.line)
        for step, calls in grouped
        if step.name == name
    )
