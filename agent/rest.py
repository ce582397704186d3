"""What the REST views of every app need from a request."""

from typing import Any

from django.contrib.auth.models import User
from django.http import HttpRequest
from rest_framework import serializers
from rest_framework.request import Request


def signed_in(request: HttpRequest | Request) -> User:
    """The user of a view that lets nobody else in."""
    assert isinstance(request.user, User)
    return request.user


def validated(serializer_class: type[serializers.Serializer], request: Request) -> dict[str, Any]:
    serializer = serializer_class(data=request.data)
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data
