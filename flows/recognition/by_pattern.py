"""Matching a task with the patterns of a user's flows. Nothing else can lead to a replay that is not confirmed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User

from agent.models.caching import cached
from agent.values import Json
from flows.language.matching import Budget, Fit, Task
from flows.language.patterns import Pattern
from flows.models import SavedFlow
from flows.recognition.index import Entry, compiled, view_for
from flows.recognition.matches import Match
from flows.recognition.wordings import was_declined
from flows.replay.replay import Use

MAX_CANDIDATES = 200


@dataclass(frozen=True)
class _Fitting:
    entry: Entry
    pattern: Pattern
    fit: Fit

    @property
    def size(self) -> int:
        return len(self.pattern.template.fixed)

    @property
    def said(self) -> str:
        return f"“{self.pattern.template.text}” of {self.entry.name}"


def by_pattern(user: User, task: Task, budget: Budget) -> Match | None:
    """Nothing if no pattern has the task's wording."""
    with view_for(user) as view:
        entries = view.of(entry for shelf in view.shelves for entry in shelf.within(task.stems))
    entries.sort(key=lambda entry: (entry.owner_id != user.pk, entry.flow_id))
    fits = (
        _Fitting(entry, *found) for entry in entries[:MAX_CANDIDATES] if (found := compiled(entry).fit(task, budget))
    )
    fitting = sorted(fits, key=lambda one: (one.fit.cost, -one.size))
    if not fitting:
        return None
    barred = obstacles([one.entry for one in fitting], task.text)
    usable = [one for one in fitting if not one.fit.refused and one.entry not in barred]
    if not usable:
        first = fitting[0]
        if not first.fit.refused:
            return Match("none", f"The task matches {first.said}, but {barred[first.entry]}.")
        why = next(doubt.why for doubt in first.fit.doubts if doubt.grave)
        return Match("none", f"The task is worded like {first.said}, but {why}.")
    usable = [one for one in usable if one.entry.owner_id == user.pk] or usable
    best = usable[0]
    uses = (use_of(best.entry, task.text, best.fit.arguments),)
    if budget.spent or len(entries) > MAX_CANDIDATES:
        return Match("confirm", f"The task matches {best.said}, but not every other reading could be ruled out.", uses)
    if why := _doubt(best, usable[1:], [one for one in fitting if one.entry in barred]):
        return Match("confirm", f"The task matches {best.said}, but {why}.", uses)
    return Match("replay", f"The whole task matches {best.said}.", uses)


def obstacles(entries: Sequence[Entry], task: str) -> dict[Entry, str]:
    """Why each of the flows that may not be used may not. The database decides, however a flow was changed."""
    states = _states(*(entry.flow_id for entry in entries))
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


def use_of(entry: Entry, task: str, arguments: dict[str, Json]) -> Use:
    return Use(entry.flow_id, entry.name, entry.version_id, task, arguments)


def _doubt(best: _Fitting, others: list[_Fitting], barred: list[_Fitting]) -> str:
    if best.fit.doubts:
        return best.fit.doubts[0].why
    rivals = [other for other in others if not other.fit.doubts or other.size > best.size]
    rivals += [other for other in barred if not other.fit.refused and other.size > best.size]
    return f"it also fits {rivals[0].said}" if rivals else ""
