"""When the flow files are written. The database is the truth, so a file that cannot be written fails no save."""

import logging
from collections.abc import Callable
from functools import partial

from django.db import transaction
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from agent.background import chore
from flows.files import mirror
from flows.models import FlowFile, SavedFlow

log = logging.getLogger(__name__)


@receiver(post_save, sender=SavedFlow)
def _flow_saved(instance: SavedFlow, raw: bool, **_: object) -> None:
    if instance.current_id and not raw:
        transaction.on_commit(partial(_or_warn, partial(mirror.write, instance.pk)))


@receiver(post_delete, sender=FlowFile)
def _flow_deleted(instance: FlowFile, **_: object) -> None:
    transaction.on_commit(partial(_or_warn, partial(mirror.remove, instance)))


@chore(seconds=60)
def write_missed_files() -> None:
    _or_warn(mirror.catch_up)


def _or_warn(change: Callable[[], None]) -> None:
    try:
        change()
    except OSError as error:
        log.warning("%s cannot be updated (%s). The flows are safe in the database.", mirror.folder(), error.strerror)
