"""What guards a home around its migration."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from tests.support.product import Product

RECORDED = Path(__file__).parent / "0.1.0/cuga.sqlite3.gz"


def dump(database):
    with closing(sqlite3.connect(database)) as connection:
        return list(connection.iterdump())


def test_an_upgrade_waits_for_the_old_server_keeps_a_copy_and_is_not_undone_by_an_older_program(home):
    (database := home / ".cuga/cuga.sqlite3").write_bytes(gzip.decompress(RECORDED.read_bytes()))
    product, before = Product(home, {"DATABASE_URL": ""}), dump(database)
    with FileLock(home / ".cuga/server.lock"):
        assert "earlier release is running" in product.command("token").stderr

    upgraded = product.command("token", check=True)
    [copy] = home.glob(".cuga/before-upgrade*")
    assert str(copy) in upgraded.stderr and dump(copy) == before != dump(database)

    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.execute("INSERT INTO django_migrations VALUES (NULL, 'flows', '9999_later', '2031-01-01 00:00:00')")
    later, refused = dump(database), product.command("start", "--port", str(product.port))
    assert (refused.returncode, dump(database)) == (1, later) and "later release" in refused.stderr
