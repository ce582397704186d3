"""Queries that are compiled once. Building their SQL anew each time was over a third of a replay's work."""

import copy
import uuid
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import QuerySet, UUIDField

T = TypeVar("T")
Value = int | str | uuid.UUID


def prepared(build: Callable[..., QuerySet[Any, T]]) -> Callable[..., list[T]]:
    """`build` may use its arguments only as they are, in exact filters. The result gives the rows."""

    @cache
    def compiled(kinds: tuple[type, ...]) -> tuple[Any, Any, str, list[Any], list[int]]:
        samples = [uuid.uuid4() if kind is uuid.UUID else kind(2**30 + at) for at, kind in enumerate(kinds)]
        queryset = build(*samples)
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, given = compiler.as_sql()
        return queryset, compiler, sql, list(given), [given.index(_stored(sample)) for sample in samples]

    @wraps(build)
    def rows(*values: Value) -> list[T]:
        queryset, first_compiler, sql, given, places = compiled(tuple(map(type, values)))
        parameters = given.copy()
        for place, value in zip(places, values, strict=True):
            parameters[place] = _stored(value)
        compiler, query, fresh = copy.copy(first_compiler), copy.copy(queryset.query), object.__new__(type(queryset))
        compiler.connection, compiler.as_sql = connections[DEFAULT_DB_ALIAS], lambda: (sql, parameters)
        query.get_compiler = lambda *_, **__: compiler
        vars(fresh).update(vars(queryset), _query=query)
        return list(fresh)

    return rows


def _stored(value: Value) -> Any:
    return _UUID.get_db_prep_value(value, connections[DEFAULT_DB_ALIAS]) if isinstance(value, uuid.UUID) else value


_UUID: UUIDField = UUIDField()
