from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, viewsets
from rest_framework.decorators import action
from rest_framework.exceptions import PermissionDenied
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from agent.errors import Conflict
from agent.models import Run
from agent.rest import queried, signed_in
from flows.api.access import FlowRoutes, visible_flow
from flows.graph.page import picture_of
from flows.statistics import recent_days, record_of


class RecordSerializer(serializers.Serializer):
    planning_seconds = serializers.FloatField(allow_null=True)
    execution_seconds = serializers.FloatField(allow_null=True)
    first_seconds = serializers.FloatField(allow_null=True, help_text="Of the run that was saved.")
    reuse_seconds = serializers.FloatField(allow_null=True, help_text="The mean of the replays that succeeded.")
    times_faster = serializers.FloatField(allow_null=True)
    improvement = serializers.FloatField(allow_null=True, help_text="How much less time a replay takes, in percent.")
    replays = serializers.IntegerField()
    failures = serializers.IntegerField()


class GraphOptionsSerializer(serializers.Serializer):
    run = serializers.UUIDField(required=False, help_text="A run of yours, whose path gets the class `taken`.")


class DaySerializer(serializers.Serializer):
    day = serializers.DateField()
    tasks = serializers.IntegerField()
    replays = serializers.IntegerField()
    reuse_rate = serializers.FloatField()
    seconds_saved = serializers.FloatField()
    tokens_saved = serializers.IntegerField()


class ReportViewSet(FlowRoutes):
    @extend_schema(responses=RecordSerializer)
    @action(["get"], detail=True)
    def record(self, request: Request, name: str) -> Response:
        """What the flow has done for its users. A figure that was not measured is null."""
        return Response(RecordSerializer(record_of(visible_flow(request, name))).data)

    @extend_schema(parameters=[GraphOptionsSerializer], responses={(200, "image/svg+xml"): OpenApiTypes.STR})
    @action(["get"], detail=True)
    def graph(self, request: Request, name: str) -> HttpResponse:
        """The flow's steps as SVG."""
        flow, run_id = visible_flow(request, name), queried(GraphOptionsSerializer, request).get("run")
        run = get_object_or_404(Run.objects.defer("result"), pk=run_id, owner=request.user) if run_id else None
        ran = flow.versions.filter(pk__in=list(run.details.get("paths", ()))).first() if run else None
        picture = picture_of(ran or flow.version, run)
        if picture.problem:
            raise Conflict(picture.problem)
        return HttpResponse(picture.svg, "image/svg+xml; charset=utf-8")


class DashboardViewSet(viewsets.GenericViewSet):
    serializer_class = DaySerializer

    def list(self, request: Request) -> Response:
        """Everyone's reuse and savings on each of the last 30 days, for staff who may view flows."""
        if not ((user := signed_in(request)).is_staff and user.has_perm("flows.view_savedflow")):
            raise PermissionDenied("The dashboard is for staff who may view flows in the admin.")
        days: Any = recent_days()
        return self.get_paginated_response(DaySerializer(self.paginate_queryset(days), many=True).data)
