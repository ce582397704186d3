"""A run as OpenAI chat messages, the form in which all trajectories are kept and exchanged."""

import json
from collections.abc import Iterator, Sequence

from agent.models import Run, Step
from agent.runs.assignment import CODING_STAGES
from agent.runs.stored_calls import blocks_of
from agent.runs.trace import Block, Call
from agent.tools.connections.secrets import redact
from agent.values import Json, preview, shorten

ERROR, OUTAGE, OUTPUT = "Error: ", "Unavailable: ", "Output:\n"
KEPT_CALLS, KEPT_CHARACTERS = 30, 2000  # of one block and one reply. The run's journal has the rest.


def messages_of(run: Run, steps: Sequence[Step], error: str) -> list[Json]:
    messages = [{"role": "user", "content": run.task}]
    blocks = iter(blocks_of(steps))
    for step in steps:
        if step.kind == Step.Kind.MODEL and step.name not in CODING_STAGES:
            messages.append({"role": "assistant", "name": step.name, "content": step.output["text"]})
        elif step.kind == Step.Kind.CODE and step.name == "agent":
            messages += _exchange(next(blocks), step.number)
    messages.append({"role": "assistant", "content": shorten(error or run.answer, KEPT_CHARACTERS)})
    return redact(messages)


def _exchange(block: Block, number: int) -> Iterator[Json]:
    kept = [*block.calls[: KEPT_CALLS - 1], *block.calls[KEPT_CALLS - 1 :][-1:]]  # the last may be the one that failed
    calls = {f"call_{number}_{index}": call for index, call in enumerate(kept)}
    asked = [
        {"id": key, "type": "function", "function": {"name": call.tool, "arguments": json.dumps(call.arguments)}}
        for key, call in calls.items()
    ]
    yield {"role": "assistant", "content": f"```python\n{block.code}\n```", **({"tool_calls": asked} if asked else {})}
    for key, call in calls.items():
        yield {"role": "tool", "tool_call_id": key, "name": call.tool, "content": _reply(call)}
    if block.error or block.output:
        said = ERROR + block.error if block.error else OUTPUT + block.output
        yield {"role": "user", "name": "sandbox", "content": shorten(said, KEPT_CHARACTERS)}


def _reply(call: Call) -> str:
    if call.error:
        return (OUTAGE if call.outage else ERROR) + shorten(call.error, KEPT_CHARACTERS)
    return preview(call.reply, KEPT_CHARACTERS)
