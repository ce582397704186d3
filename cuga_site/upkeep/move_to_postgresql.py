"""Move a home's SQLite database into PostgreSQL."""

import hashlib
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection, connections

from agent.errors import Refused
from cuga_site.upkeep.database_dump import lines_of, loading, snapshot
from cuga_site.upkeep.upgrade import no_server_running

SOURCE = "sqlite"


def move_to_postgresql() -> tuple[int, Path]:
    """Returns the number of rows, and where the old file was put so that no server resumes its runs a second time."""
    path = settings.CUGA_STATE / "cuga.sqlite3"
    if connection.vendor != "postgresql":
        raise Refused("Set DATABASE_URL to the empty PostgreSQL database that this home should move to.")
    if not path.exists():
        raise Refused(f"There is no {path} to move. Check CUGA_HOME.")
    connections.settings[SOURCE] = connections.configure_settings(
        {DEFAULT_DB_ALIAS: {"ENGINE": "django.db.backends.sqlite3", "NAME": path}}
    )[DEFAULT_DB_ALIAS]
    with no_server_running("cuga is running in this home. Stop it first, so that nothing is left behind."):
        with closing(connections[SOURCE]):
            rows = _copy()
        return rows, path.replace(path.with_name("cuga.moved.sqlite3"))


def _copy() -> int:
    with snapshot(SOURCE) as layout, loading(layout, lambda table: lines_of(table, SOURCE)) as tables:
        for name, table in tables.items():
            if _checksum(lines_of(table, SOURCE)) != _checksum(lines_of(table, DEFAULT_DB_ALIAS)):
                raise Refused(f"{name} reads differently in PostgreSQL, so nothing was moved.")
        return sum(table._base_manager.count() for table in tables.values())


def _checksum(lines: Iterable[bytes]) -> int:
    """In any order, since the two databases sort text differently."""
    return sum(int.from_bytes(hashlib.sha256(line).digest()) for line in lines)
