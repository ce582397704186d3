"""Insert and update with SQL that is built once. The ORM takes several times as long to build it as to run it."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models

AS_THEY_ARE = (models.TextField, models.BooleanField, models.FloatField, models.PositiveIntegerField)


def insert(rows: Sequence[models.Model]) -> None:
    """Like `bulk_create`, but an id that the database gives out is not read back."""
    if not rows:
        return
    database, (sql, fields) = connections[DEFAULT_DB_ALIAS], _insertion(type(rows[0]))
    values = [[getattr(row, field.attname) for field in fields] for row in rows]
    for index, field in enumerate(fields):
        for row_values in values if type(field) not in AS_THEY_ARE else ():
            row_values[index] = field.get_db_prep_save(row_values[index], database)
    with database.cursor() as cursor:
        cursor.executemany(sql, values)
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update(model: type[models.Model], where: Mapping[str, Any], **values: Any) -> int:
    """Like `filter(**where).update(**values)`, for plain values of the model's own fields."""
    database, tests = connections[DEFAULT_DB_ALIAS], tuple((name, value is None) for name, value in where.items())
    sql, fields = _update(model, tuple(values), tests)
    given = [*values.values(), *(value for value in where.values() if value is not None)]
    with database.cursor() as cursor:
        cursor.execute(
            sql, [field.get_db_prep_save(value, database) for field, value in zip(fields, given, strict=True)]
        )
        return cursor.rowcount


@cache
def _update(model: Any, names: tuple[str, ...], tests: tuple[tuple[str, bool], ...]) -> tuple[str, list[models.Field]]:
    field = model._meta.get_field
    changes = ", ".join(f'"{field(name).column}" = %s' for name in names)
    where = " AND ".join(f'"{field(name).column}" {"IS NULL" if null else "= %s"}' for name, null in tests)
    fields = [field(name) for name in (*names, *(name for name, null in tests if not null))]
    return f'UPDATE "{model._meta.db_table}" SET {changes} WHERE {where}', fields


@cache
def _insertion(model: type[models.Model]) -> tuple[str, list[models.Field]]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({", ".join(["%s"] * len(fields))})', fields
