"""What the REST views of every app need from a request."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import HttpRequest, QueryDict
from rest_framework import serializers
from rest_framework.request import Request

from agent.values import Json, shorten

Rows = TypeVar("Rows", bound=QuerySet)

SEARCHED_WORDS = 10
JSON_TYPES: list[tuple[Any, tuple[type, ...], str]] = [
    (serializers.BooleanField, (bool,), "true or false"),
    (serializers.IntegerField | serializers.FloatField, (int, float), "a number"),
    (serializers.CharField | serializers.UUIDField, (str,), "text"),
]


def signed_in(request: HttpRequest | Request) -> User:
    """The user of a view that lets nobody else in."""
    assert isinstance(request.user, User)
    return request.user


def validated(serializer_class: type[serializers.Serializer], request: Request) -> dict[str, Any]:
    serializer = serializer_class(data=request.data)
    given = request.data.dict() if isinstance(request.data, QueryDict) else request.data
    if misfit := next(_misfits(serializer, given), None):
        raise serializers.ValidationError({misfit[0]: [misfit[1]]})
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data


def queried(serializer_class: type[serializers.Serializer], request: Request) -> dict[str, Any]:
    given = request.query_params.dict()  # in a form, a missing flag would read as false
    serializer = serializer_class(data=given, context={"request": request})
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


class Filters(serializers.Serializer):
    """A list's query. Each further field has a lookup as its source."""

    searched: tuple[str, ...] = ()

    search = serializers.CharField(required=False, allow_blank=True, help_text="Words that all have to occur.")

    @classmethod
    def narrow(cls, rows: Rows, request: Request) -> Rows:
        wanted = queried(cls, request)
        for word in wanted.pop("search", "").split()[:SEARCHED_WORDS]:
            rows = rows.filter(Q(*((f"{name}__icontains", word) for name in cls.searched), _connector=Q.OR))
        return rows.filter(**wanted)


class DatedFilters(Filters):
    since = serializers.DateTimeField(required=False, source="created_at__gte", default_timezone=UTC)
    until = serializers.DateTimeField(required=False, source="created_at__lt", default_timezone=UTC)


def _misfits(field: Any, value: Json, path: str = "") -> Iterator[tuple[str, str]]:
    """What DRF would drop or convert in silence. A misspelled `dry` must not become a real run."""
    if isinstance(field, serializers.Serializer) and isinstance(value, dict):
        for name, item in value.items():
            place = f"{path}.{shorten(name, 80)}".removeprefix(".")
            if name in field.fields:
                yield from _misfits(field.fields[name], item, place)
            else:
                yield place, f"There is no such field. There are: {', '.join(field.fields)}."
    elif isinstance(field, serializers.ListField) and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _misfits(field.child, item, f"{path}.{index}")
    elif value is not None:
        for kind, types, expected in JSON_TYPES:
            if isinstance(field, kind) and type(value) not in types:
                yield path, f"This has to be {expected}."
