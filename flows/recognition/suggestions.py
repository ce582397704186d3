"""Flows to put forward without running them: to a person who is typing, and to the agent as functions."""

from dataclasses import dataclass

from django.contrib.auth.models import User

from agent.models.runs import current_day
from flows.language.grammar import FUNCTION_WORDS
from flows.language.tasks import Task
from flows.language.templates import Template
from flows.language.words import Word, words
from flows.models import SavedFlow
from flows.recognition.candidates import covered, nearest, obstacles
from flows.recognition.index import view_for

LEAST_COVERED = 0.5  # of the subject of a pattern
LOOKED_AT = 4  # times the limit, since some flows will be disabled
MAX_TYPED_WORDS = 60


@dataclass(frozen=True)
class Suggestion:
    flow_id: int
    flow: str
    pattern: str
    description: str


def fitting_flows(user: User, text: str, limit: int = 3) -> list[int]:
    """The ids of flows that may do a part of a task, the likeliest first."""
    task = Task(text, current_day())
    entries = [entry for entry in nearest(user, task, LOOKED_AT * limit) if covered(entry, task) > LEAST_COVERED]
    barred, own = obstacles(entries, text), SavedFlow.objects.filter(owner=user, name__in=[e.name for e in entries])
    own_names = set(own.values_list("name", flat=True))
    by_name: dict[str, int] = {}  # code calls a flow by its name, which means the user's own if they have one
    for entry in sorted(entries, key=lambda entry: -covered(entry, task)):
        if entry not in barred and (entry.owner_id == user.pk or entry.name not in own_names):
            by_name.setdefault(entry.name, entry.flow_id)
    return list(by_name.values())[:limit]


def suggest(user: User, typed: str, limit: int = 5) -> list[Suggestion]:
    """Patterns that what was typed may be the beginning of. With nothing typed, those of the most used flows."""
    said = [word for word in words(typed)[:MAX_TYPED_WORDS] if not word.optional]
    if not said:
        flows = SavedFlow.objects.visible_to(user).filter(enabled=True, drift="").exclude(current=None)
        rows = flows.order_by("-replays", "-pk").values_list("pk", "name", "current__patterns", "description")[:limit]
        return [Suggestion(pk, name, patterns[0], description) for pk, name, patterns, description in rows if patterns]
    begun, stems = said[-1].end == len(typed), {word.stem for word in said}
    with view_for(user) as view:
        near = (shelf.near(stems.union(shelf.beginning(said[-1].stem) if begun else ())) for shelf in view.shelves)
        entries = view.of(entry for found in near for _, entry in found)
    best = {e: max(e.templates, key=lambda each: _score(each, said, begun)) for e in entries if e.templates}
    scores = {entry: score for entry, template in best.items() if (score := _score(template, said, begun)) > 0}
    ranked = sorted(scores, key=lambda e: (-scores[e], e.owner_id != user.pk, e.name))[: LOOKED_AT * limit]
    barred = obstacles(ranked, typed)
    return [Suggestion(e.flow_id, e.name, best[e].text, e.description) for e in ranked if e not in barred][:limit]


def _score(template: Template, said: list[Word], begun: bool) -> float:
    """A typed word that the pattern has counts for it. Another counts against it, unless a slot may hold it."""
    known = [word.stem in template.stems for word in said]
    known[-1] |= begun and any(word.text.startswith(said[-1].text) for word in template.fixed)
    found = sum(0.25 if word.text in FUNCTION_WORDS else 1 for word, has in zip(said, known, strict=True) if has)
    opens_alike, strange = any(word.text.startswith(said[0].text) for word in template.fixed[:1]), known.count(False)
    score = found - 0.3 * strange - max(strange - 3 * len(template.names), 0)
    return score + 0.5 * opens_alike if found >= 1 or opens_alike else 0
