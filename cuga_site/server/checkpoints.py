"""Copy SQLite's write-ahead log into the database file, while nobody can commit.

Before 3.51.3, a checkpoint that begins just as another connection's commit restarts the log can lose pages: see "The
WAL-Reset Bug" in https://sqlite.org/wal.html. SQLite's own checkpoints take no write lock, so they are turned off.
"""

import logging
import sqlite3
import threading
import time
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper

log = logging.getLogger(__name__)

LOG_BYTES = 8 * 2**20  # a restarted log is cut back to this, so a longer one has grown since
LOOK_SECONDS, WAIT_SECONDS = 0.5, 30


def take_over(connection: BaseDatabaseWrapper, **_: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.executescript(f"PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit={LOG_BYTES}")
        _watch(Path(connection.settings_dict["NAME"]))


def checkpoint(database: Path) -> None:
    address = f"{database.absolute().as_uri()}?mode=rw"
    connect = partial(sqlite3.connect, address, timeout=WAIT_SECONDS, isolation_level=None, uri=True)
    with closing(connect()) as locking, closing(connect()) as copying:
        locking.execute("BEGIN IMMEDIATE")
        copying.execute("PRAGMA wal_checkpoint(PASSIVE)")
        locking.execute("ROLLBACK")


@cache
def _watch(database: Path) -> None:
    def keep_short() -> None:
        copied = None
        while True:
            time.sleep(LOOK_SECONDS)
            try:
                with suppress(FileNotFoundError):
                    status = database.with_name(f"{database.name}-wal").stat()
                    if status.st_size > LOG_BYTES and status.st_mtime_ns != copied:
                        checkpoint(database)
                        copied = status.st_mtime_ns
            except (sqlite3.Error, OSError) as error:
                log.warning("The database's log was not copied, which is tried again: %s", error)
                time.sleep(WAIT_SECONDS)

    threading.Thread(target=keep_short, name="checkpoints", daemon=True).start()
