"""Keep flows, tokens and the rules of tools in memory until they change, in whichever process that happens.

Each change to one of CUGA_CACHED_MODELS gives the database a new stamp. A request or a job reads the stamp once, and
takes from memory only what was loaded under it. So a revoked token fails at the very next request.
"""

import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache, wraps
from typing import Any, TypeVar, cast

from django.apps import apps
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections, models
from django.db.backends.signals import connection_created
from django.dispatch import receiver

Lookup = TypeVar("Lookup", bound=Callable[..., Any])

STAMP_SECONDS = 1  # after which a long job reads the stamp again
KEPT_SECONDS = 10  # for a change by hand in the database, or by a process that died before it could tell
KEPT_RESULTS = 2000
CHANGED_TABLE = re.compile(r'(?:INSERT(?: OR IGNORE)? INTO|UPDATE|DELETE FROM) "(\w+)"')


class ChangeStamp(models.Model):
    """One row."""

    stamp = models.CharField(max_length=32)

    def __str__(self) -> str:
        return self.stamp


@dataclass
class _Seen:
    stamp: object = None
    at: float = -STAMP_SECONDS


_seen: ContextVar[_Seen | None] = ContextVar("seen", default=None)


@contextmanager
def caching() -> Iterator[None]:
    """Put this around a request or a job. Elsewhere, and in a transaction, each lookup asks the database."""
    outer = _seen.set(_seen.get() or _Seen())
    try:
        yield
    finally:
        _seen.reset(outer)


def cached(lookup: Lookup) -> Lookup:
    """For a lookup that reads only CUGA_CACHED_MODELS. All threads share its result, so none may change it."""

    @lru_cache(KEPT_RESULTS)
    def slot(*arguments: object) -> dict[str, Any]:
        return {}

    @wraps(lookup)
    def result(*arguments: object) -> Any:
        seen, now, database = _seen.get(), time.monotonic(), connections[DEFAULT_DB_ALIAS]
        if seen is None or database.in_atomic_block:
            return lookup(*arguments)
        if now - seen.at >= STAMP_SECONDS:
            with database.cursor() as cursor:
                cursor.execute(f"SELECT stamp FROM {ChangeStamp._meta.db_table}")
                seen.stamp, seen.at = cursor.fetchall(), now
        kept = slot(*arguments)
        stamp, until, value = kept.get("result", (None, 0, None))
        if stamp != seen.stamp or now > until:
            stamp, value = seen.stamp, lookup(*arguments)
            kept["result"] = stamp, now + KEPT_SECONDS, value
        return value

    return cast(Lookup, result)


@receiver(connection_created)
def _watch(connection: Any, **_: object) -> None:
    if connection.alias == DEFAULT_DB_ALIAS and _noticing_changes not in connection.execute_wrappers:
        connection.execute_wrappers.insert(0, _noticing_changes)


def _noticing_changes(execute: Callable[..., Any], sql: str, params: Any, many: bool, context: dict[str, Any]) -> Any:
    """Signals would miss `update`, `bulk_create` and what a deletion takes with it."""
    outcome, changed = execute(sql, params, many, context), isinstance(sql, str) and CHANGED_TABLE.match(sql)
    if changed and changed[1] in _cached_tables():
        database = context["connection"]
        if not any(callback is _stamp_anew for _, callback, _ in database.run_on_commit[:1]):
            # First of all that follows the commit, since a job that is started by it has to see the change.
            database.run_on_commit.insert(0, (set(), _stamp_anew, False)) if database.in_atomic_block else _stamp_anew()
    return outcome


def _stamp_anew() -> None:
    if seen := _seen.get():
        seen.at = -STAMP_SECONDS
    upsert = (
        f"INSERT INTO {ChangeStamp._meta.db_table} VALUES (1, %s) ON CONFLICT (id) DO UPDATE SET stamp = EXCLUDED.stamp"
    )
    # One statement and no transaction, which SQLite could not commit while the change's own rows are yet to be fetched.
    # It fails where a migration changes rows before this table is made.
    with suppress(DatabaseError), connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(upsert, [uuid.uuid4().hex])


@cache
def _cached_tables() -> frozenset[str]:
    kinds = [apps.get_model(label)._meta for label in settings.CUGA_CACHED_MODELS]
    links = (field.m2m_db_table() for kind in kinds for field in kind.many_to_many)
    return frozenset([*(kind.db_table for kind in kinds), *links])
