"""Read calls and blocks back from a journal's steps."""

from collections.abc import Iterable

from agent.models import Step
from agent.runs.trace import AGENT, Block, Call


def call_of(step: Step) -> Call:
    if step.state in (Step.State.FAILED, Step.State.OPEN):
        return Call(step.name, step.input, None, step.writes, step.error or "no reply came", **(step.output or {}))
    stand_in, repeated = step.state in (Step.State.DRY, Step.State.ASSUMED), step.state == Step.State.REPEATED
    return Call(step.name, step.input, step.output, step.writes, stand_in=stand_in, repeated=repeated)


def blocks_of(steps: Iterable[Step], name: str = AGENT) -> tuple[Block, ...]:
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
