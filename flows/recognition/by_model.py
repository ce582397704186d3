"""One model call over a shortlist of flows. Its choice is checked against the task, and is then only an offer."""

import json
from collections.abc import Callable

from django.contrib.auth.models import User

from agent.errors import Refused
from agent.llm.client import Prompt
from agent.llm.prompts import object_in, render, strict_schema
from agent.values import Json, shorten
from flows.language.alignment import MAX_WORDS, align
from flows.language.matching import Budget, Task
from flows.models import FlowVersion
from flows.recognition.by_pattern import obstacles, use_of
from flows.recognition.candidates import likeness, nearby
from flows.recognition.index import Entry, compiled
from flows.recognition.matches import Match
from flows.recognition.model_checks import contradicts, ungrounded
from flows.replay.arguments import checked_arguments

COMPARED = 12
SHORTLIST = 3
EXAMPLES_SHOWN = 2
LEAST_LIKENESS = 0.55
LOOSE_LIKENESS = 0.4  # other values pull embeddings apart, so this will do for a task with many of a pattern's words
LEAST_SHARE = 0.5
MAX_TOKENS = 200


def by_model(user: User, task: Task, ask: Callable[[Prompt], str]) -> Match:
    shortlist = _shortlist(user, task)
    if not shortlist:
        return Match("none", "No saved flow is near this task.")
    name, given = _choice_in(ask(_prompt(shortlist, task)))
    entry = shortlist.get(name)
    version = entry and FlowVersion.objects.filter(pk=entry.version_id).first()
    if not entry or not version:
        return Match("none", "The model chose none of the saved flows that are near this task.")
    try:
        arguments = checked_arguments(version, given, task.today, entry.reader_id)
    except Refused as refusal:
        return Match("none", f"The model chose {name}, but with unusable arguments. {refusal}")
    if why := ungrounded(compiled(entry), task, arguments):
        return Match("none", f"The model chose {name}, but {why}.")
    reason = f"The model takes the task for another wording of “{entry.patterns[0]}” of {name}. Check the arguments."
    return Match("confirm", reason, (use_of(entry, task.text, arguments),))


def _shortlist(user: User, task: Task) -> dict[str, Entry]:
    """By name, which unlike a position still means the same if the reply is read after a restart."""
    near = nearby(user, task, COMPARED) if len(task.words) <= MAX_WORDS else []
    near = [(share, entry) for share, entry in near if compiled(entry).examples]
    cosines = likeness(task.text, [compiled(entry).examples[0].task for _, entry in near])
    scored = sorted(
        zip(cosines or [LOOSE_LIKENESS] * len(near), near, strict=True), key=lambda one: -one[0] - one[1][0]
    )
    entries = [
        entry
        for cosine, (share, entry) in scored
        if cosine >= (LOOSE_LIKENESS if share >= LEAST_SHARE else LEAST_LIKENESS)
    ]
    barred, budget = obstacles(entries, task.text), Budget()
    entries = [entry for entry in entries[: 2 * SHORTLIST] if entry not in barred and _may_be(entry, task, budget)]
    return {entry.name: entry for entry in sorted(entries[:SHORTLIST], key=lambda entry: entry.owner_id == user.pk)}


def _may_be(entry: Entry, task: Task, budget: Budget) -> bool:
    """A model is not asked what the words already deny: a small one takes "bottom" for "top"."""
    patterns = compiled(entry)
    if (found := patterns.fit(task, budget)) and found[1].refused:
        return False
    aligned = align(patterns, task, budget)
    return not (aligned.objection if aligned else contradicts(patterns, task))


def _prompt(shortlist: dict[str, Entry], task: Task) -> Prompt:
    flows = [
        {
            "name": name,
            "description": shorten(entry.description, 200),
            "examples": [
                (
                    shorten(example.task, 600),
                    json.dumps({"flow": name, "arguments": example.arguments}, ensure_ascii=False),
                )
                for example in compiled(entry).examples[:EXAMPLES_SHOWN]
            ],
        }
        for name, entry in shortlist.items()
    ]
    content = render("flows.recognition", "choose_flow", flows=flows, task=task.text, today=task.today)
    fields = {"flow": {"enum": [*shortlist, "none"]}, "arguments": {"type": "object", "additionalProperties": True}}
    return Prompt([{"role": "user", "content": content}], MAX_TOKENS, strict_schema(**fields))


def _choice_in(reply: str) -> tuple[str, dict[str, Json]]:
    found = object_in(reply)
    name, arguments = found.get("flow"), found.get("arguments") or {}
    return (name, arguments) if isinstance(name, str) and isinstance(arguments, dict) else ("", {})
