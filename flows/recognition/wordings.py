"""Remembering what a user said to a match: an accepted wording replays from then on, and a declined one stops."""

import hashlib
from datetime import date

from django.contrib.auth.models import User
from django.db import transaction

from agent.models.runs import current_day
from flows.language.learn_patterns import pattern_for
from flows.language.parameters import Example
from flows.language.templates import parse
from flows.language.words import gist
from flows.models import FlowVersion, Wording
from flows.recognition.index import Entry, compiled
from flows.replay.replay import Use

MAX_ACCEPTED = 50  # for one user and flow; the oldest give way


def accept(user: User, use: Use, today: date) -> None:
    with transaction.atomic():
        if _remember(user, use, today, accepted=True):
            newest = Wording.objects.filter(user=user, flow=use.flow_id, accepted=True).order_by("-pk")
            Wording.objects.filter(pk__in=list(newest.values_list("pk", flat=True)[MAX_ACCEPTED:])).delete()


def decline(user: User, use: Use) -> None:
    """If the user had taught this wording, it is forgotten too, whatever its arguments."""
    with transaction.atomic():
        if (declined := _remember(user, use, current_day(), accepted=False)) and declined.pattern:
            for taught in Wording.objects.filter(user=user, flow=use.flow_id, accepted=True):
                if parse(taught.pattern).key == parse(declined.pattern).key:
                    taught.delete()


def was_declined(entry: Entry, task: str) -> bool:
    """Making the task an example of a later version takes the refusal back."""
    for wording in entry.declined:
        if wording.digest == _digest(task):
            examples = compiled(entry).examples if wording.version_id != entry.version_id else ()
            return all(_digest(example.task) != wording.digest for example in examples)
    return False


def _remember(user: User, use: Use, today: date, accepted: bool) -> Wording | None:
    version = FlowVersion.objects.filter(pk=use.version_id).first()
    if version is None:  # deleted while the offer stood
        return None
    examples = [Example.load(stored) for stored in version.taught]
    pattern = pattern_for(version.signature, examples, Example(use.task, use.arguments, today), use.said)
    verdict = {"accepted": accepted, "task": use.task, "arguments": use.arguments, "today": today, "pattern": pattern}
    return Wording.objects.update_or_create(
        user=user, flow_id=use.flow_id, digest=_digest(use.task), defaults={"version": version, **verdict}
    )[0]


def _digest(task: str) -> str:
    return hashlib.blake2b(gist(task).encode(errors="replace"), digest_size=16).hexdigest()
