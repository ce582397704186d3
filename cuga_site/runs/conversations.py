"""A user's conversations."""

from collections.abc import Callable
from contextlib import suppress

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from agent.errors import Conflict, Refused
from agent.models import Conversation, Run
from agent.models.deletion import delete_row
from agent.runs import wakeups
from agent.values import shorten, storable
from cuga_site.runs.cancel import cancel_run

TITLE_CHARACTERS = 120


def conversations_of(user: User) -> QuerySet[Conversation]:
    waiting = Run.objects.filter(conversation=OuterRef("pk"), status=Run.Status.WAITING)
    return Conversation.objects.filter(owner=user).annotate(waiting=Exists(waiting))


def begin(user: User, title: str, start: Callable[[Conversation], Run]) -> Conversation:
    """A new conversation with its first run. If the run is refused, no empty conversation stays behind."""
    with transaction.atomic():
        conversation = Conversation.objects.create(owner=user, title=_title(title))
        start(conversation)
    return conversation


def rename(conversation: Conversation, title: str) -> None:
    if not _title(title):
        raise Refused("Give the conversation a name.")
    Conversation.objects.filter(pk=conversation.pk).update(title=_title(title))


def delete(conversation: Conversation) -> None:
    """Its runs are stopped, and stay on record, since they may have made writes."""
    for run in conversation.runs.exclude(status__in=Run.ENDED):
        with suppress(Conflict):
            cancel_run(run)
    group = wakeups.conversation_group(conversation.pk)
    delete_row(conversation)
    wakeups.announce(group, {"type": "run.settled"})


def _title(text: str) -> str:
    return shorten(" ".join(storable(text).split()), TITLE_CHARACTERS)
