"""Step 1: the few flows that a task could mean."""

from collections.abc import Sequence
from typing import Any

from django.contrib.auth.models import User

from agent.models.caching import cached
from flows.language.tasks import Task
from flows.language.templates import Template
from flows.models import SavedFlow
from flows.recognition.index import Entry, view_for
from flows.recognition.wordings import was_declined

NEAREST = 6


def with_whole_subject(user: User, task: Task) -> list[Entry]:
    """The flows with a pattern whose whole subject is in the task, the user's own first."""
    with view_for(user) as view:
        entries = view.of(entry for shelf in view.shelves for entry in shelf.within(task.stems))
    return sorted(entries, key=lambda entry: (entry.owner_id != user.pk, entry.flow_id))


def nearest(user: User, task: Task, limit: int) -> list[Entry]:
    """By the rare words that the task shares with all that a flow was taught, and by how few it lacks."""
    with view_for(user) as view:
        shared = [pair for shelf in view.shelves for pair in shelf.near(task.stems)]
        ranked = sorted(shared, key=lambda pair: -pair[0] * (0.5 + covered(pair[1], task)))
        return view.of(entry for _, entry in ranked[: 3 * limit])[:limit]


def maybe_reworded(user: User, task: Task) -> list[Entry]:
    """The flows of which a task may be a new wording. One that lacks no word leaves no room for those that do."""
    entries = nearest(user, task, NEAREST)
    whole = any(len(each.subject) > 3 and each.subject <= task.stems for one in entries[:1] for each in one.templates)

    def is_near(template: Template) -> bool:
        return len(template.subject - task.stems) <= (0 if whole else 2 + len(template.subject) / 2)

    return [entry for entry in entries if any(map(is_near, entry.wordings))]


def covered(entry: Entry, task: Task) -> float:
    """The greatest share of a pattern's subject that a task has."""
    return max((len(each.subject & task.stems) / max(len(each.subject), 1) for each in entry.wordings), default=0)


def obstacles(entries: Sequence[Entry], task: str) -> dict[Entry, str]:
    """Why each of the flows that may not be used may not. The database decides, however a flow was changed."""
    states = _states(*(entry.flow_id for entry in entries)) if entries else {}
    barred = {}
    for entry in entries:
        version_id, enabled, drift = states.get(entry.flow_id, (None, False, ""))
        if version_id != entry.version_id:
            barred[entry] = "that flow has just been changed"
        elif not enabled:
            barred[entry] = "that flow is disabled"
        elif drift:
            barred[entry] = "that flow is set aside until it is repaired"
        elif was_declined(entry, task):
            barred[entry] = "you declined that flow for this task before"
    return barred


@cached
def _states(*flow_ids: int) -> dict[int, Any]:
    rows = SavedFlow.objects.filter(pk__in=flow_ids).order_by().values_list("pk", "current_id", "enabled", "drift")
    return {pk: state for pk, *state in rows}
