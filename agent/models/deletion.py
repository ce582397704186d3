"""Delete rows that others may be adding to.

Django finds what depends on a row before it deletes, so a row that is added in between would break a foreign key.
"""

from typing import Any, TypeVar

from django.db import DatabaseError, connection, transaction
from django.db.models import Model, QuerySet

from agent.models.database_errors import BROKEN_KEY, DEADLOCK, has_code

Row = TypeVar("Row")

TRIES = 5
DELETED_MEANWHILE = "Something that this request needs was deleted meanwhile."


class DeletedMeanwhile(Exception):
    """Unlike a `DoesNotExist`, which is a bug, this is a race that was foreseen."""


def still_there(rows: QuerySet[Any, Row]) -> Row:
    """Read a row again that another request may have deleted since it was found."""
    for row in rows:
        return row
    raise DeletedMeanwhile(DELETED_MEANWHILE)


def delete_row(row: Model) -> None:
    delete_rows(type(row)._base_manager.filter(pk=row.pk))


def delete_rows(rows: QuerySet[Any]) -> int:
    """How many went, not counting what depended on them."""
    for _ in range(TRIES - 1):
        try:
            return _delete(rows)
        except DatabaseError as error:
            if not has_code(error, BROKEN_KEY + DEADLOCK):
                raise
    return _delete(rows)


def lost_to_deletion(error: BaseException) -> bool:
    """Whether the error is that of the other side, which was changing or adding to a row when that went."""
    not_updated = type(error) is DatabaseError and "did not affect any rows" in str(error)
    return not_updated or isinstance(error, DeletedMeanwhile) or has_code(error, BROKEN_KEY)


def _delete(rows: QuerySet[Any]) -> int:
    with transaction.atomic():
        # The lock keeps out new children. A new grandchild may still come, which is what the tries are for.
        held = rows.model._base_manager.select_for_update().filter(pk__in=rows.values("pk"))
        list(held.order_by("pk").values_list("pk"))
        _, counts = rows.delete()
        if connection.vendor == "postgresql":
            connection.check_constraints()  # now, since the commit may be a caller's
    return counts.get(rows.model._meta.label, 0)
