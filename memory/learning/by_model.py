"""What the model is asked about a trajectory. Any reply may be nonsense, which reads as no reply."""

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
from memory.models import Guideline, Outcome

MOST_TIPS, MOST_TIPS_NEARBY = 3, 1
OUTLINE, OUTLINE_NEARBY = 40_000, 2400  # characters. A model on this machine reads slowly.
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
        "category": {"type": "string", "enum": Guideline.Category.values},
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
            category=tip["category"] if tip.get("category") in Guideline.Category.values else "strategy",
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


def _ask(question: str, short: str, schema: Json, tokens: int, keep_going: Callable[[], None]) -> dict[str, Json]:
    keep_going()
    full, abridged = ([{"role": "user", "content": text}] for text in (question, short))
    reply = client.complete(client.Prompt(full, tokens, schema, abridged=abridged), lambda _: keep_going())
    return {} if reply.cut_off else object_in(reply.text)
