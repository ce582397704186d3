from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from agent.errors import Conflict
from agent.models.deletion import delete_row
from agent.rest import signed_in, validated
from memory import namespaces
from memory.api.access import changeable, visible_namespace
from memory.models import Namespace
from memory.models.namespaces import NAME_PATTERN, PERSONAL


class NamespaceSerializer(serializers.Serializer):
    name = serializers.RegexField(NAME_PATTERN, max_length=150)
    description = serializers.CharField(max_length=500, allow_blank=True, default="")
    shared = serializers.BooleanField(default=False, help_text="Recalled for everyone. Only operators may make one.")
    created_at = serializers.DateTimeField(read_only=True)


class NamespaceChangeSerializer(serializers.Serializer):
    description = serializers.CharField(max_length=500, allow_blank=True, required=False)


class NamespaceViewSet(viewsets.ReadOnlyModelViewSet):
    """Your own namespaces, and the shared ones."""

    queryset = Namespace.objects.none()
    serializer_class = NamespaceSerializer
    lookup_field, lookup_value_regex = "name", "[^/]+"

    def get_queryset(self) -> QuerySet[Namespace]:
        namespaces.personal(user := signed_in(self.request))
        return namespaces.visible_to(user)

    def get_object(self) -> Namespace:
        return visible_namespace(self.request, self.kwargs["name"])

    def create(self, request: Request) -> Response:
        body = validated(NamespaceSerializer, request)
        if body["name"] == PERSONAL:
            raise Conflict(f"Everyone has a namespace named {PERSONAL} already.")
        namespace = Namespace(owner=None if body.pop("shared") else signed_in(request), **body)
        try:
            with transaction.atomic():
                changeable(request, namespace).save()
        except IntegrityError:
            raise Conflict(f"The namespace {namespace.name} exists.") from None
        return Response(NamespaceSerializer(namespace).data, 201)

    @extend_schema(request=NamespaceChangeSerializer)
    def partial_update(self, request: Request, name: str) -> Response:
        namespace, body = changeable(request, self.get_object()), validated(NamespaceChangeSerializer, request)
        namespace.description = body.get("description", namespace.description)
        namespace.save(update_fields=["description"])
        return Response(NamespaceSerializer(namespace).data)

    def destroy(self, request: Request, name: str) -> Response:
        """Deletes its guidelines and trajectories too. `personal` comes back empty."""
        delete_row(changeable(request, self.get_object()))
        return Response(status=204)
