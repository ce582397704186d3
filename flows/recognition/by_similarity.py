"""Finding the flow for a wording that was never taught, with no language model. The most it comes to is an offer."""

from dataclasses import dataclass

from django.contrib.auth.models import User

from flows.language.alignment import Alignment, align, within_reach
from flows.language.matching import Budget, Task
from flows.language.templates import render
from flows.recognition.by_pattern import obstacles, use_of
from flows.recognition.candidates import likeness, nearby
from flows.recognition.index import Entry, compiled
from flows.recognition.matches import Match

CANDIDATES = 6
RUNNER_UP = 0.7  # of the nearest flow's share of words
LEAST_LIKENESS = 0.8


@dataclass(frozen=True)
class _Candidate:
    entry: Entry
    alignment: Alignment

    @property
    def said(self) -> str:
        return f"“{self.alignment.pattern.template.text}” of {self.entry.name}"

    @property
    def as_taught(self) -> str:
        """The taught wording with this task's values, so that a comparison is of the wordings alone."""
        return render(self.alignment.pattern.template.text, self.alignment.texts)

    @property
    def size(self) -> float:
        return self.alignment.difference.size


def reworded(user: User, task: Task, budget: Budget) -> Match | None:
    """Nothing if no flow comes near."""
    near = nearby(user, task, CANDIDATES)
    entries = [entry for share, entry in near if share >= RUNNER_UP * near[0][0]]
    entries = [entry for entry in entries if any(within_reach(template, task) for template in entry.templates)]
    found = [_Candidate(entry, aligned) for entry in entries if (aligned := align(compiled(entry), task, budget))]
    if not found:
        return None
    found.sort(key=lambda one: (one.size, -one.alignment.difference.shared))
    barred = obstacles([one.entry for one in found], task.text)
    objections = {one.entry: barred.get(one.entry) or _objection(one, task) for one in found}
    # What a barred flow was taught is not offered to one that merely resembles it.
    closest_barred = min((one.size for one in found if one.entry in barred and not one.alignment.objection), default=1)
    usable = [one for one in found if not objections[one.entry] and one.size <= closest_barred]
    if not usable:
        first = next((one for one in found if objections[one.entry]), found[0])
        return Match("none", f"The nearest wording is {first.said}, but {objections[first.entry]}.")
    best = min(usable, key=lambda one: (one.entry.owner_id != user.pk, one.size))
    uses = (use_of(best.entry, task.text, best.alignment.arguments),)
    return Match("confirm", f"The task looks like another wording of {best.said}.", uses)


def _objection(candidate: _Candidate, task: Task) -> str:
    difference = candidate.alignment.difference
    if candidate.alignment.objection:
        return candidate.alignment.objection
    if difference.small:
        if difference.size == 0 and difference.shared > 1:  # the same words in another order, or their synonyms
            return ""
        cosines = likeness(task.text, [candidate.as_taught])
        if cosines[0] >= LEAST_LIKENESS if cosines else difference.size == 0:
            return ""
    changes = [
        f"{verb} “{found[0]}”" for verb, found in [("adds", difference.added), ("lacks", difference.dropped)] if found
    ]
    return f"the task {' and '.join(changes)}" if changes else "that wording has too few words to go by"
