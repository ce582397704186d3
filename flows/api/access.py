"""The flow that a request names, or the HTTP error that says why not."""

from typing import Any

from django.http import Http404, HttpRequest
from rest_framework import serializers, viewsets
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request

from agent.rest import signed_in
from flows.models import SavedFlow


class FlowRoutes(viewsets.GenericViewSet):
    queryset = SavedFlow.objects.none()
    lookup_field = "name"


class FlowNames(serializers.CharField):
    """A filter by a flow's name, as all the names that the flow has had."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        name = super().run_validation(data)
        flow = SavedFlow.objects.named(signed_in(self.context["request"]), name)
        return flow.names if flow else [name]


def visible_flow(request: HttpRequest | Request, name: str) -> SavedFlow:
    if name.isidentifier() and (flow := SavedFlow.objects.named(signed_in(request), name)):
        return flow
    raise Http404("You have no flow of that name.")


def own_flow(request: Request, name: str) -> SavedFlow:
    flow = visible_flow(request, name)
    if flow.owner_id != request.user.pk:
        raise PermissionDenied("Only the flow's owner can do this.")
    return flow
