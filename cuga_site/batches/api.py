"""REST: batches."""

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from agent.refusals import Refused
from agent.rest import signed_in, validated
from cuga_site.batches import control
from cuga_site.batches.models import Batch, Row
from cuga_site.batches.pages import results_response
from cuga_site.batches.reading import batch_from_upload
from flows.api import visible_flow


class BatchSummarySerializer(serializers.ModelSerializer):
    class Meta:
        model = Batch
        fields = read_only_fields = ["id", "flow", "file_name", "status", "reason", "created_at"]


class BatchSerializer(BatchSummarySerializer):
    counts = serializers.DictField(child=serializers.IntegerField(), read_only=True, help_text="Rows in each state.")

    class Meta(BatchSummarySerializer.Meta):
        fields = [*BatchSummarySerializer.Meta.fields, "columns", "parameters", "preview", "counts"]
        read_only_fields = fields


class RowSerializer(serializers.ModelSerializer):
    class Meta:
        model = Row
        fields = read_only_fields = ["line", "cells", "arguments", "state", "result", "error", "run"]


class NewBatchSerializer(serializers.Serializer):
    flow = serializers.CharField()
    file = serializers.FileField(help_text="CSV or xlsx, with a column headed like each parameter.")


class BatchViewSet(mixins.DestroyModelMixin, viewsets.ReadOnlyModelViewSet):
    queryset = Batch.objects.none()
    parser_classes = (MultiPartParser,)

    def get_queryset(self) -> QuerySet[Batch]:
        return control.batches_of(signed_in(self.request))

    def get_serializer_class(self) -> type[serializers.Serializer]:
        return BatchSummarySerializer if self.action == "list" else BatchSerializer

    @extend_schema(request=NewBatchSerializer, responses={201: BatchSerializer})
    def create(self, request: Request) -> Response:
        """Check a table's rows and preview the first. Nothing is written until the batch is started."""
        body = validated(NewBatchSerializer, request)
        flow, file = visible_flow(request, body["flow"]), body["file"]
        return Response(
            BatchSerializer(batch_from_upload(signed_in(request), flow, file.name, file.chunks())).data, 201
        )

    def perform_destroy(self, instance: Batch) -> None:
        control.delete(instance)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def start(self, request: Request, pk: str) -> Response:
        """Approve the batch with all its writes, or go on after a stop."""
        control.start(self.get_object())
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def stop(self, request: Request, pk: str) -> Response:
        control.stop(self.get_object())
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def retry(self, request: Request, pk: str) -> Response:
        """Run the failed rows again. Writes that they had made are not repeated."""
        control.retry_failed(self.get_object())
        return self.retrieve(request)

    @extend_schema(parameters=[OpenApiParameter("state", enum=Row.State.values)], responses=RowSerializer(many=True))
    @action(["get"], detail=True)
    def rows(self, request: Request, pk: str) -> Response:
        rows, state = self.get_object().rows.all(), request.query_params.get("state")
        if state is not None and state not in Row.State.values:
            raise Refused(f"state has to be one of: {', '.join(Row.State.values)}.")
        page = self.paginate_queryset(rows.filter(state=state) if state else rows)
        return self.get_paginated_response(RowSerializer(page, many=True).data)

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    @action(["get"], detail=True)
    def results(self, request: Request, pk: str) -> StreamingHttpResponse:
        """The table with each row's outcome, as CSV."""
        return results_response(self.get_object())


router = SimpleRouter()
router.register("batches", BatchViewSet, "api-batch")
urlpatterns = router.urls
