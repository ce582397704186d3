"""A database's rows as JSON lines, the same from SQLite and from PostgreSQL.

Tables are seen as the database's own migrations left them, so a later release can read what an earlier one wrote.
"""

import json
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from itertools import islice
from typing import Any

import numpy as np
from django.core.management.sql import emit_pre_migrate_signal
from django.db import DatabaseError, connection, connections, models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from agent.errors import Refused
from memory.models.index import VectorField

ROWS_AT_A_TIME = 200
Table = type[models.Model]


@dataclass(frozen=True)
class Layout:
    migrations: list[list[str]]  # [app, name] of each that was applied
    last_ids: dict[str, int]  # by table. The id of a deleted row must not be given out again.


@contextmanager
def snapshot(alias: str) -> Iterator[Layout]:
    """Inside, `lines_of` sees the database at one instant, while others go on writing."""
    source = connections[alias]
    with source.cursor() as cursor:
        sqlite = source.vendor == "sqlite"
        cursor.execute("BEGIN DEFERRED" if sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            if not (migrations := _applied(source)):
                raise Refused("The database holds nothing yet. Check CUGA_HOME and DATABASE_URL.")
            counted = [table._meta.db_table for table in tables_of(migrations) if table._meta.auto_field]
            yield Layout(migrations, {name: _last_id(source, name) for name in counted})
        finally:
            cursor.execute("ROLLBACK")


def tables_of(migrations: list[list[str]]) -> list[Table]:
    loader, nodes = MigrationLoader(None), [(app, name) for app, name in migrations]
    if unknown := [".".join(node) for node in nodes if node not in loader.graph.nodes]:
        raise Refused(f"This data is from a later release (it has {unknown[0]}). Upgrade cuga-flows first.")
    found = loader.graph.make_state(nodes, real_apps=set()).apps.get_models(include_auto_created=True)
    return [table for table in found if not table._meta.proxy]


def lines_of(table: Table, alias: str) -> Iterator[bytes]:
    fields = table._meta.concrete_fields
    rows = table._base_manager.using(alias).order_by("pk").values_list(*(field.attname for field in fields))
    key, chunk = fields.index(table._meta.pk), list(rows[:ROWS_AT_A_TIME])
    while chunk:
        for row in chunk:
            named = {field.column: _portable(field, value) for field, value in zip(fields, row, strict=True)}
            yield json.dumps(named).encode() + b"\n"
        chunk = list(rows.filter(pk__gt=chunk[-1][key])[:ROWS_AT_A_TIME])


def check_unused(layout: Layout) -> None:
    """Rows go only into a database that nobody has used, such as the one that a failed attempt left."""
    tables_of(layout.migrations)
    applied, names = _applied(connection), connection.introspection.table_names()
    with connection.cursor() as cursor:
        if "auth_user" in names:
            cursor.execute("SELECT 1 FROM auth_user LIMIT 1")
        used = "auth_user" in names and cursor.fetchone()
    if used or any(migration not in layout.migrations for migration in applied):
        raise Refused("The database is in use already, and was left alone. Choose a new home or an empty database.")


@contextmanager
def loading(layout: Layout, lines: Callable[[Table], Iterable[bytes]]) -> Iterator[dict[str, Table]]:
    """Fill the default database, whole or not at all. The block sees the tables, by name, before they are committed."""
    check_unused(layout)
    emit_pre_migrate_signal(0, False, connection.alias)
    executor = MigrationExecutor(connection)
    for app, name in layout.migrations:
        if (app, name) not in executor.loader.applied_migrations:
            executor.migrate([(app, name)])
            executor.loader.build_graph()
    tables = {table._meta.db_table: table for table in tables_of(layout.migrations)}
    with transaction.atomic():  # foreign keys are checked at its end
        for name, table in tables.items():
            _fill(table, lines(table))
            if last_id := layout.last_ids.get(name):
                _set_last_id(name, last_id)
        yield tables


def _applied(database: BaseDatabaseWrapper) -> list[list[str]]:
    return sorted(map(list, MigrationLoader(database).applied_migrations))


def _portable(field: models.Field, value: Any) -> Any:
    if isinstance(field, VectorField):
        numbers = np.frombuffer(value, np.float32) if isinstance(value, bytes) else json.loads(value)
        return np.asarray(numbers, np.float32).tolist()
    if isinstance(field, models.BinaryField):
        return b64encode(value).decode()
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(field, models.JSONField) and field.get_internal_type() == "JSONField":
        return json.loads(json.dumps(value, sort_keys=True))  # PostgreSQL keeps no order of keys
    return value if isinstance(value, str | int | float | list | dict | None) else str(value)


def _fill(table: Table, lines: Iterable[bytes]) -> None:
    """By plain INSERTs, since a model's own would stamp the time and send signals."""
    fields, quote = table._meta.concrete_fields, connection.ops.quote_name
    name, columns = table._meta.db_table, ", ".join(quote(str(field.column)) for field in fields)
    insert = f"INSERT INTO {quote(name)} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    rows = map(json.loads, lines)
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {quote(name)}")
        while chunk := list(islice(rows, ROWS_AT_A_TIME)):
            values = [[f.get_db_prep_save(f.to_python(row[f.column]), connection) for f in fields] for row in chunk]
            try:
                cursor.executemany(insert, values)
            except DatabaseError as error:
                first, last = (row[table._meta.pk.column] for row in (chunk[0], chunk[-1]))
                cause = " ".join(str(error).split())
                raise Refused(
                    f"A row of {name} from {first} to {last} cannot be stored, so none was: {cause}"
                ) from None


def _last_id(database: BaseDatabaseWrapper, table: str) -> int:
    with database.cursor() as cursor:
        if database.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        else:
            cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id'))", [table])
        return cursor.fetchone()[0] or 0


def _set_last_id(table: str, last_id: int) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, last_id])
        else:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last_id])
