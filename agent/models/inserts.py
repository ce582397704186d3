"""Insert rows with SQL that is built once. Building it anew for a run and its steps is a fifth of a replay's work."""

from collections.abc import Sequence
from functools import cache

from django.db import DEFAULT_DB_ALIAS, connections, models

AS_THEY_ARE = (models.TextField, models.BooleanField, models.FloatField, models.PositiveIntegerField)


def insert(rows: Sequence[models.Model]) -> None:
    """Like `bulk_create`, but an id that the database gives out is not read back."""
    if not rows:
        return
    database, (sql, fields) = connections[DEFAULT_DB_ALIAS], _statement(type(rows[0]))
    values = [[getattr(row, field.attname) for field in fields] for row in rows]
    for index, field in enumerate(fields):
        for row_values in values if type(field) not in AS_THEY_ARE else ():
            row_values[index] = field.get_db_prep_save(row_values[index], database)
    with database.cursor() as cursor:
        cursor.executemany(sql, values)
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


@cache
def _statement(model: type[models.Model]) -> tuple[str, list[models.Field]]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({", ".join(["%s"] * len(fields))})', fields
