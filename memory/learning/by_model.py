"""What the model is asked about a trajectory or a remark. Any reply may be nonsense, which reads as no reply."""

import json
from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from agent.llm import client
from agent.llm.endpoint import find_endpoint, uses_local_model
from agent.llm.prompts import object_in, render, strict_schema
from agent.runs.assignment import STAGES
from agent.solver.stages.structured_replies import line
from agent.values import Json
from memory.learning.events import Event, calls_in
from memory.learning.outline import outline
from memory.learning.screening import LONGEST
from memory.learning.tip import Tip
from memory.models import Guideline, Outcome, Remark

MOST_TIPS, MOST_TIPS_NEARBY = 3, 1
OUTLINE, OUTLINE_NEARBY = 40_000, 2400  # characters. A model on this machine reads slowly.
CATEGORIES = [each for each in Guideline.Category.values if each != Guideline.Category.PREFERENCE]
ENDINGS = {Outcome.SUCCEEDED: "The task succeeded.", Outcome.FAILED: "The task failed, or its result was wrong."}


def model_is_nearby() -> bool:
    """Whether the model runs on this machine, and so does one thing at a time."""
    return uses_local_model() or urlsplit(find_endpoint(lambda: None).base_url).hostname in (
        "localhost",
        "127.0.0.1",
        "::1",
    )


def tips_from(events: Sequence[Event], verdict: str, keep_going: Callable[[], None]) -> list[Tip]:
    most, room = (MOST_TIPS_NEARBY, OUTLINE_NEARBY) if model_is_nearby() else (MOST_TIPS, OUTLINE)
    ending = ENDINGS.get(Outcome(verdict), "Whether the task succeeded is not known.")
    fields = {
        "content": {"type": "string", "maxLength": LONGEST},
        "stage": {"type": "string", "enum": [stage for stage in STAGES if stage != "lite"]},
        "category": {"type": "string", "enum": CATEGORIES},
    }
    schema = strict_schema(tips={"type": "array", "items": strict_schema(**fields), "maxItems": most})
    tools = list(dict.fromkeys(call.tool for call in calls_in(events)))
    full, short = (
        render("memory", "tips", outline=outline(events, size), ending=ending, most=most, tools=tools)
        for size in (room, OUTLINE_NEARBY)
    )
    written = _ask(full, short, schema, 120 * most, keep_going).get("tips")
    return [
        Tip(
            content,
            rationale=f"The model's reading of a run. {ending}",
            category=tip["category"] if tip.get("category") in CATEGORIES else "strategy",
            stage=tip["stage"] if tip.get("stage") in STAGES else "",
            tools=tuple(tool for tool in tools if tool in content),
        )
        for tip in (written[:MOST_TIPS] if isinstance(written, list) else ())
        if isinstance(tip, dict) and (content := line(tip.get("content"), 2 * LONGEST))
    ]


def relation_of(kept: str, new: str, keep_going: Callable[[], None]) -> str:
    relations = ["different", "same", "opposite"]
    question = render("memory", "compare", kept=kept, new=new)
    said = _ask(question, question, strict_schema(relation={"type": "string", "enum": relations}), 20, keep_going)
    return said["relation"] if said.get("relation") in relations else "different"


def reading_of(task: str, remark: str) -> tuple[str, str]:
    """The kind of a remark, and the words in it that state a rule. The model sees nothing but the user's own words."""
    kinds = [Remark.Kind.RULE.value, Remark.Kind.FIX.value, *(kind.value for kind in Remark.HARMLESS)]
    question = render("memory", "remark", task=json.dumps(line(task, 300)), remark=json.dumps(line(remark, 2000)))
    schema = strict_schema(kind={"type": "string", "enum": kinds}, rule={"type": "string"})
    said = _ask(question, question, schema, 300, lambda: None)
    return said["kind"] if said.get("kind") in kinds else Remark.Kind.UNCLEAR, line(said.get("rule"), 2000)


def _ask(question: str, short: str, schema: Json, tokens: int, keep_going: Callable[[], None]) -> dict[str, Json]:
    keep_going()
    full, abridged = ([{"role": "user", "content": text}] for text in (question, short))
    reply = client.complete(client.Prompt(full, tokens, schema, abridged=abridged), lambda _: keep_going())
    return {} if reply.cut_off else object_in(reply.text)
