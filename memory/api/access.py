"""The namespace that a request names, or the HTTP error that says why not."""

from django.http import Http404
from rest_framework import serializers
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request

from agent.errors import Refused
from agent.rest import signed_in
from memory import namespaces
from memory.models import Namespace


def namespace_field(**options: object) -> serializers.CharField:
    about = "A namespace's name: your own of that name, or else the shared one."
    return serializers.CharField(max_length=150, help_text=about, **options)  # type: ignore[arg-type]


def visible_namespace(request: Request, name: str) -> Namespace:
    try:
        return namespaces.named(signed_in(request), name)
    except namespaces.NoSuchNamespace as error:
        raise Http404(str(error)) from None


def changeable(request: Request, namespace: Namespace) -> Namespace:
    try:
        return namespaces.check_may_change(signed_in(request), namespace)
    except Refused as error:
        raise PermissionDenied(str(error)) from None
