import sqlite3
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection

from agent.models import Run
from cuga_site.server import checkpoints
from tests.support.product import eventually


def test_a_checkpoint_waits_for_a_writer_and_then_copies_its_commit(tmp_path):
    database = tmp_path / "with space?.sqlite3"
    with closing(sqlite3.connect(database, isolation_level=None)) as writer, ThreadPoolExecutor() as threads:
        writer.executescript("PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=0; BEGIN IMMEDIATE")
        writer.execute("CREATE TABLE blobs AS SELECT zeroblob(1000000)")
        copying = threads.submit(checkpoints.checkpoint, database)
        assert wait([copying], 0.3).not_done
        writer.execute("COMMIT")
        copying.result()
        assert database.stat().st_size > 1_000_000


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL keeps its own log.")
def test_no_connection_checkpoints_by_itself_and_the_log_stays_short(owner):
    with connection.cursor() as cursor:
        assert cursor.execute("PRAGMA wal_autocheckpoint").fetchone() == (0,)
    Run.objects.create(owner=owner, task="x" * 2 * checkpoints.LOG_BYTES, status="failed")
    log = Path(f"{connection.settings_dict['NAME']}-wal")
    eventually(lambda: Run.objects.create(owner=owner, status="failed") and log.stat().st_size <= checkpoints.LOG_BYTES)
