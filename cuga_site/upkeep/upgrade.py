"""What comes before a database that is in use is migrated."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone
from filelock import FileLock, Timeout

from agent.errors import Refused

log = logging.getLogger(__name__)

SERVERS = ("server", "memory")


def lock_of(server: str) -> FileLock:
    """A running server holds its lock. Within one thread it can be taken again."""
    return FileLock(settings.CUGA_STATE / f"{server}.lock", timeout=0, is_singleton=True)


@contextmanager
def no_server_running(otherwise: str) -> Iterator[None]:
    with ExitStack() as held:
        try:
            for server in SERVERS:
                held.enter_context(lock_of(server))
        except Timeout:
            raise Refused(otherwise) from None
        yield


def refuse_later_release(loader: MigrationLoader) -> None:
    if unknown := sorted(loader.applied_migrations.keys() - loader.graph.nodes.keys()):
        raise Refused(
            f"This home was upgraded by a later release of cuga-flows (it has {'.'.join(unknown[-1])}), and was left "
            "alone. Install that release, or go back to a backup from before the upgrade."
        )


def keep_copy() -> None:
    """Of a SQLite database. It appears whole or not at all."""
    if connection.vendor != "sqlite":
        return
    copy = settings.CUGA_STATE / f"before-upgrade-{timezone.now():%Y%m%d-%H%M%S}.sqlite3"
    draft = settings.CUGA_STATE / "before-upgrade.partial"
    draft.unlink(missing_ok=True)
    try:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(draft)])
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(copy)
    finally:
        draft.unlink(missing_ok=True)
    log.info("The database is upgraded now. It is kept as it was in %s", copy)
