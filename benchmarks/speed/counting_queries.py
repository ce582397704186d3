"""The `cuga` command, which also notes the verb of each query that a request or a replay makes, in its home."""

import threading
from pathlib import Path

from django.db.backends.signals import connection_created

from cuga_site.cli import main

FILE = "queries.txt"


def noting(execute, sql, *more):
    if threading.current_thread().name.startswith(("web", "replay")):
        with Path(FILE).open("a") as file:
            print(sql.split()[0], file=file)
    return execute(sql, *more)


def watch(connection, **_):
    if noting not in connection.execute_wrappers:
        connection.execute_wrappers.append(noting)


if __name__ == "__main__":
    connection_created.connect(watch)
    main(prog_name="cuga")
