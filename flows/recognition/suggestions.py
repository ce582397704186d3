"""Flows to put forward without running them: to a person who is typing, and to the agent as functions."""

from collections.abc import Sequence

from django.contrib.auth.models import User

from agent.models.runs import current_day
from flows.language.differences import among, carries_meaning
from flows.language.lexicon import FUNCTION_WORDS, synonyms
from flows.language.matching import Task
from flows.language.templates import Template
from flows.language.words import Word, words
from flows.models import SavedFlow
from flows.recognition.by_pattern import obstacles
from flows.recognition.candidates import nearby
from flows.recognition.index import Entry, view_for
from flows.recognition.matches import Suggestion

LEAST_COVERED = 0.6  # of the words of a pattern
LOOKED_AT = 4  # times the limit, since some flows will be disabled
MAX_TYPED_WORDS = 60


def fitting_flows(user: User, task: str, limit: int = 3) -> list[int]:
    """The ids of flows that may do a part of a task, the likeliest first."""
    asked = Task(task, current_day())
    covered = {
        entry: max((_covered(template, asked.stems) for template in entry.templates), default=0)
        for _, entry in nearby(user, asked, LOOKED_AT * limit)
    }
    entries = [entry for entry, share in covered.items() if share >= LEAST_COVERED]
    barred = obstacles(entries, task)
    own_names = set(
        SavedFlow.objects.filter(owner=user, name__in=[e.name for e in entries]).values_list("name", flat=True)
    )
    by_name: dict[str, Entry] = {}  # code calls a flow by its name, which means the user's own if they have one
    for entry in sorted(entries, key=lambda entry: (-covered[entry], entry.owner_id != user.pk)):
        if entry not in barred and (entry.owner_id == user.pk or entry.name not in own_names):
            by_name.setdefault(entry.name, entry)
    return [entry.flow_id for entry in by_name.values()][:limit]


def suggest(user: User, typed: str, limit: int = 5) -> list[Suggestion]:
    """Patterns that what was typed may be the beginning of. With nothing typed, those of the most used flows."""
    said = [word for word in words(typed)[:MAX_TYPED_WORDS] if not word.optional]
    if not said:
        return _most_used(user, limit)
    begun = said.pop() if said[-1].end == len(typed) else None
    with view_for(user) as view:
        stems, prefix = [word.stem for word in said], begun.stem if begun else ""
        entries = view.of(entry for shelf in view.shelves for entry in shelf.completing(stems, prefix))
    scored = [(_score(template, said, begun), entry, template) for entry in entries for template in entry.templates]
    best: dict[Entry, Template] = {}
    for score, entry, template in sorted(scored, key=lambda one: (-one[0], one[1].owner_id != user.pk, one[1].name)):
        if score > 0 and len(best) < LOOKED_AT * limit:
            best.setdefault(entry, template)
    barred = obstacles(list(best), typed)
    usable = [entry for entry in best if entry not in barred][:limit]
    return [Suggestion(entry.flow_id, entry.name, best[entry].text, entry.description) for entry in usable]


def _most_used(user: User, limit: int) -> list[Suggestion]:
    flows = SavedFlow.objects.visible_to(user).filter(enabled=True, drift="").exclude(current=None)
    rows = flows.order_by("-replays", "-pk").values_list("pk", "name", "current__patterns", "description")[:limit]
    return [Suggestion(pk, name, patterns[0], description) for pk, name, patterns, description in rows if patterns]


def _covered(template: Template, stems: frozenset[str]) -> float:
    own = {word.stem for word in template.fixed if carries_meaning(word)} or template.stems
    return sum(among(stem, stems) for stem in own) / max(len(own), 1)


def _score(template: Template, said: Sequence[Word], begun: Word | None) -> float:
    """A typed word that the pattern has counts for it. Another counts against it, unless a slot may hold it."""
    weights = [(_weight(word), not synonyms(word.stem).isdisjoint(template.stems)) for word in said]
    if begun:
        fits = any(word.text.startswith(begun.text) or word.stem == begun.stem for word in template.fixed)
        weights.append((1, fits))
    found, strange = sum(weight for weight, known in weights if known), sum(not known for _, known in weights)
    opening = said[0] if said else begun
    opens_alike = bool(opening and template.fixed and template.fixed[0].text.startswith(opening.text))
    score = found - 0.3 * strange - max(strange - 3 * len(template.names), 0)
    return score + 0.5 * opens_alike if found >= 1 or opens_alike else 0


def _weight(word: Word) -> float:
    return 0.25 if word.text in FUNCTION_WORDS else 1
