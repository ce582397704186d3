"""Tell a user something. That only stores rows, in the caller's transaction: the sending happens elsewhere."""

from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from agent.config import config
from agent.models import Run
from agent.tools.connections.secrets import redact
from agent.values import shorten, storable
from cuga_site.notices.models import Channel, Notice, Sending

LONGEST_TEXT = 4000


def notify(user_id: int, kind: Notice.Kind, subject: str, title: str, text: str, leads_to: Run | str) -> None:
    now = timezone.now()
    said = {
        "title": shorten(" ".join(redact(storable(title)).split()), 200),
        "text": shorten(redact(storable(text)), LONGEST_TEXT),
        "path": leads_to if isinstance(leads_to, str) else reverse("run", args=[leads_to.pk]),
        "updated_at": now,
    }
    with transaction.atomic():
        unread = Notice.objects.select_for_update()
        notice, is_new = unread.get_or_create(owner_id=user_id, kind=kind, subject=subject, read=False, defaults=said)
        goes_out = is_new or now - notice.sent_at >= timedelta(minutes=config().notices.fold_minutes)
        if not is_new:
            sent_at = now if goes_out else notice.sent_at
            Notice.objects.filter(pk=notice.pk).update(count=notice.count + 1, sent_at=sent_at, **said)
        for channel in Channel.objects.filter(owner=user_id, owner__is_active=True) if goes_out else ():
            Sending.objects.update_or_create(notice=notice, channel=channel, defaults={"tries": 0, "due_at": now})


def unread_after_seeing(user_id: int, path: str) -> int:
    """A notice is read once its page is seen. Or else, for someone who follows mails, the next would be a repeat."""
    unread = Notice.objects.filter(owner=user_id, read=False)
    paths = list(unread.order_by().values_list("path", flat=True))
    return len(paths) - (unread.filter(path=path).update(read=True) if path in paths else 0)
