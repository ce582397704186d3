"""One plain line under an answer: what was read, filtered, sorted and changed. No model has a say in it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress

from django.template.defaultfilters import pluralize

from agent.models import Run, Step
from agent.runs.assignment import PREVIOUS
from agent.runs.trace import AGENT, FLOW
from agent.sandbox.cpython_shims import UNPARSABLE
from agent.tools.tool import MODEL_TOOLS
from agent.values import items_in_preview, shorten
from cuga_site.chat.results.readable import as_text
from cuga_site.chat.write_lists import WriteList
from flows.programs.in_short import phrases_for
from flows.saving.examples import NOT_WORK

MOST_PHRASES = 8


def in_short(run: Run, steps: Sequence[Step], unlisted_calls: int, writes: WriteList | None) -> str:
    """Empty for an answer that rests on no data."""
    whose = AGENT if run.route == Run.Route.AGENT else FLOW
    blocks = [step for step in steps if (step.kind, step.name, step.state) == (Step.Kind.CODE, whose, Step.State.DONE)]
    reads = ["started from the last answer"] * any(PREVIOUS in block.input for block in blocks)
    reads += _reads(steps) + [f"made {unlisted_calls:,} more call{pluralize(unlisted_calls)}"] * bool(unlisted_calls)
    made = Counter(write.tool for write in writes.made) if writes else {}
    if not (reads or made):
        return ""
    arguments, done = [flow["arguments"] for flow in run.details.get("flows", ()) if whose == FLOW], list[str]()
    with suppress(*UNPARSABLE):
        for block, given in zip(blocks, arguments or [{}] * len(blocks), strict=False):
            done += phrases_for(block.input, given)
    done = list(dict.fromkeys(done))
    done[MOST_PHRASES:] = ["more, which the steps show"] * (len(done) > MOST_PHRASES)
    changes = [f"made {count:,} change{pluralize(count)} with {tool}" for tool, count in made.items()]
    line = "; ".join([*reads, *done, *(changes or ["changed nothing"])])
    return f"{line[0].upper()}{line[1:]}."


def _reads(steps: Sequence[Step]) -> list[str]:
    by_tool = defaultdict(list)
    for step in steps:
        if step.kind == Step.Kind.CALL and not (step.writes or step.error or step.name in NOT_WORK):
            by_tool[step.name].append(step)
    return [_read(tool, calls) for tool, calls in by_tool.items()]


def _read(tool: str, calls: list[Step]) -> str:
    if tool in MODEL_TOOLS:
        count = sum(len(call.input.get("records", [None])) for call in calls)
        return f"asked the model “{shorten(calls[0].input['question'], 80)}” about {count:,} record{pluralize(count)}"
    distinct = list({str(call.input): call for call in calls}.values())
    counts = [items_in_preview(call.preview) for call in distinct]
    count = sum(each or 0 for each in counts)
    amount = "" if None in counts else f"{count:,} record{pluralize(count)} from "
    if len(distinct) > 1:
        return f"read {amount}{tool} in {len(distinct)} calls"
    given = ", ".join(f"{name} {shorten(as_text(value), 40)}" for name, value in calls[0].input.items())
    return f"read {amount}{tool}" + (f" with {given}" if given else "")
