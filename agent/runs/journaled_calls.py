"""Tool calls that leave a step behind, so that a write happens at most once however often its run resumes."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from agent.models import Step
from agent.runs.approval import Approvals
from agent.runs.dry_run_replies import StandIns, is_marked
from agent.runs.interruptions import Declined
from agent.runs.journal import Journal
from agent.runs.tool_calls import invoke
from agent.runs.trace import Call
from agent.tools.tool import OutcomeUnknown, Tool
from agent.values import Json, preview, storable

UNKNOWN_OUTCOME = "unknown_outcome"
OUTCOME_CHOICES = {"done": "It took effect: go on", "retry": "It did not: send it again"}


class JournaledCalls:
    def __init__(self, journal: Journal, dry: bool, models: Sequence[Call] = ()) -> None:
        self.journal, self.dry = journal, dry
        self.approvals = Approvals(journal)
        self.repeatable: list[Call] = []  # writes of code that failed afterwards, which its successor may ask for again
        self.origin = ""  # the flow and version whose code is running
        self._stand_ins = StandIns(models)

    def call(self, tool: Tool, arguments: dict[str, Json], line: int | None, ahead: Callable[[], list[Call]]) -> Call:
        wanted = Call(tool.name, arguments, writes=tool.writes)
        if earlier := self._take_repeatable(wanted):
            return self._once(wanted, line, lambda: replace(earlier, repeated=True))
        if self.dry and (tool.writes or is_marked(arguments)):
            stand_in = self._stand_ins.call(tool, arguments)  # made on a resume too, to keep the marks in step
            return self._once(wanted, line, lambda: stand_in)
        if not tool.writes:
            return self._once(wanted, line, lambda: invoke(tool, arguments))
        return self._write(tool, wanted, line, self.approvals.obtain(wanted, ahead))

    def allow_repeats(self, calls: Iterable[Call]) -> None:
        self.repeatable += [call for call in calls if call.writes and not call.error]

    def _take_repeatable(self, wanted: Call) -> Call | None:
        for index, call in enumerate(self.repeatable):
            if call.tool == wanted.tool and call.key == wanted.key:
                return self.repeatable.pop(index)
        return None

    def _once(self, wanted: Call, line: int | None, perform: Callable[[], Call]) -> Call:
        if step := self.journal.recorded(Step.Kind.CALL, wanted.tool, wanted.arguments):
            return call_of(step)
        started = time.perf_counter()
        call = perform()
        fields = _outcome(call, started)
        self.journal.add(Step.Kind.CALL, call.tool, input=call.arguments, writes=call.writes, line=line, **fields)
        return call

    def _write(self, tool: Tool, wanted: Call, line: int | None, approval: str) -> Call:
        while True:
            step = self.journal.recorded(Step.Kind.CALL, tool.name, wanted.arguments)
            step = step or self._send(tool, wanted, line, approval)
            # Once a person was asked, their answer counts, even if a stalled worker reported the outcome later.
            upcoming = self.journal.upcoming()
            if step.state != Step.State.OPEN and not (upcoming and upcoming.name == UNKNOWN_OUTCOME):
                return call_of(step)
            retry = self._ask_outcome(wanted, step.error) == "retry"
            if step.state == Step.State.OPEN and retry:
                self.journal.complete(step, state=Step.State.FAILED, error="No reply came, and it took no effect.")
            elif step.state == Step.State.OPEN:
                self.journal.complete(step, state=Step.State.ASSUMED, error="")
            if not retry or step.state == Step.State.DONE:
                return call_of(step)

    def _send(self, tool: Tool, wanted: Call, line: int | None, approval: str) -> Step:
        step = self.journal.intend(tool.name, input=wanted.arguments, line=line, approval=approval, origin=self.origin)
        started = time.perf_counter()
        try:
            self.journal.complete(step, **_outcome(invoke(tool, wanted.arguments), started))
        except OutcomeUnknown as error:
            self.journal.complete(step, error=storable(str(error)), seconds=time.perf_counter() - started)
        return step

    def _ask_outcome(self, write: Call, cause: str) -> str:
        question = {
            "text": f"This change was sent, but nothing shows whether it took effect ({cause or 'the worker stopped'})."
            " Look in the service, then choose.",
            "calls": [{"tool": write.tool, "arguments": write.arguments}],
            "choices": OUTCOME_CHOICES,
        }
        answer = self.journal.ask(UNKNOWN_OUTCOME, lambda: question).output
        if not answer["approve"]:
            raise Declined(f"You stopped the run. It is unknown whether {write.tool} took effect.")
        return answer["text"]


def _outcome(call: Call, started: float) -> dict[str, Json]:
    fields = {"seconds": time.perf_counter() - started, "error": call.error}
    if call.error:
        output = {"status": call.status, "outage": call.outage, "retry_after": call.retry_after}
        return {**fields, "state": Step.State.FAILED, "output": output}
    state = Step.State.REPEATED if call.repeated else Step.State.DRY if call.stand_in else Step.State.DONE
    return {**fields, "state": state, "output": call.reply, "preview": preview(call.reply)}


def call_of(step: Step) -> Call:
    if step.state in (Step.State.FAILED, Step.State.OPEN):
        return Call(step.name, step.input, None, step.writes, step.error or "no reply came", **(step.output or {}))
    stand_in, repeated = step.state in (Step.State.DRY, Step.State.ASSUMED), step.state == Step.State.REPEATED
    return Call(step.name, step.input, step.output, step.writes, stand_in=stand_in, repeated=repeated)
