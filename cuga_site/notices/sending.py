"""Send notices through Apprise, and try again with growing pauses. Web processes do it, so it needs no worker."""

import logging
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import unquote

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from agent.background import chore
from agent.errors import Refused
from agent.tools.connections.secrets import HIDDEN
from agent.values import shorten, storable
from cuga_site.notices.channels import service_of
from cuga_site.notices.models import Channel, Sending

PAUSES = (10, 60, 300, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600)  # seconds before each further try
AT_ONCE = 16
SECONDS = 30  # for one try
CLAIMED_FOR = timedelta(seconds=4 * SECONDS)
PLAIN = ("mailto", "json", "xml", "form")  # schemes whose readers take text as it is
# Chats make mentions, links and emphasis even of plain text. A hair space after the mark keeps them from it.
MARKS = re.compile(r"(?<![\w.+-])@|@(?=everyone|here)|<|\](?=[(\[:])|[*~]|(?<![\w/])_+(?!_)")

# Apprise logs addresses and replies, credentials included. A sending keeps its own cause instead.
logging.getLogger("apprise").propagate = False


@chore(seconds=1)
def send_due() -> None:
    due = Sending.objects.filter(due_at__lte=timezone.now()).select_related("notice", "channel__owner")
    while found := list(due.order_by("due_at")[:AT_ONCE]):
        until = timezone.now() + CLAIMED_FOR
        mine = [each for each in found if Sending.objects.filter(pk=each.pk, due_at=each.due_at).update(due_at=until)]
        with ThreadPoolExecutor(AT_ONCE) as threads:
            for sending, error in zip(mine, threads.map(_try, mine), strict=True):
                _record(Sending.objects.filter(pk=sending.pk, due_at=until), sending.tries, error)


def send(channel: Channel, title: str, text: str) -> None:
    """Raises Refused with the cause."""
    from apprise import Apprise  # slow to import

    service = service_of(channel)
    if not service.url().startswith(PLAIN):
        title, text = (MARKS.sub("\\g<0>\u200a", each) for each in (title, text))
    with Apprise(service).notify(text, title, body_format="text", timeout=SECONDS, log_level=logging.WARNING) as result:
        if not result:
            said = next((entry.message for entry in result.logs()), "It gave no reason.")
            raise Refused(f"{channel} did not take it. {shorten(_masked(said, service.url(privacy=False)), 300)}")


def send_test(channel: Channel) -> None:
    send(
        channel,
        "A test from cuga-flows",
        f"Notices for {channel.owner} arrive here.\n\n{settings.CUGA_ADDRESS}/notices/",
    )


def _try(sending: Sending) -> str:
    notice = sending.notice
    repeats = f"This has happened {notice.count:,} times." if notice.count > 1 else ""
    try:
        send(
            sending.channel,
            notice.title,
            "\n\n".join(filter(None, [notice.text, repeats, settings.CUGA_ADDRESS + notice.path])),
        )
    except Exception as error:  # whatever a service's plugin comes up with
        return str(error) if isinstance(error, Refused) else f"Sending it raised {type(error).__name__}."
    return ""


def _record(held: QuerySet[Sending], tries: int, error: str) -> None:
    if not error:
        held.delete()
        return
    due_at = timezone.now() + timedelta(seconds=PAUSES[tries]) if tries < len(PAUSES) else None
    held.update(tries=tries + 1, error=error, due_at=due_at)


def _masked(said: str, url: str) -> str:
    """Any part of an address may be a credential."""
    for part in re.split(r"[:/@?&=]+", url):
        if len(part) > 5:
            said = said.replace(unquote(part), HIDDEN).replace(part, HIDDEN)
    return storable(said)
