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
EARLIER_RELEASE_RUNS = "An earlier release is running in this home. Stop it, so that the database can be upgraded."


def lock_of(server: str) -> FileLock:
    """A running server holds its lock."""
    return FileLock(settings.CUGA_STATE / f"{server}.lock", timeout=0)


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


@contextmanager
def upgrading(starts_a_server: bool) -> Iterator[None]:
    """Scaled out, processes hold no lock. So there a mere command looks for other connections."""
    if connection.vendor == "postgresql" and not starts_a_server and _others_are_connected():
        raise Refused(f"{EARLIER_RELEASE_RUNS} If nothing runs, upgrade with `cuga start`.")
    unfinished = settings.CUGA_STATE / "upgrading"  # then the database is half migrated, and its copy is made already
    with no_server_running(EARLIER_RELEASE_RUNS):
        if connection.vendor == "sqlite" and not unfinished.exists():
            _keep_copy()
            unfinished.touch()
        yield
        unfinished.unlink(missing_ok=True)


def _others_are_connected() -> bool:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND usename = current_user "
            "AND backend_type = 'client backend' AND pid <> pg_backend_pid() AND wait_event <> 'advisory'"
        )
        return bool(cursor.fetchone())


def _keep_copy() -> None:
    """It appears whole or not at all."""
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
