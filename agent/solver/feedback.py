"""Tell the model what came of its reply, and end a run that is getting nowhere."""

import re
from collections.abc import Mapping, Sequence

from agent.errors import GaveUp
from agent.llm.client import Reply
from agent.llm.prompts import FENCED
from agent.runs.assignment import Attempt, Brief
from agent.runs.trace import Block, Call, listed, writes_made
from agent.sandbox.interpreter import Outcome
from agent.tools.signatures import shape_of
from agent.values import preview, shorten, without_middle

SHOWN_OUTPUT, TERSE_OUTPUT = 18_000, 2000
MOST_ALIKE = 2  # times that the model is told the same
MODULES = (
    "base64, bisect, collections, copy, csv, dataclasses, datetime, decimal, functools, hashlib, itertools, json, "
    "math, random, re, statistics, unicodedata"
)
CUT_OFF = "That reply was cut off, so nothing ran. Write shorter code, with no data in it."
NEEDS_CODE = "Nothing ran. This task has to be done by code that sets `result`."
ONLY_SHOWN = (
    "The code in that reply did not run. If the task needs it to, hand it over as the instructions say. "
    "If you only meant to show it, give the same answer again."
)
# What the sandbox lacks, and what to write in its place.
REMEDIES = {
    r"No module named 'operator'": 'Write `lambda x: x["field"]` instead.',
    r"No module named 'heapq'": "Write `sorted(items, key=...)[:n]` instead.",
    r"No module named 'io'": "Pass `text.splitlines()` instead of a file.",
    r"ModuleNotFoundError|ImportError": f"The given functions need no import. The only modules are {MODULES}.",
    r"the 'del' statement": "Write `items.pop(key)` instead.",
    r"support yield": "Build a list and return it.",
    r"cannot suspend": "Call the function in a loop first, keep its replies in a dict, and use that in `key=`.",
    r"name 'input' is not": "Write `ask_user(question)` instead.",
    r"^(PermissionError|FileNotFoundError)": "Files cannot be opened. Use the workspace_ functions.",
}
ABOUT_DATA = re.compile(r"KeyError|IndexError|AttributeError|indices|subscriptable|not iterable|empty|ZeroDivision")


def feedback_on(reply: Reply, outcome: Outcome | None, attempt: Attempt, brief: Brief) -> str:
    """Empty if the reply ends the task."""
    if outcome is None:
        if reply.cut_off or reply.problem:
            return reply.problem or CUT_OFF
        if brief.precedent or not reply.text:
            return NEEDS_CODE
        return ONLY_SHOWN if FENCED.search(reply.text) and ONLY_SHOWN not in attempt.told else ""
    block = attempt.blocks[-1]
    if outcome.finished and not block.error:
        return ""
    parts = [_printed(block, TERSE_OUTPUT if brief.terse else SHOWN_OUTPUT)]
    if block.error:
        parts += _about_error(block, outcome, attempt.calls)
    else:
        replies = [f"{shorten(str(call), 120)} returned {preview(call.reply, 600)}" for call in _latest(block.calls)]
        parts += [*([] if parts[0] else replies), "`result` is not set yet."]
    if done := listed(writes_made(attempt.calls)):
        parts += ["These changes are already made. The very same call again only gives the same reply:", *done]
    return "\n".join(filter(None, parts))


def refuse_dead_end(
    feedback: str, reply: Reply, outcome: Outcome | None, attempt: Attempt, outages: Mapping[str, str]
) -> None:
    last = attempt.blocks[-1] if attempt.blocks else Block("")
    said = f'The model said: "{shorten(reply.text, 2000)}"' if reply.text else "The model's reply was empty."
    error = f"The last error was {shorten(last.error, 400).rstrip('.')}."
    down = "".join(f"The service {name} is down: {why.rstrip('.')}. " for name, why in outages.items())
    remedy = f"{down}Mend that, then send the task again." if down else "Rephrase the task, or use a stronger model."
    if outcome is None and not feedback and last.error:  # words do not turn a failure into a success
        raise GaveUp(f"The task was not done. {error} {said}")
    failed = [block.calls[-1] for block in attempt.blocks if block.error and block.calls and block.calls[-1].outage]
    if len(failed) > 1 and failed[-1].tool == failed[-2].tool:
        cause = f"{failed[-1].tool} keeps failing: {shorten(failed[-1].error, 400).rstrip('.')}."
        raise GaveUp(f"{cause} Check that service, then send the task again.")
    if sum(block.error.startswith(("TimeoutError", "MemoryError")) for block in attempt.blocks) > 1:
        raise GaveUp(f"{last.error}, twice. Narrow the task, or raise that limit.")
    if attempt.told.count(feedback) < MOST_ALIKE:
        return
    if reply.cut_off:
        raise GaveUp("The model's replies were cut off. Raise model.max_tokens, or split the task.")
    if outcome is None:
        raise GaveUp(f"The model gave no code that could run. {reply.problem or said} {remedy}")
    raise GaveUp(
        f"The model's code failed in the same way again. {error if last.error else 'It gave no result.'} {remedy}"
    )


def _about_error(block: Block, outcome: Outcome, calls: Sequence[Call]) -> list[str]:
    error, lines = block.error, block.code.splitlines()
    line = lines[at - 1].strip() if (at := outcome.inner_line) and at <= len(lines) else ""
    parts = [f"`{shorten(line, 160)}` failed." if line else "", shorten(error, 1000)]
    parts.append(next((remedy for pattern, remedy in REMEDIES.items() if re.search(pattern, error)), ""))
    if ABOUT_DATA.search(error):
        parts += [f"{shorten(str(call), 120)} returned {shape_of(call.reply)}." for call in _latest(calls)]
    return parts


def _printed(block: Block, most: int) -> str:
    output = block.output.strip()
    if len(output) <= most:
        return output and f"Output:\n{output}"
    shapes = [f"{call.tool} returned {shape_of(call.reply)}." for call in _latest(block.calls)]
    advice = "The variables hold all of it, so compute the answer from them."
    return "\n".join(["Output:", without_middle(output, most // 2), advice, *shapes])


def _latest(calls: Sequence[Call]) -> list[Call]:
    return list({call.tool: call for call in calls if not call.error}.values())[-3:]
