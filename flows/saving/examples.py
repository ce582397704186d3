"""What a flow is made from and checked against: examples, each with the recording of its solution."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from agent.clock import Moment
from agent.config import config
from agent.errors import RunError
from agent.models import Run, Step
from agent.runs.approval import LEFT_OUT
from agent.runs.assignment import PREVIOUS
from agent.runs.stored_calls import blocks_of
from agent.runs.trace import Block, Call, Trace, writes_made
from agent.sandbox.cpython_shims import UNPARSABLE
from agent.tools.builtin.user import ASK_USER, CURRENT_USER
from agent.tools.tool import Toolbox
from agent.values import Json, preview
from flows.models import FlowExample
from flows.programs.checks.verdicts import verdicts_in
from flows.programs.conversions import Words
from flows.programs.successful_path import successful_path

NOT_WORK = (ASK_USER, CURRENT_USER, "find_tools")


class HoldsVerdicts(RunError):
    def __init__(self, values: list[Json]) -> None:
        super().__init__(
            f"The agent looked at the data and wrote its own verdicts into the code: {preview(values, 200)}. "
            "A flow would repeat them on other records."
        )
        self.values = values


@dataclass(frozen=True)
class Evidence:
    task: str
    moment: Moment
    program: str = ""
    calls: tuple[Call, ...] | None = None  # None for an example that was given, and never solved here
    result: Json = None

    @classmethod
    def of_trace(cls, trace: Trace, writers: Collection[str]) -> "Evidence":
        try:
            program = successful_path(trace, writers)
        except UNPARSABLE:
            raise RunError("The agent's code uses syntax that this Python cannot read. Run the task again.") from None
        return cls(trace.task, trace.moment, program, _recording(trace), trace.result)

    @classmethod
    def of_example(cls, example: FlowExample) -> "Evidence":
        return cls.load(example.task, example.moment, example.program, example.recording)

    @classmethod
    def load(cls, task: str, moment: Moment, program: str, recording: Json) -> "Evidence":
        if recording is None:
            return cls(task, moment)
        return cls(task, moment, program, tuple(Call(**call) for call in recording["calls"]), recording["result"])

    @property
    def words(self) -> Words:
        return Words(self.task, self.moment, config().clock.first_weekday)

    @property
    def recording(self) -> Json:
        return None if self.calls is None else {"calls": [vars(call) for call in self.calls], "result": self.result}

    @property
    def as_precedent(self) -> Trace | None:
        return (
            Trace(self.task, (Block(self.program, self.calls or ()),), self.result, self.moment)
            if self.program
            else None
        )


def works_on_data(trace: Trace) -> bool:
    """Whether a run called a tool, or built on the result before it."""
    called = any(call.tool not in NOT_WORK and not call.error for call in trace.calls)
    return called or any(re.search(rf"\b{PREVIOUS}\b", block.code) for block in trace.blocks if not block.error)


def why_not_savable(run: Run) -> str:
    """Empty if the chat should offer to save the run."""
    if not config().save_reuse:
        return 'Save & Reuse is off. Set features.cuga_mode = "save_reuse_fast" or features.save_reuse = true.'
    return why_not_reusable(run)


def why_not_reusable(run: Run) -> str:
    if run.route != Run.Route.AGENT or run.status != Run.Status.SUCCEEDED:
        return "Only a run that the agent finished successfully can be saved."
    if run.details.get("in_words"):
        return "The agent answered in its own words, which no flow could repeat. Ask for the result itself."
    if LEFT_OUT in run.details:
        return "Changes were left out of this run, which a flow would make. Save a run that made all of its changes."
    if run.details.get("steps_expired"):
        return "This run's steps have expired (retention.steps_days). Send the task again, and save that run."
    return "" if run.details.get("used_tools") else "This run used no tool, so there is nothing to replay."


def trace_of(run: Run) -> Trace | None:
    """How the agent solved a run; None if a replay that broke off had done part of the writes for it."""
    steps = list(run.steps.filter(kind__in=[Step.Kind.CODE, Step.Kind.CALL]))
    trace = Trace(run.task, blocks_of(steps), run.result, run.moment)
    done = writes_made(call for block in blocks_of(steps, "flow") for call in block.calls)
    return trace if {call.key for call in done} <= {call.key for call in trace.calls} else None


def refuse_verdicts(trace: Trace, evidence: Evidence, toolbox: Toolbox) -> None:
    if found := verdicts_in(evidence.program, trace, evidence.words, toolbox.tools):
        raise HoldsVerdicts(found)


def _recording(trace: Trace) -> tuple[Call, ...]:
    """The calls that a whole program would make again: each write once, and no error that ended a block."""
    kept: list[Call] = []
    for block in trace.blocks:
        earlier = {call.key for call in kept if call.writes}
        for call in block.calls:
            if not (call.error and block.error) and not (call.repeated and call.key in earlier):
                kept.append(Call(**{**vars(call), "repeated": False}))
    return tuple(kept)
